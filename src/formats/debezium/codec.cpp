#include "formats/debezium/codec.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <utility>

#include "formats/debezium/decimals.h"
#include "formats/debezium/java.h"
#include "formats/debezium/times.h"
#include "model/canonical.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

// The words are in the order of the enumeration.
template <typename Mode>
Mode mode_named(const std::string& word, std::initializer_list<std::string_view> words) {
  return static_cast<Mode>(std::ranges::find(words, word) - words.begin());
}

template <typename Real>
Codec real_codec(std::string type) {
  return {.schema = {std::move(type)},
          .write =
              [](std::string& out, std::string_view value) {
                write_real(out, readable(canonical::read_number<Real>(value)));
              },
          .zero = "0"};
}

void write_array(std::string& out, std::string_view value, const Codec& element) {
  using Step = canonical::ArrayWalker::Step;
  std::string scratch;
  canonical::ArrayWalker walker(value, scratch);
  if (!walker.bounds().empty()) throw Unfit("is an array that is not numbered from 1");
  out += '[';
  for (Step step = walker.next(); step != Step::end; step = walker.next()) {
    if (step == Step::malformed || walker.depth() > 1) {
      throw Unfit("is an array of several dimensions");
    }
    if (step != Step::value && step != Step::null) continue;
    if (out.back() != '[') out += ',';
    if (step == Step::null) {
      out += "null";
    } else {
      element.write(out, walker.value());
    }
  }
  out += ']';
}

Codec element_codec(const Type& type, const Modes& modes) {
  switch (type.kind) {
    case Kind::boolean:
      return boolean_codec();
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
      return integer_codec({std::string(to_string(type.kind))});
    case Kind::float32:
      return float_codec();
    case Kind::float64:
      return double_codec();
    case Kind::decimal:
      return decimal_codec(type.precision, type.scale, modes);
    case Kind::bytes:
      return binary_codec(modes);
    case Kind::date:
      return date_codec(modes);
    case Kind::time:
      return time_codec(type.scale.value_or(6), modes);
    case Kind::timestamp:
      return timestamp_codec(type.scale.value_or(6), modes);
    case Kind::timestamptz:
      return zoned_timestamp_codec(type.scale.value_or(6));
    case Kind::uuid: {
      Codec codec = string_codec(modes, "io.debezium.data.Uuid");
      codec.zero = "00000000-0000-0000-0000-000000000000";
      return codec;
    }
    case Kind::json:
      return string_codec(modes, "io.debezium.data.Json");
    case Kind::text:
    case Kind::other:
      break;
  }
  return string_codec(modes);
}

}  // namespace

Modes read_modes(const Settings& settings, const std::string& side) {
  return {.decimal = mode_named<Modes::Decimal>(settings.text("types.decimal"),
                                                {"precise", "string", "double"}),
          .numeric_decimals = settings.text(side + ".decimal_format") == "numeric",
          .binary = mode_named<Modes::Binary>(settings.text("types.binary"),
                                              {"bytes", "base64", "base64-url-safe", "hex"}),
          .time = mode_named<Modes::Time>(settings.text("types.time"),
                                          {"adaptive", "adaptive_time_microseconds", "connect"}),
          .vector = mode_named<Modes::Vector>(settings.text("types.vector"),
                                              {"string", "binary", "array"}),
          .interval_as_string = settings.text("types.interval") == "string",
          .hstore_as_map = settings.text("types.hstore") == "map",
          .geography_as_string = settings.text("types.geography") == "string",
          .unknown =
              mode_named<Modes::Unknown>(settings.text("types.unknown"), {"text", "omit", "bytes"}),
          .unavailable = settings.text("unavailable_value")};
}

Codec string_codec(const Modes& modes, std::string name) {
  return {.schema = name.empty() ? Schema{"string"} : named_schema("string", std::move(name)),
          .write = write_string,
          .unavailable = json_string(modes.unavailable)};
}

Codec integer_codec(Schema schema) {
  const auto write = [](std::string& out, std::string_view value) {
    const std::string_view digits = value.substr(value.starts_with('-') ? 1 : 0);
    if (digits.empty() ||
        !std::ranges::all_of(digits, [](char c) { return c >= '0' && c <= '9'; })) {
      throw Unfit("is not a whole number");
    }
    out += value;
  };
  return {.schema = std::move(schema), .write = write, .zero = "0"};
}

Codec boolean_codec() {
  const auto write = [](std::string& out, std::string_view value) {
    out += value == "f" || value == "0" || value.starts_with('-') ? "false" : "true";
  };
  return {.schema = {"boolean"}, .write = write, .zero = "f"};
}

Codec float_codec() { return real_codec<float>("float"); }
Codec double_codec() { return real_codec<double>("double"); }

void write_binary(std::string& out, std::string_view bytes, Modes::Binary mode) {
  if (mode == Modes::Binary::hex) {
    write_string(out, absl::BytesToHexString({bytes.data(), bytes.size()}));
    return;
  }
  const auto start = static_cast<std::ptrdiff_t>(out.size());
  write_base64(out, bytes);
  if (mode != Modes::Binary::base64_url_safe) return;
  std::replace(out.begin() + start, out.end(), '+', '-');
  std::replace(out.begin() + start, out.end(), '/', '_');
}

Codec binary_codec(const Modes& modes) {
  const auto write = [mode = modes.binary](std::string& out, std::string_view value) {
    std::string bytes(canonical::bytes_size(value), '\0');
    if (!canonical::read_bytes(value, bytes)) throw Unfit("is not bytes");
    write_binary(out, bytes, mode);
  };
  Codec codec{.schema = {modes.binary == Modes::Binary::bytes ? "bytes" : "string"},
              .write = write,
              .zero = "\\x",
              .unavailable = json_string(modes.unavailable)};
  if (modes.binary == Modes::Binary::bytes) {
    codec.unavailable.clear();
    write_base64(codec.unavailable, modes.unavailable);
  }
  return codec;
}

Codec array_codec(Codec element) {
  element.schema.optional = true;
  Codec codec{.schema = {"array", {element.schema}}, .zero = "{}"};
  // A uuid's consumers could not parse the placeholder.
  if (!element.unavailable.empty() && !element.schema.name.ends_with("Uuid")) {
    codec.unavailable = '[' + element.unavailable + ']';
  }
  codec.write = [items = std::move(element)](std::string& out, std::string_view value) {
    write_array(out, value, items);
  };
  return codec;
}

Codec kind_codec(const Type& type, const Modes& modes) {
  Codec codec = element_codec(type, modes);
  return type.array ? array_codec(std::move(codec)) : codec;
}

}  // namespace rowtide::debezium
