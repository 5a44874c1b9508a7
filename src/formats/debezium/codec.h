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

// A value has no form under its schema. what() follows "The value", and never quotes it.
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
  std::string zero;  // Canonical. Stands in where the schema needs a value and none is known.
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
// Of one dimension, numbered from 1.
Codec array_codec(Codec element);

// By its logical kind alone.
Codec kind_codec(const Type& type, const Modes& modes);

// `value`, or else throws Unfit.
template <typename T>
T readable(const std::optional<T>& value) {
  if (!value) throw Unfit("is out of range for its type in Kafka Connect");
  return *value;
}

}  // namespace rowtide::debezium
