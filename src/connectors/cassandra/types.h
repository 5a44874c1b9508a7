#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sdk/table_mapping.h"

namespace rowtide::cassandra {

enum class Scalar : std::uint8_t {
  boolean,
  tinyint,
  smallint,
  int32,
  bigint,
  varint,
  float32,
  float64,
  decimal,
  ascii,
  text,
  blob,
  uuid,
  timeuuid,
  inet,
  date,
  time,
  timestamp,
  duration,
};

// A type that Rowtide can write.
struct CqlType {
  enum class Form : std::uint8_t { single, frozen_list, list };

  Scalar scalar = Scalar::text;
  Form form = Form::single;

  bool operator==(const CqlType&) const = default;
};

// Accepts any letter case and spacing. Nothing for a type that Rowtide cannot write.
std::optional<CqlType> parse_type(std::string_view name);
// Spells the type as the server's schema tables do.
std::string to_string(CqlType type);

TargetType target_type(CqlType type);
// For an existing column, whose type may be one that Rowtide cannot write.
TargetType described_type(const std::string& name);
// Cassandra 2.1 has no smallint, date or time.
CqlType proposed_type(const Type& source, bool is_before_2_2);

}  // namespace rowtide::cassandra
