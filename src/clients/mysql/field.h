#pragma once

#include <string>
#include <string_view>

#include "clients/mysql/catalog.h"
#include "clients/mysql/dialect.h"
#include "sdk/sql/json.h"

namespace rowtide::mysql {

// A value as the server takes it, with no quoting, or else the reason why it cannot be stored.
struct Encoded {
  std::string_view value;
  std::string_view refusal;  // Completes "The value ...".
};

// Encodes values of one type for one column. It refuses any value that a server might change with
// no warning, so nothing depends on how strict that server is. Results point into the argument,
// into `scratch` or to a constant.
class Field {
 public:
  Field(const Type& given, CatalogColumn column, const Traits& traits);

  const CatalogColumn& column() const { return column_; }
  Spelling spelling() const { return spelling_; }
  // What to select in order to see the whole value.
  std::string selection() const;

  Encoded encode(std::string_view canonical, std::string& scratch) const;
  // One text for a value that was encoded or selected, however it was printed. It is an encoded
  // value too.
  std::string_view stored_form(std::string_view value, std::string& scratch) const;
  // A stored form, for people.
  std::string show(std::string_view stored) const;

 private:
  Encoded encode_number(std::string_view value, std::string& scratch) const;
  Encoded encode_moment(std::string_view value) const;
  Encoded encode_string(std::string_view value, std::string& scratch) const;
  std::string_view string_refusal(std::string_view value) const;

  CatalogColumn column_;
  Kind given_;
  bool given_array_;
  Spelling spelling_ = Spelling::text;
  std::string_view earliest_year_;
  bool parses_json_;
  sql::JsonLimits json_limits_;
  bool renumbers_zero_;
  bool has_three_byte_characters_;
};

}  // namespace rowtide::mysql
