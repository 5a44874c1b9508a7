// test_cassandra_codecs.py compares every type with another driver.

#include "connectors/cassandra/values.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "clients/cql/messages.h"
#include "model/numbers.h"

namespace rowtide::cassandra {
namespace {

std::optional<std::string> bytes_of(std::string_view type, std::string_view text) {
  std::string bytes;
  if (append_value(bytes, parse_type(type).value(), text)) return std::nullopt;
  return bytes;
}

TEST(CassandraValues, HaveTheBytesOfTheProtocol) {
  const auto examples = std::to_array<std::array<const char*, 3>>({
      {"varint", "128", "0080"},
      {"varint", "-129", "ff7f"},
      {"decimal", "-1.50", "00000002 ff6a"},
      {"double", "-Infinity", "fff0000000000000"},
      {"date", "1969-12-31", "7fffffff"},
      {"time", "00:00:00.000001", "00000000000003e8"},
      {"timestamp", "1969-12-31 23:59:59.999+00", "ffffffffffffffff"},
      {"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0eebc999c0b4ef8bb6d6bb9bd380a11"},
      {"inet", "10.0.0.1", "0a000001"},
      {"duration", "1 year 2 days 00:00:00.000001", "18 04 87d0"},
      {"duration", "-1 mons -00:00:00.000001", "01 00 87cf"},
      {"Frozen<List< text >>", R"({a,""})", "00000002 00000001 61 00000000"},
  });
  for (const auto& [type, text, hex] : examples) {
    EXPECT_EQ(bytes_of(type, text), cql::from_hex(hex)) << type << ' ' << text;
  }
}

TEST(CassandraValues, AreRefusedRatherThanChanged) {
  const auto examples = std::to_array<std::array<const char*, 2>>({
      {"tinyint", "128"},
      {"varint", "1.5"},
      {"decimal", "NaN"},
      {"date", "infinity"},
      {"time", "24:00:00"},
      {"timestamp", "-infinity"},
      {"inet", "10.0.0.0/8"},
      {"duration", "1 mon -1 days"},
      {"duration", "2562048:00:00"},
      {"list<int>", "{1,NULL}"},
      {"list<int>", "{{1},{2}}"},
      {"list<int>", "[0:0]={1}"},
  });
  for (const auto& [type, text] : examples) {
    EXPECT_EQ(bytes_of(type, text), std::nullopt) << type << ' ' << text;
  }
}

TEST(CassandraValues, AVarintOfAnySizeReadsBack) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string text = canonical::read_twos_complement(bytes);
    const std::string shortest = bytes_of("varint", text).value();
    RC_ASSERT(canonical::read_twos_complement(shortest) == text);
    RC_ASSERT(bytes.empty() || bytes.ends_with(shortest));
  }));
}

TEST(CassandraValues, AnyStoredKeyCanBeShown) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    for (const Scalar scalar : {Scalar::decimal, Scalar::uuid, Scalar::date, Scalar::timestamp}) {
      RC_ASSERT(!value_text({scalar}, bytes).empty());
    }
  }));
}

}  // namespace
}  // namespace rowtide::cassandra
