#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/problem.h"

struct sqlite3;
struct sqlite3_stmt;

namespace rowtide::sqlite {

// A kind of file. Its version is the number of migrations that it has had.
struct Format {
  std::string_view name;  // Starts the codes of its problems: "journal.damaged".
  // SQL that takes version N to N + 1, starting from an empty file. Released ones never change.
  std::span<const char* const> migrations;
  const char* if_damaged = "Restore the state folder from a backup.";  // The problem's fix.
  // Lets the file's owner report damage with an exception type of its own.
  void (*throw_damaged)(const Problem&) = [](const Problem& problem) { throw Error(problem); };
};

// Bytes to bind without a copy. They must outlive the query.
struct Blob {
  std::string_view bytes;
};

class Database;

// The rows of one statement. The result of bytes() is valid until the next call of next().
class Query {
 public:
  bool next();
  std::uint64_t number(int column) const;
  std::string_view bytes(int column) const;

 private:
  friend class Database;
  struct Reset {
    void operator()(sqlite3_stmt* statement) const noexcept;
  };

  Query(const Database& database, sqlite3_stmt* statement)
      : database_(&database), statement_(statement) {}
  void bind(int index, std::uint64_t number);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

// One connection to a file whose commits are durable. One thread at a time. Throws Error.
class Database {
 public:
  // Creates or migrates the file. Refuses one that a later release wrote.
  Database(std::filesystem::path file, Format format);

  // `sql` must be a string literal, because the prepared statement is cached by its address.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    Query rows(*this, prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    for (Query rows = query(sql, values...); rows.next();) {
    }
  }

  // Commits all that `work` does, or none of it.
  void transaction(const std::function<void()>& work);

  // Writes the file anew and empties its WAL, so that neither holds anything that was deleted.
  // Returns false if a read on another connection kept the WAL from being emptied.
  bool wipe_deleted();

  // Empties the file and recreates its tables, however damaged its pages are. No connection may be
  // reading the file.
  void reset();

 private:
  friend class Query;
  struct Release {
    void operator()(sqlite3* connection) const noexcept;
    void operator()(sqlite3_stmt* statement) const noexcept;
  };

  sqlite3_stmt* prepared(const char* sql);
  void run_script(const char* sql);
  std::size_t version();
  void migrate();
  void require_ok(int status) const;

  std::filesystem::path file_;
  Format format_;
  std::unique_ptr<sqlite3, Release> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Release>> statements_;
};

}  // namespace rowtide::sqlite
