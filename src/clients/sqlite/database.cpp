#include "clients/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <chrono>
#include <thread>
#include <utility>

namespace rowtide::sqlite {
namespace {

constexpr int busy_timeout_ms = 30'000;

// These take effect only in a new file. In any other they would still wait for the right to write,
// which a frozen process may hold.
constexpr const char* new_file_settings = R"(
  PRAGMA page_size = 8192;
  PRAGMA auto_vacuum = INCREMENTAL;
)";

// Debian turns secure_delete on, which would write every trimmed byte once more.
constexpr const char* connection_settings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA journal_size_limit = 8388608;
  PRAGMA synchronous = FULL;
  PRAGMA secure_delete = OFF;
)";

}  // namespace

void Query::Reset::operator()(sqlite3_stmt* statement) const noexcept { sqlite3_reset(statement); }

bool Query::next() {
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) database_->require_ok(status);
  return false;
}

std::uint64_t Query::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

std::string_view Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind(int index, std::uint64_t number) {
  database_->require_ok(
      sqlite3_bind_int64(statement_.get(), index, static_cast<sqlite3_int64>(number)));
}

void Query::bind(int index, std::string_view text) {
  database_->require_ok(sqlite3_bind_text64(statement_.get(), index,
                                            text.empty() ? "" : text.data(), text.size(),
                                            SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Query::bind(int index, Blob blob) {
  const char* data = blob.bytes.empty() ? "" : blob.bytes.data();  // A null pointer binds NULL.
  database_->require_ok(
      sqlite3_bind_blob64(statement_.get(), index, data, blob.bytes.size(), SQLITE_STATIC));
}

void Database::Release::operator()(sqlite3* connection) const noexcept {
  sqlite3_close(connection);
}

void Database::Release::operator()(sqlite3_stmt* statement) const noexcept {
  sqlite3_finalize(statement);
}

Database::Database(std::filesystem::path file, Format format)
    : file_(std::move(file)), format_(format) {
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(file_.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  require_ok(status);
  sqlite3_busy_timeout(connection, busy_timeout_ms);

  std::error_code unknown;
  const bool has_pages = std::filesystem::file_size(file_, unknown) > 0 && !unknown;
  const std::string settings =
      std::string(has_pages ? "" : new_file_settings) + connection_settings;
  // Switching a new file to WAL does not wait for another process that is doing the same.
  for (int waited_ms = 0; waited_ms < busy_timeout_ms; waited_ms += 10) {
    if (sqlite3_exec(connection, settings.c_str(), nullptr, nullptr, nullptr) != SQLITE_BUSY) {
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  require_ok(sqlite3_errcode(connection));
  if (version() != format_.migrations.size()) transaction([this] { migrate(); });
}

void Database::transaction(const std::function<void()>& work) {
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // This fails harmlessly where the error has ended the transaction already.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

bool Database::wipe_deleted() {
  run_script("VACUUM");
  Query checkpoint = query("PRAGMA wal_checkpoint(TRUNCATE)");
  return checkpoint.next() && checkpoint.number(0) == 0;
}

void Database::reset() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_RESET_DATABASE, 1, nullptr);
  const int status = sqlite3_exec(connection_.get(), "VACUUM", nullptr, nullptr, nullptr);
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_RESET_DATABASE, 0, nullptr);
  require_ok(status);
  run_script(new_file_settings);
  run_script(connection_settings);
  transaction([this] { migrate(); });
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& kept = statements_[sql];
  if (!kept) {
    sqlite3_stmt* statement = nullptr;
    require_ok(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    kept.reset(statement);
  }
  return kept.get();
}

void Database::run_script(const char* sql) {
  require_ok(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

std::size_t Database::version() {
  Query rows = query("PRAGMA user_version");
  rows.next();
  return rows.number(0);
}

void Database::migrate() {
  const std::size_t found = version();
  const std::size_t known = format_.migrations.size();
  if (found > known) {
    throw Error(
        {.code = fmt::format("{}.too_new", format_.name),
         .summary = fmt::format("A later release of Rowtide wrote {}.", file_.string()),
         .cause = fmt::format("Its format is {}; this release reads up to {}.", found, known),
         .fix = "Run that release, or a later one."});
  }
  for (const char* migration : format_.migrations.subspan(found)) run_script(migration);
  run_script(fmt::format("PRAGMA user_version = {}", known).c_str());
}

void Database::require_ok(int status) const {
  if (status == SQLITE_OK) return;
  const std::string cause = sqlite3_errmsg(connection_.get());
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
    format_.throw_damaged({.code = fmt::format("{}.damaged", format_.name),
                           .summary = fmt::format("The file {} is damaged.", file_.string()),
                           .cause = cause,
                           .fix = format_.if_damaged});
  }
  const bool is_transient =
      status == SQLITE_BUSY || status == SQLITE_FULL || status == SQLITE_IOERR;
  throw Error({.code = fmt::format("{}.unavailable", format_.name),
               .summary = fmt::format("Cannot use the file {}.", file_.string()),
               .cause = cause,
               .fix = "Check the state folder's free space and permissions.",
               .retry = is_transient ? Retry::with_backoff : Retry::after_fix});
}

}  // namespace rowtide::sqlite
