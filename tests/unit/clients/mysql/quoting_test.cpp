#include "clients/mysql/quoting.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "clients/mysql/tables.h"
#include "clients/mysql/target/statements.h"
#include "model/canonical.h"

namespace rowtide::mysql {
namespace {

rc::Gen<std::string> awkward_text() {
  using namespace std::string_literals;
  return rc::gen::container<std::string>(
      rc::gen::oneOf(rc::gen::elementOf("'\"\\\t\n\r\0Nnt0%_"s), rc::gen::arbitrary<char>()));
}

// What the server makes of a backslash and the character after it.
char unescaped(char c) {
  const std::string_view letters = "0bnrtZ";
  return letters.contains(c) ? "\0\b\n\r\t\x1a"[letters.find(c)] : c;
}

// Reads one string literal off the front of `sql`, as the server's lexer does.
std::string take_literal(std::string_view& sql) {
  std::string value;
  std::size_t at = 1;
  for (; sql.at(at) != '\'' || sql.substr(at, 2) == "''"; ++at) {
    const bool is_pair = sql[at] == '\\' || sql[at] == '\'';
    value += is_pair ? unescaped(sql.at(++at)) : sql[at];
  }
  sql.remove_prefix(at + 1);
  return value;
}

std::optional<std::string> loaded_field(absl::string_view field) {
  if (field == "\\N") return std::nullopt;
  std::string value;
  for (std::size_t at = 0; at < field.size(); ++at) {
    value += field[at] == '\\' ? unescaped(field.at(++at)) : field[at];
  }
  return value;
}

TEST(Quoting, ANameStaysAName) { EXPECT_EQ(quote("a`; --"), "`a``; --`"); }

TEST(Quoting, ALiteralEndsWhereItShouldAndHoldsItsText) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *awkward_text();
    const std::string statement = literal(text) + ",'next'";
    std::string_view rest = statement;
    RC_ASSERT(take_literal(rest) == text);
    RC_ASSERT(std::string(rest) == ",'next'");
  }));
}

TEST(Quoting, BytesGoInHex) {
  std::string out;
  append_literal(out, Spelling::bytes, {"\0'\xff", 3});
  EXPECT_EQ(out, "X'0027ff'");
}

TEST(LoadFile, GivesBackEveryRow) {
  const TableMapping mapping{.columns = {mapped("v", {}), mapped("b", {.kind = Kind::bytes})}};
  const Destination table(mapping, as_made(mapping, {}), {});
  EXPECT_TRUE(rc::check([&] {
    const auto values =
        *rc::gen::container<std::vector<rc::Maybe<std::string>>>(rc::gen::maybe(awkward_text()));
    Rows rows(2);
    for (const auto& value : values) {
      std::string bytes;
      if (value) canonical::write_bytes(bytes, *value);
      rows.push(value ? Cell(*value) : Cell::null());
      rows.push_copy(value ? Cell(bytes) : Cell::null());
    }
    const std::vector<std::string> lines = absl::StrSplit(load_file(table, rows), '\n');
    RC_ASSERT(lines.size() == values.size() + 1);
    for (std::size_t row = 0; row < values.size(); ++row) {
      const std::vector<std::string> fields = absl::StrSplit(lines[row], '\t');
      RC_ASSERT(fields.size() == 2U);
      const auto text = loaded_field(fields[0]);
      const auto hex = loaded_field(fields[1]);
      RC_ASSERT(text.has_value() == bool(values[row]) && hex.has_value() == text.has_value());
      if (text) RC_ASSERT(*text == *values[row] && absl::HexStringToBytes(*hex) == *text);
    }
  }));
}

}  // namespace
}  // namespace rowtide::mysql
