#pragma once

#include <filesystem>

namespace rowtide::sqlite {

// Writes a consistent copy of a database to a new file that only its owner can read. Other
// processes may write to `from` meanwhile. Throws Error "backup.failed", also if `from` is damaged.
void copy_database(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace rowtide::sqlite
