#include "formats/debezium/decimals.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "formats/debezium/java.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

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

}  // namespace rowtide::debezium
