#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "formats/debezium/schema.h"
#include "model/type.h"
#include "sdk/settings.h"

namespace rowtide::debezium {

// Thrown for a value that its schema cannot hold. what() completes the sentence "The value ...",
// and never quotes the value.
class Unfit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The settings `types.*`, for keys or for values.
struct Modes {
  enum class Decimal : std::uint8_t { precise, string, floating };
  enum class Binary : std::uint8_t { bytes, base64, base64_url_safe, hex };
  enum class Time : std::uint8_t { adaptive, adaptive_time_microseconds, connect };
  enum class Vector : std::uint8_t { string, binary, array };
  enum class Unknown : std::uint8_t { text, omit, bytes };

  Decimal decimal = Decimal::precise;
  bool numeric_decimals = false;
  Binary binary = Binary::bytes;
  Time time = Time::adaptive;
  Vector vector = Vector::string;
  bool interval_as_string = false;
  bool hstore_as_map = false;
  bool geography_as_string = false;
  Unknown unknown = Unknown::text;
  std::string unavailable;
};

// `side` is "key" or "value".
Modes read_modes(const Settings& settings, const std::string& side);

// How the values of one type appear in records.
struct Codec {
  // Appends JSON for canonical text. Throws Unfit.
  using Write = std::function<void(std::string& out, std::string_view value)>;

  // For an unsigned type, whose usual schema is too narrow for its upper half.
  struct Wider {
    Schema schema;
    std::uint64_t from = 0;
  };

  Schema schema;
  Write write;
  std::string zero;         // A canonical value, for where the schema needs one and none is known.
  std::string unavailable;  // JSON for a value that the log left out. Empty: there is none.
  std::optional<Wider> wider;
};

// `name` is that of a logical type, if it is one.
Codec string_codec(const Modes& modes, std::string name = {});
Codec integer_codec(Schema schema);
Codec boolean_codec();
Codec float_codec();
Codec double_codec();
Codec binary_codec(const Modes& modes);
// Appends bytes as `mode` asks.
void write_binary(std::string& out, std::string_view bytes, Modes::Binary mode);
// Refuses an array unless it has one dimension, numbered from 1.
Codec array_codec(Codec element);

// With no scale, each value has its own.
Codec decimal_codec(std::optional<int> precision, std::optional<int> scale, const Modes& modes);

// In these, `scale` is how many digits of a second the column keeps.
Codec date_codec(const Modes& modes);
// Also takes a time that is negative or longer than a day.
Codec time_codec(int scale, const Modes& modes);
Codec timestamp_codec(int scale, const Modes& modes);
Codec zoned_timestamp_codec(int scale);
// For values such as 13:51:30.5+02.
Codec zoned_time_codec();
Codec interval_codec(const Modes& modes);

// For values such as (1.5,2).
Codec point_codec();
// For PostGIS's extended WKB, in hex. `name` is Geometry or Geography.
Codec postgis_codec(const std::string& name);
// For a POINT, LINESTRING or POLYGON as WKT.
Codec wkt_codec();

// Writes [1,2.5] as an array. `name` is that of a logical type, if it is one.
Codec vector_codec(Codec element, std::string name = {});
// Writes a vector as little-endian bytes. `element` is i8, i16, i32, i64, f32 or f64.
Codec packed_vector_codec(const std::string& element, const Modes& modes);
// For values such as {1:2.5,7:1}/10.
Codec sparse_vector_codec();

// Chooses by the logical kind alone, for a type that needs nothing particular to its source.
Codec kind_codec(const Type& type, const Modes& modes);

// Returns the parsed value. Throws Unfit if there is none.
template <typename T>
T readable(const std::optional<T>& value) {
  if (!value) throw Unfit("is out of range for its type in Kafka Connect");
  return *value;
}

// A type's SQL, taken apart: "time(3) with time zone" has the words "time with time zone".
struct Spelling {
  explicit Spelling(std::string_view sql);

  std::string words;
  std::string arguments;
  std::optional<int> first_number;
};

}  // namespace rowtide::debezium
