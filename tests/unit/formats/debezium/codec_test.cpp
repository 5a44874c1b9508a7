// test_beside_debezium.py compares the common types with Debezium itself.

#include "formats/debezium/codec.h"

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>

#include "base/json_text.h"
#include "formats/debezium/java.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

std::string written(const Codec& codec, std::string_view value) {
  std::string json;
  codec.write(json, value);
  return json;
}

// Of the first string in `json` after `label`.
std::string decoded(const std::string& json, const std::string& label = "") {
  const std::size_t start = json.find(label + '"') + label.size() + 1;
  std::string bytes;
  EXPECT_TRUE(absl::Base64Unescape(json.substr(start, json.find('"', start) - start), &bytes));
  return bytes;
}

TEST(DebeziumCodec, RealsAreSpelledAsInJava) {
  for (const auto& [text, json] : {std::pair{"100", "100.0"},
                                   {"-0", "-0.0"},
                                   {"0.001", "0.001"},
                                   {"0.0001", "1.0E-4"},
                                   {"9999999", "9999999.0"},
                                   {"1e+07", "1.0E7"},
                                   {"1.25e+100", "1.25E100"},
                                   {"NaN", "\"NaN\""}}) {
    EXPECT_EQ(written(double_codec(), text), json);
  }
}

TEST(DebeziumCodec, RealsReadBackTheSame) {
  EXPECT_TRUE(rc::check([](std::uint64_t bits) {
    const auto number = std::bit_cast<double>(bits);
    RC_PRE(std::isfinite(number));
    std::string json;
    write_real(json, number);
    RC_ASSERT(canonical::read_number<double>(json) == number);
  }));
}

TEST(DebeziumCodec, DecimalsReadBackTheSame) {
  EXPECT_TRUE(rc::check([](std::int64_t high, std::uint32_t low) {
    RC_PRE(high != 0);
    const std::string whole = std::to_string(high) + std::to_string(low);
    const std::string json = written(decimal_codec(40, 3, {}), whole + ".5");
    RC_ASSERT(canonical::read_twos_complement(decoded(json)) == whole + "500");
  }));
}

TEST(DebeziumCodec, ADecimalIsNeverRounded) {
  EXPECT_EQ(written(decimal_codec(5, -2, {}), "12300"), "\"ew==\"");
  EXPECT_EQ(written(decimal_codec(5, -2, {}), "0"), "\"AA==\"");
  EXPECT_THROW(written(decimal_codec(5, 1, {}), "1.25"), Unfit);
  EXPECT_THROW(written(decimal_codec({}, {}, {}), "NaN"), Unfit);
  EXPECT_EQ(written(decimal_codec(5, 1, {.decimal = Modes::Decimal::string}), "NaN"), "\"NAN\"");
}

TEST(DebeziumCodec, WhatHasNoFormIsRefused) {
  const Codec numbers = array_codec(integer_codec({"int32"}));
  EXPECT_THROW(written(numbers, "{{1},{2}}"), Unfit);
  EXPECT_THROW(written(numbers, "[0:1]={1,2}"), Unfit);
  EXPECT_THROW(written(integer_codec({"int16"}), R"(1,"x":2)"), Unfit);
  EXPECT_THROW(written(time_codec(0, {.time = Modes::Time::connect}), "-01:00:00"), Unfit);
  EXPECT_THROW(written(timestamp_codec(6, {}), "294276-12-31 00:00:00"), Unfit);
  EXPECT_THROW(written(interval_codec({}), "178000000 years"), Unfit);
}

TEST(DebeziumCodec, YearsOutsideFourDigitsHaveASign) {
  EXPECT_EQ(written(zoned_timestamp_codec(0), "10000-01-01 00:00:00+00"),
            "\"+10000-01-01T00:00:00Z\"");
  EXPECT_EQ(written(zoned_timestamp_codec(1), "0002-01-01 00:00:00+00 BC"),
            "\"-0001-01-01T00:00:00.0Z\"");
}

TEST(DebeziumCodec, ShapesBecomeWkb) {
  const auto wkb_of = [](std::string_view wkt) {
    return absl::BytesToHexString(decoded(written(wkt_codec(), wkt), R"("wkb":)"));
  };
  const std::string one = "3ff0000000000000";
  const std::string zero(16, '0');
  EXPECT_EQ(wkb_of("LINESTRING(0 1, 1 0)"), "000000000200000002" + zero + one + one + zero);
  EXPECT_EQ(wkb_of("POLYGON((1 1), (0 0))"),
            "00000000030000000200000001" + one + one + "00000001" + zero + zero);
  EXPECT_THROW(wkb_of("CIRCLE(1 1)"), Unfit);
  EXPECT_TRUE(written(postgis_codec("Geometry"), "0101000020E6100000" + zero + zero)
                  .ends_with(R"("srid":4326})"));
}

TEST(DebeziumCodec, Vectors) {
  EXPECT_EQ(written(vector_codec(float_codec()), "[1,2.5]"), "[1.0,2.5]");
  const Modes hex{.binary = Modes::Binary::hex};
  EXPECT_EQ(written(packed_vector_codec("i16", hex), "[1,-2]"), "\"0100feff\"");
  EXPECT_EQ(written(packed_vector_codec("f32", hex), "[1]"), "\"0000803f\"");
  EXPECT_EQ(written(sparse_vector_codec(), "{1:2.5,7:1}/10"),
            R"({"dimensions":10,"vector":[[1,2.5],[7,1.0]]})");
}

TEST(DebeziumText, IsCutBetweenCharacters) {
  EXPECT_EQ(first_utf16_units("é😀b", 2), "é");
  EXPECT_EQ(first_utf16_units("é😀b", 3), "é😀");
}

TEST(DebeziumText, StaysOneJsonStringWhateverItsBytes) {
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::string json = json_string(text);
    for (std::size_t at = 1; at + 1 < json.size(); ++at) {
      RC_ASSERT(json[at] != '"');
      RC_ASSERT(static_cast<unsigned char>(json[at]) >= ' ');
      if (json[at] == '\\') RC_ASSERT(++at + 1 < json.size());
    }
  }));
}

TEST(DebeziumText, ALongStringIsSerializedWithALongLength) {
  EXPECT_EQ(absl::BytesToHexString(serialized_string(std::string(1, '\0'))), "aced0005740002c080");
  EXPECT_EQ(absl::BytesToHexString(serialized_string(std::string(65'536, 'a')).substr(0, 14)),
            "aced00057c000000000001000061");
}

}  // namespace
}  // namespace rowtide::debezium
