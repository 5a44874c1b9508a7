#include "connectors/mongodb/target/values.h"

#include <bson/bson.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>

#include "base/handle.h"
#include "connectors/mongodb/mappings.h"

namespace rowtide::mongodb {
namespace {

// What libbson reads in the stored value, as canonical extended JSON with no spaces, or "refused".
std::string stored_as(const TargetType& type, std::string_view text, bool dollar_names = true) {
  std::string bytes;
  const auto stored = ValueEncoder(dollar_names).append(bytes, field_type(type), Cell(text));
  if (!stored) return bytes.empty() ? "refused" : "refused, but written";
  const Bson wrapper = document({{"v", Bson(*stored, bytes)}});
  bson_t parsed;
  bson_init_static(&parsed, reinterpret_cast<const std::uint8_t*>(wrapper.view().bytes.data()),
                   wrapper.view().bytes.size());
  const Handle<char, bson_free> printed(bson_as_canonical_extended_json(&parsed, nullptr));
  std::string json = printed ? printed.get() : "(     corrupt)";
  std::erase(json, ' ');
  return json.substr(5, json.size() - 6);
}

std::string proposed(Kind kind, std::string_view text) {
  return stored_as(proposed_type({.kind = kind}), text);
}

std::string named(const std::string& name, Kind kind, std::string_view text) {
  return stored_as(named_type(name, {.kind = kind}), text);
}

bool falls_back(const Type& type, std::string_view text, bool dollar_names = true) {
  std::string bytes;
  const auto stored =
      ValueEncoder(dollar_names).append(bytes, field_type(proposed_type(type)), Cell(text));
  return BsonView{stored.value_or(BsonType::missing), bytes} == Bson(text).view();
}

TEST(Values, Scalars) {
  EXPECT_EQ(proposed(Kind::boolean, "t"), "true");
  EXPECT_EQ(proposed(Kind::int16, "-12"), R"({"$numberInt":"-12"})");
  EXPECT_EQ(proposed(Kind::int64, "7"), R"({"$numberLong":"7"})");
  EXPECT_EQ(proposed(Kind::float64, "-0"), R"({"$numberDouble":"-0.0"})");
  EXPECT_EQ(proposed(Kind::float64, "-Infinity"), R"({"$numberDouble":"-Infinity"})");
  EXPECT_EQ(proposed(Kind::float64, "NaN"), R"({"$numberDouble":"NaN"})");
  EXPECT_EQ(proposed(Kind::float32, "0.1"), proposed(Kind::float64, "0.1"));
  EXPECT_NE(proposed(Kind::float64, "5e-324"), "refused");
  EXPECT_EQ(proposed(Kind::decimal, "-12.50"), R"({"$numberDecimal":"-12.50"})");
  EXPECT_EQ(proposed(Kind::decimal, "0.00"), R"({"$numberDecimal":"0.00"})");
  EXPECT_EQ(proposed(Kind::decimal, "NaN"), R"({"$numberDecimal":"NaN"})");
  EXPECT_EQ(proposed(Kind::decimal, "-Infinity"), R"({"$numberDecimal":"-Infinity"})");
  EXPECT_EQ(proposed(Kind::bytes, "\\x00ff"), R"({"$binary":{"base64":"AP8=","subType":"00"}})");
  EXPECT_EQ(proposed(Kind::time, "24:00:00"), R"("24:00:00")");
}

TEST(Values, DatesAreRoundedDownToMilliseconds) {
  const auto date = [](std::int64_t milliseconds) {
    return fmt::format(R"({{"$date":{{"$numberLong":"{}"}}}})", milliseconds);
  };
  EXPECT_EQ(proposed(Kind::date, "1970-01-02"), date(86'400'000));
  EXPECT_EQ(proposed(Kind::timestamptz, "1969-12-31 23:59:59.9995+00"), date(-1));
  EXPECT_EQ(proposed(Kind::timestamp, "9999-12-31 23:59:59.999999"), date(253'402'300'799'999));
  EXPECT_EQ(named("Date", Kind::time, "00:00:01.5"), date(1500));
  EXPECT_EQ(proposed_type({.kind = Kind::timestamp}).holds.scale, 3);
}

TEST(Values, MisfitsAreTextUnderAProposedTypeAndRefusedUnderANamedOne) {
  const std::vector<std::pair<Type, std::string>> misfits{
      {{.kind = Kind::decimal}, std::string(35, '9')},
      {{.kind = Kind::decimal}, "0." + std::string(6176, '0') + "1"},
      {{.kind = Kind::date}, "infinity"},
      {{.kind = Kind::date}, "10000-01-01"},
      {{.kind = Kind::timestamptz}, "0001-12-31 12:00:00+00 BC"},
      {{.kind = Kind::text, .array = true}, "[-1:0]={p,q}"},
      {{.kind = Kind::date, .array = true}, "{2024-01-01,infinity}"},
      {{.kind = Kind::json, .array = true}, "{[1]}"},
      {{.kind = Kind::json}, "null"},
      {{.kind = Kind::json}, R"("null")"},
      {{.kind = Kind::json}, R"({"a":1,"b":{"a":1},"\u0061":2})"},
      {{.kind = Kind::json}, R"({"a\u0000":1})"},
      {{.kind = Kind::json}, R"(["\ud800"])"},
      {{.kind = Kind::json}, R"(["\udc00"])"},
      {{.kind = Kind::json}, "[" + std::string(35, '1') + "]"},
      {{.kind = Kind::json}, "[1e99999999999]"},
      {{.kind = Kind::json}, std::string(100, '[') + std::string(100, ']')},
  };
  for (const auto& [type, text] : misfits) {
    EXPECT_TRUE(falls_back(type, text)) << text;
    EXPECT_EQ(stored_as(named_type(proposed_type(type).name, type), text), "refused") << text;
  }
  EXPECT_FALSE(falls_back({.kind = Kind::json}, std::string(99, '[') + std::string(99, ']')));
  EXPECT_EQ(proposed_type({.kind = Kind::decimal, .precision = 34}).caveat, std::nullopt);
}

TEST(Values, JsonKeepsItsMeaning) {
  EXPECT_EQ(proposed(Kind::json, R"( {"a": [true , false, null], "b": {"a": "x\u0000"}, "": {}} )"),
            R"({"a":[true,false,null],"b":{"a":"x\u0000"},"":{}})");
  EXPECT_EQ(proposed(Kind::json, "[1 ,9007199254740993,2.50,0.10000000000000001,1e400]"),
            R"([{"$numberInt":"1"},{"$numberLong":"9007199254740993"},{"$numberDouble":"2.5"},)"
            R"({"$numberDecimal":"0.10000000000000001"},{"$numberDecimal":"1E+400"}])");
  EXPECT_EQ(proposed(Kind::json, R"({"$date":"x"})"), R"({"$date":"x"})");
  EXPECT_TRUE(falls_back({.kind = Kind::json}, R"({"$date":"x"})", /*dollar_names=*/false));
}

TEST(Values, Arrays) {
  const TargetType texts = proposed_type({.kind = Kind::text, .array = true});
  EXPECT_EQ(stored_as(texts, R"({{p,NULL},{"NULL",""}})"), R"([["p",null],["NULL",""]])");
  EXPECT_EQ(stored_as(texts, "{}"), "[]");
  EXPECT_EQ(stored_as(proposed_type({.kind = Kind::json, .array = true}), R"({"{\"a\":true}"})"),
            R"([{"a":true}])");
}

TEST(Values, NamedTypesNeverRound) {
  EXPECT_EQ(named("INT", Kind::decimal, "12.00"), R"({"$numberInt":"12"})");
  EXPECT_EQ(named("int", Kind::decimal, "12.50"), "refused");
  EXPECT_EQ(named("int", Kind::int64, "2147483648"), "refused");
  EXPECT_EQ(named("long", Kind::text, "12 monkeys"), "refused");
  EXPECT_EQ(named("string", Kind::json, "[1]"), R"("[1]")");
  EXPECT_EQ(problem_from([] { named_type("varchar", {}); }).code, "mongodb.bad_type");
}

TEST(Values, TextBecomesAnObjectOnlyIfAllOfItIsJson) {
  EXPECT_EQ(named("Document", Kind::text, R"({"a":true})"), R"({"a":true})");
  for (const char* bad : {"", "{", "{},{}", "{}],[{}", "{} x", "[nul]", "[truer]", "[1 2]", "[1,]",
                          "[1x]", R"({"a"})", R"({"a":})", "[{]}"}) {
    EXPECT_EQ(named("object", Kind::text, bad), "refused") << bad;
  }
}

TEST(Numbers, Decimal128AgreesWithLibbson) {
  EXPECT_TRUE(rc::check([] {
    const auto digits = [](std::size_t count) {
      return *rc::gen::container<std::string>(count,
                                              rc::gen::elementOf(std::string("0000123456789")));
    };
    const auto length = rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(1, 18));
    const std::string text = *rc::gen::element<std::string>("", "-") + digits(*length) + "." +
                             digits(*length) +
                             *rc::gen::element<std::string>("", "", "e-6000", "E+6090");
    bson_decimal128_t expected;
    RC_ASSERT(bson_decimal128_from_string(text.c_str(), &expected));
    std::string expected_bytes;
    append_number(expected_bytes, expected);
    std::string bytes;
    RC_ASSERT(append_decimal128(bytes, text));
    RC_ASSERT(bytes == expected_bytes);
  }));
}

TEST(Numbers, Decimal128GivesUpOnlyZerosToFit) {
  EXPECT_EQ(proposed(Kind::decimal, "1" + std::string(70, '0')),
            R"({"$numberDecimal":"1.000000000000000000000000000000000E+70"})");
  EXPECT_EQ(proposed(Kind::json, "1e6144"),
            R"({"$numberDecimal":"1.000000000000000000000000000000000E+6144"})");
  EXPECT_EQ(proposed(Kind::json, "10e-6177"), R"({"$numberDecimal":"1E-6176"})");
  EXPECT_EQ(named("object", Kind::json, "1e6145"), "refused");
}

TEST(Numbers, EveryDoubleIsExactInItsShortestForm) {
  EXPECT_TRUE(rc::check([] {
    const auto number = std::bit_cast<double>(
        *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
    RC_PRE(std::isfinite(number));
    RC_ASSERT(exact_double(fmt::format("{}", number)) == number);
  }));
  EXPECT_EQ(exact_double("9007199254740993"), std::nullopt);
  EXPECT_EQ(exact_double("1e-400"), std::nullopt);
}

}  // namespace
}  // namespace rowtide::mongodb
