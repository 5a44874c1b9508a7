#include "clients/bson/extended_json.h"

#include <gtest/gtest.h>

#include "connectors/mongodb/bson_generators.h"

namespace rowtide::mongodb {
namespace {

std::string json_of(const Bson& value, const JsonStyle& style = {}) {
  std::string json;
  write_json(json, value.view(), style);
  return json;
}

TEST(ExtendedJson, TheExactStyleReadsBackAsTheSameBytes) {
  EXPECT_TRUE(rc::check([] {
    const Bson value = any_value();
    const std::string json = json_of(value, exact_json);
    RC_LOG() << json;
    RC_ASSERT(read_json(json).view() == value.view());
  }));
}

TEST(ExtendedJson, RareTypesAreWrittenAsLibbsonReadsThem) {
  for (const char* json :
       {R"({"$regularExpression":{"pattern":"^a\\.","options":"im"}})", R"({"$code":"f"})",
        R"({"$code":"f","$scope":{"x":1}})", R"({"$symbol":"s"})", R"({"$undefined":true})",
        R"({"$dbPointer":{"$ref":"c","$id":{"$oid":"0123456789abcdef01234567"}}})",
        R"({"$binary":{"base64":"YWJj","subType":"02"}})", R"({"$numberDouble":"-Infinity"})",
        R"({"$numberDouble":"-0.0"})", R"({"$timestamp":{"t":4000000000,"i":2}})"}) {
    EXPECT_EQ(json_of(read_json(json), exact_json), json);
  }
  EXPECT_FALSE(read_json("{").view().exists());
}

TEST(ExtendedJson, EachModeHasItsOwnNumbersDatesAndBytes) {
  const Bson value = document({{"n", array({1, std::int64_t{2}, double_of(3), double_of(0.1)})},
                               {"at", value_of_bits(BsonType::date, std::int64_t{1706933106780})},
                               {"old", value_of_bits(BsonType::date, std::int64_t{-1})},
                               {"b", binary(generic_subtype, "abc")}});
  EXPECT_EQ(json_of(value), R"({"n":[1,2,3.0,0.1],"at":{"$date":"2024-02-03T04:05:06.78Z"},)"
                            R"("old":{"$date":{"$numberLong":"-1"}},)"
                            R"("b":{"$binary":{"base64":"YWJj","subType":"00"}}})");
  EXPECT_EQ(json_of(value, {JsonStyle::Mode::strict, ",", ": "}),
            R"({"n": [1,{"$numberLong": "2"},3.0,0.1],"at": {"$date": 1706933106780},)"
            R"("old": {"$date": -1},"b": {"$binary": "YWJj","$type": "00"}})");
}

}  // namespace
}  // namespace rowtide::mongodb
