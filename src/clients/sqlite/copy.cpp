#include "clients/sqlite/copy.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <fstream>

#include "base/handle.h"
#include "base/problem.h"

namespace rowtide::sqlite {

void copy_database(const std::filesystem::path& from, const std::filesystem::path& to) {
  namespace fs = std::filesystem;
  std::ofstream(to).close();
  fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write);

  sqlite3* opened = nullptr;
  int status = sqlite3_open_v2(from.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  const Handle<sqlite3, sqlite3_close> source(opened);
  const Handle<char, sqlite3_free> sql(
      sqlite3_mprintf("PRAGMA busy_timeout = 30000; VACUUM INTO %Q", fs::absolute(to).c_str()));
  if (status == SQLITE_OK) status = sqlite3_exec(opened, sql.get(), nullptr, nullptr, nullptr);
  if (status == SQLITE_OK && fs::file_size(from) > 0) return;
  throw Error({.code = "backup.failed",
               .summary = fmt::format("Cannot copy {} to {}.", from.string(), to.string()),
               .cause = status == SQLITE_OK ? "It is empty." : sqlite3_errmsg(opened),
               .fix = "Check free space and permissions. If it is damaged, use another backup."});
}

}  // namespace rowtide::sqlite
