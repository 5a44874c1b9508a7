#include "clients/mysql/field.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "clients/mysql/target/ddl.h"
#include "sdk/sql/json.h"

namespace rowtide::mysql {
namespace {

Field field_of(const Type& given, std::string_view type) {
  return {given, plain_column("c", parse_type(type)), {.earliest_year = "1000"}};
}

std::string sent(const Type& given, std::string_view type, std::string_view value) {
  std::string scratch;
  const Encoded encoded = field_of(given, type).encode(value, scratch);
  return encoded.refusal.empty() ? std::string(encoded.value) : "refused";
}

std::string stored(std::string_view type, std::string_view printed) {
  std::string scratch;
  return std::string(field_of({}, type).stored_form(printed, scratch));
}

TEST(ColumnTypes, HaveOneSpelling) {
  EXPECT_EQ(parse_type("INTEGER(11)").name, "int");
  EXPECT_EQ(parse_type("int(10) unsigned zerofill").name, "int unsigned");
  EXPECT_EQ(parse_type("Numeric(12, 2)").name, "decimal(12,2)");
  EXPECT_EQ(parse_type("datetime(0)").name, "datetime");
  EXPECT_EQ(parse_type("BOOL").holds.kind, Kind::boolean);
  for (const auto* bad :
       {"varchar", "int; DROP TABLE t", "decimal(66,0)", "time(7)", "xtext", ""}) {
    EXPECT_EQ(parse_type(bad).form, ColumnType::Form::other) << bad;
  }
}

TEST(ColumnTypes, ADecimalIsNeverRounded) {
  const auto name = [](std::optional<int> precision, std::optional<int> scale) {
    return type_for({.kind = Kind::decimal, .precision = precision, .scale = scale}).name;
  };
  EXPECT_EQ(name(65, 30), "decimal(65,30)");
  EXPECT_EQ(name(2, -3), "decimal(5,0)");
  EXPECT_EQ(name(2, 5), "decimal(5,5)");
  EXPECT_EQ(name(40, 31), "longtext");
  EXPECT_EQ(name({}, {}), "longtext");
}

TEST(Field, RefusesNumbersThatWouldChange) {
  const Type number{.kind = Kind::decimal};
  for (const auto* value : {"NaN", "Infinity", "-Infinity", "-0"}) {
    EXPECT_EQ(sent(number, "double", value), "refused") << value;
  }
  EXPECT_EQ(sent(number, "decimal(6,2)", "NaN"), "refused");
  EXPECT_EQ(sent(number, "bigint", "1) OR (1"), "refused");
  EXPECT_EQ(sent(number, "tinyint", "-128"), "-128");
  EXPECT_EQ(sent(number, "tinyint", "128"), "refused");
  EXPECT_EQ(sent(number, "int unsigned", "-1"), "refused");
  EXPECT_EQ(sent(number, "bigint unsigned", "18446744073709551615"), "18446744073709551615");
  EXPECT_EQ(sent(number, "year", "69"), "refused");
  EXPECT_EQ(sent(number, "bit(9)", "258"), "\x01\x02");
  EXPECT_EQ(sent(number, "float", "0.1"), "0.10000000149011612");
  EXPECT_EQ(sent({.kind = Kind::boolean}, "tinyint(1)", "t"), "1");
}

TEST(Field, ADoubleKeepsEveryBit) {
  EXPECT_TRUE(rc::check([](std::uint64_t bits) {
    const auto number = std::bit_cast<double>(bits * 0x9E3779B97F4A7C15U);
    RC_PRE(std::isfinite(number));
    const std::string text = sent({.kind = Kind::float64}, "double", fmt::format("{}", number));
    RC_ASSERT(std::strtod(text.c_str(), nullptr) == number);
    RC_ASSERT(stored("double", fmt::format("{:.17e}", number)) == text);
  }));
}

TEST(Field, KeepsTimesInRange) {
  const Type moment{.kind = Kind::timestamptz};
  for (const auto* value : {"infinity", "-infinity", "0999-12-31 00:00:00+00",
                            "10000-01-01 00:00:00+00", "2000-03-15 12:00:00+00 BC"}) {
    EXPECT_EQ(sent(moment, "datetime(6)", value), "refused") << value;
  }
  EXPECT_EQ(sent(moment, "datetime(6)", "2024-02-03 04:05:06.7+00"), "2024-02-03 04:05:06.7");
  EXPECT_EQ(sent(moment, "datetime", "2024-02-03 04:05:06.7+00"), "2024-02-03 04:05:06");
  EXPECT_EQ(sent(moment, "timestamp(6)", "1969-12-31 23:59:59+00"), "refused");
  EXPECT_EQ(sent({.kind = Kind::time}, "time(3)", "23:59:59.999999"), "23:59:59.999");
}

TEST(Field, RefusesStringsThatWouldChange) {
  EXPECT_EQ(sent({}, "varchar(2)", "é😀"), "é😀");
  EXPECT_EQ(sent({}, "varchar(2)", "ab "), "refused");
  EXPECT_EQ(sent({}, "varbinary(2)", "éa"), "refused");
  EXPECT_EQ(sent({.kind = Kind::bytes}, "binary(2)", "\\x41"), "refused");
  EXPECT_EQ(sent({}, "enum('a','it''s')", "it's"), "it's");
  EXPECT_EQ(sent({}, "enum('a','it''s')", "A"), "refused");
}

TEST(Field, PrintedValuesMeetInOneForm) {
  EXPECT_EQ(stored("decimal(8,3)", "00100.500"), "100.5");
  EXPECT_EQ(stored("decimal(8,3)", "0.000"), "0");
  EXPECT_EQ(stored("int", "100"), "100");
  EXPECT_EQ(stored("datetime(6)", "2024-02-03 04:05:00.000000"), "2024-02-03 04:05:00");
  EXPECT_EQ(stored("bit(9)", {"\0\0\x01\x02", 4}), "\x01\x02");
}

TEST(Json, ArraysLoseNothing) {
  const auto array = [](Kind kind, std::string_view value) {
    return sent({.kind = kind, .array = true}, "json", value);
  };
  EXPECT_EQ(array(Kind::text, R"({{p,NULL},{"NULL","a\"	"}})"),
            R"([["p",null],["NULL","a\"\u0009"]])");
  EXPECT_EQ(array(Kind::boolean, "{t,f}"), "[true,false]");
  EXPECT_EQ(array(Kind::decimal, "{1.50,NaN,0.12345678901234567890}"),
            R"([1.50,"NaN","0.12345678901234567890"])");
  EXPECT_EQ(array(Kind::float64, "{1e+30,-0,Infinity}"), R"([1e+30,"-0","Infinity"])");
  EXPECT_EQ(array(Kind::int32, "[0:1]={1,2}"), R"("[0:1]={1,2}")");
  EXPECT_EQ(array(Kind::int32, "{}"), "[]");
}

TEST(Json, TheNormalFormIgnoresOnlySpelling) {
  EXPECT_EQ(sql::normal_json(R"({"b": [1.0, 2.50], "": "\u00e9"})"),
            sql::normal_json(R"({"":"é","b":[1,25e-1]})"));
  EXPECT_NE(sql::normal_json("[9007199254740993]"), sql::normal_json("[9007199254740992]"));
  EXPECT_NE(sql::normal_json("[[],1]"), sql::normal_json("[[1]]"));
  for (const auto* lossy : {R"({"a":1,"a":1})", "1e400", "0.12345678901234567890", "{"}) {
    EXPECT_FALSE(sql::normal_json(lossy)) << lossy;
  }
  EXPECT_FALSE(sql::normal_json(std::string(101, '[') + std::string(101, ']')));
}

TEST(Json, NumbersThatAServerCouldMisreadAreRefusedOrQuoted) {
  const sql::JsonLimits limits{.rounds_twice = true};
  EXPECT_TRUE(sql::normal_json("[0.123456789012345, 1e22, 0.0, 9007199254740993]", limits));
  for (const char* number : {"1e-45", "1e23", "0.30000000000000004"}) {
    EXPECT_TRUE(sql::normal_json(number)) << number;
    EXPECT_FALSE(sql::normal_json(number, limits)) << number;
  }
  std::string json;
  ASSERT_TRUE(sql::write_json_array(json, "{1.5,1e-45}", Kind::float32, limits));
  EXPECT_EQ(json, R"([1.5,"1e-45"])");
}

}  // namespace
}  // namespace rowtide::mysql
