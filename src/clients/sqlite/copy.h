#pragma once

#include <filesystem>

namespace rowtide::sqlite {

// Writes a database, as of one moment, to a new file that only its owner can read. Others may be
// writing to it meanwhile. Throws Error "backup.failed", also if it is damaged.
void copy_database(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace rowtide::sqlite
