#include "formats/debezium/codec.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "formats/debezium/java.h"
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

constexpr const char* not_finite = "is NaN or infinite, which `types.decimal: precise` cannot hold";

bool is_finite(std::string_view value) {
  return !value.empty() && value.back() >= '0' && value.back() <= '9';
}

int scale_of(std::string_view value) {
  const std::size_t point = value.find('.');
  return point == std::string_view::npos ? 0 : static_cast<int>(value.size() - point - 1);
}

// The value times ten to the power of `scale`, as a whole number.
std::string unscaled(std::string_view value, int scale) {
  if (!is_finite(value)) throw Unfit(not_finite);
  std::string digits(value);
  std::erase(digits, '.');
  int excess = scale_of(value) - scale;
  for (; excess > 0 && digits.size() > 1 && digits.back() == '0'; --excess) digits.pop_back();
  if (excess > 0 && digits != "0") throw Unfit("has more digits than its column's scale");
  return excess < 0 ? digits.append(static_cast<std::size_t>(-excess), '0') : digits;
}

void write_unscaled(std::string& out, std::string_view value, int scale) {
  std::string bytes;
  if (!canonical::write_twos_complement(bytes, unscaled(value, scale))) throw Unfit(not_finite);
  write_base64(out, bytes);
}

// With at least `scale` digits after the point.
void write_plain(std::string& out, std::string_view value, int scale) {
  if (!is_finite(value)) throw Unfit(not_finite);
  out += value;
  const int missing = scale - scale_of(value);
  if (missing <= 0) return;
  if (missing == scale) out += '.';
  out.append(static_cast<std::size_t>(missing), '0');
}

Codec::Write as_string(int scale) {
  return [scale](std::string& out, std::string_view value) {
    out += '"';
    if (is_finite(value)) {
      write_plain(out, value, scale);
    } else {
      out += value == "NaN"        ? "NAN"
             : value == "Infinity" ? "POSITIVE_INFINITY"
                                   : "NEGATIVE_INFINITY";
    }
    out += '"';
  };
}

void write_variable_scale(std::string& out, std::string_view value) {
  int scale = scale_of(value);
  for (; scale > 0 && value.ends_with('0'); --scale) value.remove_suffix(1);
  if (value.ends_with('.')) value.remove_suffix(1);
  write_integer(out += R"({"scale":)", scale);
  write_unscaled(out += R"(,"value":)", value, scale);
  out += '}';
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

Codec decimal_codec(std::optional<int> precision, std::optional<int> scale, const Modes& modes) {
  if (modes.decimal == Modes::Decimal::floating) return double_codec();
  if (modes.decimal == Modes::Decimal::string) {
    return {.schema = {"string"}, .write = as_string(scale.value_or(0)), .zero = "0"};
  }
  if (!scale) {
    Schema schema =
        named_schema("struct", "io.debezium.data.VariableScaleDecimal",
                     {required_field("scale", {"int32"}), required_field("value", {"bytes"})});
    schema.doc = "Variable scaled decimal";
    return {.schema = schema, .write = write_variable_scale, .zero = "0"};
  }
  Schema schema = named_schema("bytes", "org.apache.kafka.connect.data.Decimal");
  schema.parameters = {{"scale", std::to_string(*scale)}};
  if (precision) {
    schema.parameters.emplace_back("connect.decimal.precision", std::to_string(*precision));
  }
  const auto write = [places = *scale,
                      form = modes.numeric_decimals ? write_plain : write_unscaled](
                         std::string& out, std::string_view value) { form(out, value, places); };
  return {.schema = schema, .write = write, .zero = "0"};
}

Spelling::Spelling(std::string_view sql) : words(sql) {
  const std::size_t open = sql.find('(');
  const std::size_t close = sql.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return;
  arguments = sql.substr(open + 1, close - open - 1);
  words.erase(open, close + 1 - open);
  first_number = canonical::read_number<int>(arguments.substr(0, arguments.find(',')));
}

}  // namespace rowtide::debezium
