#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sdk/sql/dialect.h"

// How names and values are written in statements and load files. It holds for utf8mb4 and for the
// sql_mode that every session pins.

namespace rowtide::mysql {

const sql::Quoting& quoting();

inline std::string quote(const std::string& name) { return quoting().identifier(name); }
inline std::string quote_table(const TableName& name) { return quoting().qualified(name); }
inline std::string literal(std::string_view text) { return quoting().literal(text); }

enum class Spelling : std::uint8_t {
  number,  // Known to hold nothing but digits, signs, a point and an exponent.
  text,
  bytes,
};

void append_literal(std::string& out, Spelling spelling, std::string_view value);

// Bytes go in hex, which the statement must undo.
void append_load_field(std::string& out, Spelling spelling, std::string_view value);
inline constexpr std::string_view load_null = "\\N";
inline constexpr std::string_view load_format =
    R"(CHARACTER SET utf8mb4 FIELDS TERMINATED BY '\t' ESCAPED BY '\\' LINES TERMINATED BY '\n')";

}  // namespace rowtide::mysql
