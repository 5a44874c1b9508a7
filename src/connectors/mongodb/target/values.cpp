#include "connectors/mongodb/target/values.h"

#include <absl/numeric/int128.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <utility>
#include <vector>

#include "clients/bson/bson.h"

namespace rowtide::mongodb {
namespace {

template <typename Integer>
bool append_integer(std::string& out, std::string_view text) {
  const auto number = exact_integer(text);
  if (!number || !std::in_range<Integer>(*number)) return false;
  append_number(out, static_cast<Integer>(*number));
  return true;
}

// A float32 is read from its text too, so that 0.1 becomes the double 0.1.
bool append_double(std::string& out, std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  append_number(out, number);
  return error == std::errc{} && end == text.end();
}

bool append_binary(std::string& out, std::string_view text) {
  const std::size_t size = canonical::bytes_size(text);
  append_number(out, static_cast<std::uint32_t>(size));
  out.push_back(generic_subtype);
  out.resize(out.size() + size);
  return canonical::read_bytes(text, std::span(out).last(size));
}

// A time of day falls on 1970-01-01.
bool append_date(std::string& out, std::string_view text) {
  // BSON's range is wider, but the server's date operators and many drivers fail outside these
  // years.
  constexpr std::int64_t first_day_of_year_1 = -719'162;
  constexpr std::int64_t last_day_of_year_9999 = 2'932'896;
  auto moment = canonical::read_timestamp(text);
  if (const auto time = moment ? std::nullopt : canonical::read_time(text)) {
    moment = canonical::Timestamp{.microsecond = *time};
  }
  if (!moment || moment->day < first_day_of_year_1 || moment->day > last_day_of_year_9999) {
    return false;
  }
  append_number(out, moment->milliseconds().value_or(0));
  return true;
}

bool append_plain(std::string& out, BsonType type, std::string_view text) {
  switch (type) {
    case BsonType::boolean:
      out.push_back(text == "t" ? '\1' : '\0');
      return text == "t" || text == "f";
    case BsonType::int32:
      return append_integer<std::int32_t>(out, text);
    case BsonType::int64:
      return append_integer<std::int64_t>(out, text);
    case BsonType::float64:
      return append_double(out, text);
    case BsonType::decimal128:
      return append_decimal128(out, text);
    case BsonType::binary:
      return append_binary(out, text);
    case BsonType::date:
      return append_date(out, text);
    default:
      append_string(out, text);
      return true;
  }
}

namespace ondemand = simdjson::ondemand;

// The first of int, long, double and Decimal128 that is exact. An integer is never a double.
std::optional<BsonType> append_json_number(std::string& out, std::string_view text) {
  const bool is_integer = text != "-0" && text.find_first_of(".eE") == std::string_view::npos;
  if (const auto integer = is_integer ? exact_integer(text) : std::nullopt) {
    if (!std::in_range<std::int32_t>(*integer)) {
      append_number(out, *integer);
      return BsonType::int64;
    }
    append_number(out, static_cast<std::int32_t>(*integer));
    return BsonType::int32;
  }
  if (const auto real = is_integer ? std::nullopt : exact_double(text)) {
    append_number(out, *real);
    return BsonType::float64;
  }
  return append_decimal128(out, text) ? std::optional(BsonType::decimal128) : std::nullopt;
}

// For a number, a boolean or null. simdjson gives these tokens unchecked, with any space that
// follows.
std::optional<BsonType> append_json_token(std::string& out, std::string_view token) {
  token = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  if (token == "null") return BsonType::null;
  if (token != "true" && token != "false") return append_json_number(out, token);
  out.push_back(token == "true" ? '\1' : '\0');
  return BsonType::boolean;
}

constexpr std::int64_t most_digits = 34;
constexpr std::int64_t least_exponent = -6176;
constexpr std::int64_t greatest_exponent = 6111;

// coefficient × 10^exponent, where the coefficient does not end in a zero.
struct Scientific {
  bool negative = false;
  absl::uint128 coefficient = 0;
  std::int64_t exponent = 0;
  std::int64_t digits = 0;          // Of the coefficient.
  std::int64_t trailing_zeros = 0;  // The zeros that the text had after the coefficient.
};

// Nothing if it is no number, or has more digits than Decimal128.
std::optional<Scientific> parse_scientific(std::string_view text) {
  Scientific number{.negative = text.starts_with('-')};
  if (number.negative) text.remove_prefix(1);
  bool has_digits = false;
  bool after_point = false;
  for (; !text.empty() && text.front() != 'e' && text.front() != 'E'; text.remove_prefix(1)) {
    const char c = text.front();
    if (c == '.' && !after_point) {
      after_point = true;
      continue;
    }
    if (c < '0' || c > '9') return std::nullopt;
    has_digits = true;
    if (after_point) --number.exponent;
    if (c == '0') {
      if (number.digits > 0) ++number.trailing_zeros;
      continue;
    }
    number.digits += number.trailing_zeros + 1;
    if (number.digits > most_digits) return std::nullopt;
    for (; number.trailing_zeros > 0; --number.trailing_zeros) number.coefficient *= 10;
    number.coefficient = number.coefficient * 10 + (c - '0');
  }
  number.exponent += number.trailing_zeros;
  if (!text.empty()) {
    text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
    std::int32_t written = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), written);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    number.exponent += written;
  }
  return has_digits ? std::optional(number) : std::nullopt;
}

// The upper half of a Decimal128 that is not finite, whose lower half is zero.
std::optional<std::uint64_t> special_decimal(std::string_view text) {
  if (text == "NaN") return 0x7C00'0000'0000'0000;
  if (text == "Infinity") return 0x7800'0000'0000'0000;
  if (text == "-Infinity") return 0xF800'0000'0000'0000;
  return std::nullopt;
}

}  // namespace

std::optional<BsonType> ValueEncoder::append(std::string& out, const FieldType& type, Cell cell) {
  if (!cell.has_value()) return BsonType::null;
  const std::size_t start = out.size();
  const auto stored = type.is_array ? append_array(out, type, cell.value())
                                    : append_scalar(out, type, cell.value(), 1);
  // BSON can be several times the size of the text, so a value that is too large may still fit as
  // text.
  const bool better_as_text = type.falls_back_to_text && out.size() - start > largest_document;
  if (stored && !better_as_text) return stored;

  out.resize(start);
  if (!type.falls_back_to_text) return std::nullopt;
  append_string(out, cell.value());
  return BsonType::string;
}

std::optional<BsonType> ValueEncoder::append_scalar(std::string& out, const FieldType& type,
                                                    std::string_view text, int depth) {
  if (type.stored != BsonType::document) {
    return append_plain(out, type.stored, text) ? std::optional(type.stored) : std::nullopt;
  }
  const auto stored = json_.append(out, text, depth);
  // A JSON null would look like SQL's NULL, and a JSON string like a value that fell back to text.
  return stored == BsonType::null || stored == BsonType::string ? std::nullopt : stored;
}

std::optional<BsonType> ValueEncoder::append_array(std::string& out, const FieldType& type,
                                                   std::string_view text) {
  using enum canonical::ArrayWalker::Step;
  canonical::ArrayWalker walker(text, unescaped_);
  if (!walker.bounds().empty() || walker.next() != open) return std::nullopt;
  const auto stored = append_dimension(out, type, walker);
  return walker.next() == end ? stored : std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than deepest_nesting.
std::optional<BsonType> ValueEncoder::append_dimension(std::string& out, const FieldType& type,
                                                       canonical::ArrayWalker& walker) {
  using enum canonical::ArrayWalker::Step;
  const int depth = 1 + walker.depth();
  if (depth > deepest_nesting) return std::nullopt;
  const std::size_t start = begin_document(out);
  for (std::size_t index = 0;; ++index) {
    const auto step = walker.next();
    if (step == close) break;
    const std::size_t element = begin_element(out, index);
    std::optional<BsonType> stored;
    if (step == null) stored = BsonType::null;
    if (step == open) stored = append_dimension(out, type, walker);
    if (step == value) stored = append_scalar(out, type, walker.value(), depth);
    // An element that is a JSON array would look like another dimension.
    if (!stored || (step == value && stored == BsonType::array)) return std::nullopt;
    end_field(out, element, *stored);
  }
  end_document(out, start);
  return BsonType::array;
}

std::string_view limits_of(const FieldType& type) {
  if (type.is_array) return "An array must be numbered from 1, and each element must fit its type.";
  switch (type.stored) {
    case BsonType::int32:
      return "An int is a whole number of 32 bits.";
    case BsonType::int64:
      return "A long is a whole number of 64 bits.";
    case BsonType::float64:
      return "A double is a number between about 1e-324 and 1e308 in size, or zero.";
    case BsonType::decimal128:
      return "A decimal is a number of at most 34 significant digits.";
    case BsonType::date:
      return "A date lies in the years 1 to 9999.";
    case BsonType::document:
      return "It is not JSON, or is a bare string or null, or has a repeated name, a name that "
             "the server does not allow, a number of more than 34 digits, or too many levels.";
    default:
      return "The value is not of that type.";
  }
}

// NOLINTBEGIN(misc-no-recursion): no deeper than deepest_nesting.
class JsonConverter::Parser {
 public:
  explicit Parser(bool dollar_names) : dollar_names_(dollar_names) {}

  std::optional<BsonType> append_text(std::string& out, std::string_view json, int depth) {
    // simdjson treats a top-level scalar specially, so the text is wrapped in an array.
    padded_.assign("[").append(json).append("]");
    padded_.reserve(padded_.size() + simdjson::SIMDJSON_PADDING);
    names_.clear();
    ondemand::document wrapper;
    ondemand::array values;
    if (failed(parser_.iterate(padded_.data(), padded_.size(), padded_.capacity()).get(wrapper)) ||
        failed(wrapper.get(values))) {
      return std::nullopt;
    }
    std::optional<BsonType> type;
    for (auto element : values) {
      ondemand::value value;
      if (type || failed(element.get(value))) return std::nullopt;
      type = append_value(out, value, depth);
      if (!type) return std::nullopt;
    }
    const bool at_end = failed(wrapper.current_location().error());
    return at_end ? type : std::nullopt;
  }

 private:
  static bool failed(simdjson::error_code error) { return error != simdjson::SUCCESS; }

  std::optional<BsonType> append_value(std::string& out, ondemand::value value, int depth) {
    ondemand::json_type type{};
    if (failed(value.type().get(type))) return std::nullopt;
    switch (type) {
      case ondemand::json_type::object:
        return append_object(out, value, depth + 1);
      case ondemand::json_type::array:
        return append_array(out, value, depth + 1);
      case ondemand::json_type::string: {
        std::string_view text;
        if (failed(value.get(text))) return std::nullopt;
        append_string(out, text);
        return BsonType::string;
      }
      default:
        return append_json_token(out, value.raw_json_token());
    }
  }

  std::optional<BsonType> append_object(std::string& out, ondemand::value value, int depth) {
    ondemand::object object;
    if (depth > deepest_nesting || failed(value.get(object))) return std::nullopt;
    const std::size_t start = begin_document(out);
    const auto first_name = std::ssize(names_);
    for (auto member : object) {
      std::string_view name;
      ondemand::value inner;
      if (failed(member.unescaped_key().get(name)) || failed(member.value().get(inner)) ||
          !is_storable(name)) {
        return std::nullopt;
      }
      names_.push_back(name);
      const std::size_t field = begin_field(out, name);
      const auto type = append_value(out, inner, depth);
      if (!type) return std::nullopt;
      end_field(out, field, *type);
    }
    end_document(out, start);

    std::sort(names_.begin() + first_name, names_.end());
    if (std::adjacent_find(names_.begin() + first_name, names_.end()) != names_.end()) {
      return std::nullopt;
    }
    names_.erase(names_.begin() + first_name, names_.end());
    return BsonType::document;
  }

  std::optional<BsonType> append_array(std::string& out, ondemand::value value, int depth) {
    ondemand::array elements;
    if (depth > deepest_nesting || failed(value.get(elements))) return std::nullopt;
    const std::size_t start = begin_document(out);
    std::size_t index = 0;
    for (auto element : elements) {
      ondemand::value inner;
      if (failed(element.get(inner))) return std::nullopt;
      const std::size_t field = begin_element(out, index++);
      const auto type = append_value(out, inner, depth);
      if (!type) return std::nullopt;
      end_field(out, field, *type);
    }
    end_document(out, start);
    return BsonType::array;
  }

  bool is_storable(std::string_view name) const {
    return !name.contains('\0') && (dollar_names_ || !name.starts_with('$'));
  }

  bool dollar_names_;
  ondemand::parser parser_;
  std::string padded_;
  // The field names of the objects that are open, to find repeats. They point into `parser_`.
  std::vector<std::string_view> names_;
};
// NOLINTEND(misc-no-recursion)

JsonConverter::JsonConverter(bool dollar_names) : parser_(std::make_unique<Parser>(dollar_names)) {}

JsonConverter::~JsonConverter() = default;

std::optional<BsonType> JsonConverter::append(std::string& out, std::string_view json, int depth) {
  return parser_->append_text(out, json, depth);
}

std::optional<std::int64_t> exact_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view rest(end, text.end());
  const bool whole = rest.empty() || (rest.front() == '.' &&
                                      rest.find_first_not_of('0', 1) == std::string_view::npos);
  return error == std::errc{} && whole ? std::optional(number) : std::nullopt;
}

std::optional<double> exact_double(std::string_view text) {
  const auto written = parse_scientific(text);
  double number = 0;
  if (!written || std::from_chars(text.begin(), text.end(), number).ec != std::errc{}) {
    return std::nullopt;
  }
  std::array<char, 32> shortest{};
  const auto printed =
      std::to_chars(shortest.begin(), shortest.end(), number, std::chars_format::scientific);
  const auto kept = parse_scientific({shortest.data(), printed.ptr});
  return kept && kept->coefficient == written->coefficient ? std::optional(number) : std::nullopt;
}

bool append_decimal128(std::string& out, std::string_view text) {
  if (const auto special = special_decimal(text)) {
    append_number(out, std::uint64_t{0});
    append_number(out, *special);
    return true;
  }
  auto number = parse_scientific(text);
  if (!number) return false;
  if (number->digits == 0) {
    number->exponent = std::clamp(number->exponent, least_exponent, greatest_exponent);
  }
  // Zeros move from the exponent to the coefficient: those that the text had, and any more that are
  // needed to bring the exponent into range.
  const std::int64_t fewest = std::max<std::int64_t>(0, number->exponent - greatest_exponent);
  const std::int64_t most =
      std::min(most_digits - number->digits, number->exponent - least_exponent);
  if (fewest > most) return false;
  for (auto zeros = std::clamp(number->trailing_zeros, fewest, most); zeros > 0; --zeros) {
    number->coefficient *= 10;
    --number->exponent;
  }
  const std::uint64_t sign = number->negative ? std::uint64_t{1} << 63 : 0;
  const std::uint64_t exponent = static_cast<std::uint64_t>(number->exponent - least_exponent)
                                 << 49;
  append_number(out, absl::Uint128Low64(number->coefficient));
  append_number(out, sign | exponent | absl::Uint128High64(number->coefficient));
  return true;
}

}  // namespace rowtide::mongodb
