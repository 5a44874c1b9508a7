#include "sdk/sql/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/json_text.h"
#include "model/canonical.h"
#include "model/numbers.h"
#include "sdk/sql/text.h"

namespace rowtide::sql {
namespace {

// A number without its sign, as `digits` times ten to the `exponent`. Only leading zeros are gone.
struct Scaled {
  std::string digits;
  std::int64_t exponent = 0;
};

Scaled scaled(std::string_view text) {
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  std::string_view power = text.substr(std::min(e + 1, text.size()));
  if (power.starts_with('+')) power.remove_prefix(1);
  int written = 0;
  std::from_chars(power.begin(), power.end(), written);
  std::int64_t exponent = written;

  std::string digits;
  bool in_fraction = false;
  for (const char c : text.substr(0, e)) {
    in_fraction |= c == '.';
    if (c == '.' || c == '-') continue;
    if (c != '0' || !digits.empty()) digits += c;
    if (in_fraction) --exponent;
  }
  return {std::move(digits), exponent};
}

// -12.50 and -1.25e1 are both -125e-1.
std::string normal_number(std::string_view text) {
  auto [digits, exponent] = scaled(text);
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  if (digits.empty()) return "0";
  return fmt::format("{}{}e{}", text.starts_with('-') ? "-" : "", digits, exponent);
}

// Whether a double holds both the digits and the power of ten exactly, so that multiplying them
// rounds only once.
bool needs_one_rounding(std::string_view number) {
  const auto [digits, exponent] = scaled(number);
  if (digits.empty()) return true;
  const auto whole = canonical::read_number<std::int64_t>(digits);
  return whole && *whole < (std::int64_t{1} << 53) && std::abs(exponent) <= 22;
}

bool survives_parsing(std::string_view number, const JsonLimits& limits) {
  if (number == "-0") return false;
  if (canonical::read_number<std::int64_t>(number)) return true;
  if (limits.rounds_twice && !needs_one_rounding(number)) return false;
  const std::optional<double> nearest = canonical::read_number<double>(number);
  return nearest && std::isfinite(*nearest) &&
         normal_number(fmt::format("{}", *nearest)) == normal_number(number);
}

void write_json_element(std::string& out, std::string_view value, Kind kind,
                        const JsonLimits& limits) {
  const bool is_number = kind >= Kind::int16 && kind <= Kind::decimal;
  if (kind == Kind::boolean) {
    out += value == "t" ? "true" : "false";
  } else if (is_number && survives_parsing(value, limits)) {
    out += value;
  } else {
    write_json_string(out, value, JsonEscapes::numeric);
  }
}

// Builds the result of normal_json(). Returning false from a callback refuses the value.
class JsonNormaliser final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit JsonNormaliser(const JsonLimits& limits) : limits_(limits) {}

  std::string result() && { return std::move(result_); }

  bool null() override { return add("null"); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override {
    return add(normal_number(std::to_string(value)));
  }
  bool number_unsigned(std::uint64_t value) override {
    return add(normal_number(std::to_string(value)));
  }
  bool number_float(double /*value*/, const std::string& text) override {
    return survives_parsing(text, limits_) && add(normal_number(text));
  }
  bool string(std::string& value) override { return takes(value) && add(quoted(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(std::size_t /*size*/) override { return open(); }
  bool key(std::string& name) override {
    open_.back().key = quoted(name);
    return takes(name);
  }
  bool end_object() override {
    const auto member = [](const auto& entry) { return entry.first + ':' + entry.second; };
    return close('{' + list(open_.back().members, member, ",") + '}');
  }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return close('[' + open_.back().elements + ']'); }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  struct Container {
    std::string key;  // The next value's key. Empty in an array.
    std::map<std::string, std::string> members;
    std::string elements;
  };

  static std::string quoted(std::string_view text) {
    std::string out;
    write_json_string(out, text, JsonEscapes::numeric);
    return out;
  }

  bool takes(std::string_view text) const {
    return text.size() <= limits_.string_bytes && (limits_.takes_nul || !text.contains('\0'));
  }

  bool open() {
    open_.emplace_back();
    return open_.size() <= limits_.depth;
  }

  bool close(std::string whole) {
    open_.pop_back();
    return add(std::move(whole));
  }

  bool add(std::string value) {
    if (open_.empty()) {
      result_ = std::move(value);
      return true;
    }
    Container& parent = open_.back();
    if (!parent.key.empty()) return parent.members.emplace(parent.key, std::move(value)).second;
    parent.elements.append(parent.elements.empty() ? "" : ",").append(value);
    return true;
  }

  JsonLimits limits_;
  std::vector<Container> open_;
  std::string result_;
};

}  // namespace

bool write_json_array(std::string& out, std::string_view array, Kind element,
                      const JsonLimits& limits) {
  using Step = canonical::ArrayWalker::Step;
  std::string scratch;
  canonical::ArrayWalker walker(array, scratch);
  // JSON has no place for bounds.
  if (!walker.bounds().empty()) {
    write_json_string(out, array, JsonEscapes::numeric);
    return true;
  }
  bool needs_comma = false;
  for (Step step = walker.next(); step != Step::end; step = walker.next()) {
    if (step == Step::malformed) return false;
    if (std::exchange(needs_comma, step != Step::open) && step != Step::close) out += ',';
    if (step == Step::open) out += '[';
    if (step == Step::close) out += ']';
    if (step == Step::null) out += "null";
    if (step == Step::value) write_json_element(out, walker.value(), element, limits);
  }
  return true;
}

std::optional<std::string> normal_json(std::string_view text, const JsonLimits& limits) {
  JsonNormaliser normaliser(limits);
  if (!nlohmann::json::sax_parse(text.begin(), text.end(), &normaliser)) return std::nullopt;
  return std::move(normaliser).result();
}

}  // namespace rowtide::sql
