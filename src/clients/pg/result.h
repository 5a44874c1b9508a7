#pragma once

#include <libpq-fe.h>

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

#include "base/handle.h"
#include "clients/pg/errors.h"
#include "model/rows.h"
#include "model/table_name.h"

namespace rowtide::pg {

// Throws Error unless all of `text` is a number.
template <std::integral T>
T parse_number(std::string_view text, int base = 10) {
  T number{};
  const char* const end = text.data() + text.size();
  const auto [stopped, error] = std::from_chars(text.data(), end, number, base);
  if (error != std::errc{} || stopped != end) throw_malformed("A number was expected.");
  return number;
}

// One row of a Result, which it borrows from. Fields count from 0.
class Record {
 public:
  Record(const PGresult* result, int row) : result_(result), row_(row) {}

  Cell cell(int field) const {
    if (PQgetisnull(result_, row_, field) != 0) return Cell::null();
    return Cell({PQgetvalue(result_, row_, field),
                 static_cast<std::size_t>(PQgetlength(result_, row_, field))});
  }
  // Empty for NULL.
  std::string text(int field) const { return std::string(cell(field).value()); }
  char letter(int field) const { return *PQgetvalue(result_, row_, field); }
  bool flag(int field) const { return letter(field) == 't'; }
  template <std::integral T>
  T number(int field) const {
    return parse_number<T>(cell(field).value());
  }
  Oid oid(int field) const { return number<Oid>(field); }
  // From a schema and the field after it.
  TableName name(int field) const { return {text(field), text(field + 1)}; }

  // A record is its own iterator.
  Record operator*() const { return *this; }
  Record& operator++() {
    ++row_;
    return *this;
  }
  bool operator==(const Record&) const = default;

 private:
  const PGresult* result_;
  int row_;
};

// Owns the answer to one statement. Iterating over it gives its rows.
class Result {
 public:
  explicit Result(PGresult* result = nullptr) : result_(result) {}

  explicit operator bool() const { return result_ != nullptr; }
  const PGresult* get() const { return result_.get(); }
  ExecStatusType status() const { return PQresultStatus(get()); }

  // A field of the error, by its PG_DIAG_ code. Empty if there is none.
  std::string error_field(int code) const {
    const char* const text = PQresultErrorField(get(), code);
    return text == nullptr ? "" : text;
  }

  bool empty() const { return PQntuples(get()) == 0; }
  // The rows that the statement changed.
  std::size_t affected() const { return parse_number<std::size_t>(PQcmdTuples(result_.get())); }
  Record begin() const { return {get(), 0}; }
  Record end() const { return {get(), PQntuples(get())}; }
  Record front() const {
    if (empty()) throw_malformed("A row was expected.");
    return begin();
  }

 private:
  Handle<PGresult, PQclear> result_;
};

}  // namespace rowtide::pg
