#pragma once

#include <string>

#include "sdk/query.h"

namespace rowtide::api {

// RFC 4180, with a heading, and a byte order mark for spreadsheets. NULL is nothing, and an empty
// text is "". A text that a spreadsheet would take for a formula gets a ' in front.
std::string to_csv(const QueryResult& result);

}  // namespace rowtide::api
