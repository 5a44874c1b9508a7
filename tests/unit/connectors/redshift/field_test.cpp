#include "connectors/redshift/field.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "connectors/redshift/connection.h"
#include "connectors/redshift/tables.h"

namespace rowtide::redshift {
namespace {

// How a value of this source type travels.
std::string passage(const Type& source, const std::string& value) {
  std::string scratch;
  const Encoded encoded = Field(column_of("c", source)).encode(value, scratch);
  return !encoded.refusal.empty() ? "refused" : encoded.needs_insert ? "insert" : "copy";
}

std::string stored(const Type& source, const std::string& printed) {
  std::string scratch;
  return std::string(Field(column_of("c", source)).stored_form(printed, scratch));
}

Type decimal(int precision, int scale) {
  return {.kind = Kind::decimal, .precision = precision, .scale = scale};
}

TEST(RedshiftTypes, ProposalsCutNothing) {
  const std::vector<std::pair<Type, std::string>> proposals{
      {{}, "varchar(65535)"},
      {{.length = 5}, "varchar(20)"},
      {{.length = 20'000}, "varchar(65535)"},
      {{Kind::uuid}, "varchar(36)"},
      {{Kind::other}, "varchar(65535)"},
      {{Kind::json}, "super"},
      {{Kind::int32, true}, "super"},
      {{Kind::decimal}, "varchar(65535)"},
      {decimal(38, 10), "numeric(38,10)"},
      {decimal(39, 0), "varchar(65535)"},
      {decimal(38, 38), "varchar(65535)"},
      {decimal(19, 4), "numeric(20,4)"},
      {decimal(3, -2), "numeric(5,0)"},
      {decimal(2, 5), "numeric(5,5)"},
  };
  for (const auto& [source, name] : proposals) EXPECT_EQ(type_for(source).name, name);
}

TEST(RedshiftTypes, SpellingsAreMadeOneAndNothingElsePasses) {
  EXPECT_EQ(parse_type("Character  Varying (MAX)").name, "varchar(65535)");
  EXPECT_EQ(parse_type("text").name, "varchar(256)");
  EXPECT_EQ(parse_type("decimal").name, "numeric(18,0)");
  EXPECT_EQ(parse_type("decimal(12, 2)").name, "numeric(12,2)");
  for (const char* bad : {"", "varchar(0)", "varchar(65536)", "numeric(39)", "int(1)", "int; --",
                          "varchar(1)); DROP TABLE t; --"}) {
    EXPECT_EQ(parse_type(bad).kind, Kind::other) << bad;
  }
}

TEST(RedshiftField, WhatNoColumnHoldsIsRefused) {
  EXPECT_EQ(passage({}, std::string(65'535, 'x')), "copy");
  EXPECT_EQ(passage({}, std::string(65'534, 'x') + "é"), "refused");
  EXPECT_EQ(passage({}, std::string(1, '\0')), "refused");
  EXPECT_EQ(passage(decimal(6, 2), "NaN"), "refused");
  EXPECT_EQ(passage({Kind::date}, "294277-01-01"), "refused");
  EXPECT_EQ(passage({Kind::timestamptz}, "-infinity"), "refused");
  for (const std::string& json : std::vector<std::string>{
           R"({"a":1,"a":2})", "1e400", R"("\u0000")", '"' + std::string(65'536, 'x') + '"',
           std::string(1001, '[') + std::string(1001, ']')}) {
    EXPECT_EQ(passage({Kind::json}, json), "refused") << json.substr(0, 20);
  }
}

TEST(RedshiftField, WhatCopyMightChangeGoesByInsert) {
  EXPECT_EQ(passage({}, "@N"), "insert");
  EXPECT_EQ(passage({Kind::bytes}, "\\x"), "insert");
  EXPECT_EQ(passage({Kind::float64}, "-Infinity"), "insert");
  EXPECT_EQ(passage({Kind::time}, "24:00:00"), "insert");
  EXPECT_EQ(passage({Kind::date}, "0044-03-15 BC"), "insert");
  EXPECT_EQ(passage({Kind::timestamp}, "294276-12-31 23:59:59"), "insert");
  EXPECT_EQ(passage({Kind::timestamp}, "9999-12-31 23:59:59"), "copy");
}

TEST(RedshiftField, StoredFormIgnoresHowTheServerPrints) {
  EXPECT_EQ(stored(decimal(6, 2), "100.00"), "100");
  EXPECT_EQ(stored(decimal(6, 0), "100"), "100");
  EXPECT_EQ(stored({Kind::timestamptz}, "0044-03-15 04:05:10.50+00 BC"),
            "0044-03-15 04:05:10.5+00 BC");
  EXPECT_EQ(stored({Kind::json}, R"({"b": 2.50, "a": 1})"),
            stored({Kind::json}, R"({"a":1,"b":2.5})"));
  EXPECT_NE(stored({}, "a "), stored({}, "a"));
}

TEST(RedshiftField, ARealThatIsReadAsADoubleKeepsItsStoredForm) {
  EXPECT_TRUE(rc::check([] {
    const auto number = std::bit_cast<float>(*rc::gen::resize(100, rc::gen::arbitrary<unsigned>()));
    RC_PRE(std::isfinite(number));
    const std::string shortest = fmt::format("{}", number);
    RC_ASSERT(stored({Kind::float32}, fmt::format("{:.17g}", double{number})) == shortest);
  }));
}

TEST(RedshiftErrors, TheMessageTellsWhatTheStateDoesNot) {
  const auto failure = [](const std::string& message) {
    return ServerError({.sqlstate = "XX000", .message = message, .detail = "hush"}, "server");
  };
  EXPECT_TRUE(failure("1023").is_conflict());
  EXPECT_EQ(failure("Assert").problem().code, "redshift.failed");
  const Problem null = failure("Cannot insert a NULL value into column note").problem();
  EXPECT_EQ(null.retry, Retry::without_row);
  EXPECT_EQ(null.column, "note");
  EXPECT_THAT(null.cause, testing::Not(testing::HasSubstr("hush")));
}

}  // namespace
}  // namespace rowtide::redshift
