#pragma once

#include <filesystem>
#include <memory>

#include "state/journal/journal.h"

namespace rowtide {

// The embedded journal. Only one process may have the file open. Throws JournalDamaged or Error.
std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file);

}  // namespace rowtide
