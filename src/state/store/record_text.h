#pragma once

#include <string>
#include <string_view>

#include "state/store/records.h"

// The stored form of records: JSON whose keys are the fields' names. A field that is absent reads
// as its default, so adding one needs no migration. Renaming one does.

namespace rowtide {

template <typename Record>
std::string to_text(const Record& record);

// Throws Error "store.damaged".
template <typename Record>
Record from_text(std::string_view text);

}  // namespace rowtide
