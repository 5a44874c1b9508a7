#include "clients/bson/extended_json.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <bson/bson.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/json_text.h"
#include "model/canonical.h"
#include "model/numbers.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t length_size = sizeof(std::int32_t);
constexpr std::size_t object_id_size = 12;

// A string, a symbol and code are laid out alike.
std::string_view text_at(std::string_view bytes) {
  return bytes.substr(length_size, number_in<std::uint32_t>(bytes) - 1);
}

std::string base64_of(std::string_view bytes) {
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

std::string display_time(std::int64_t milliseconds) {
  const char* const form =
      milliseconds % 1000 == 0 ? "%E4Y-%m-%dT%H:%M:%SZ" : "%E4Y-%m-%dT%H:%M:%E3SZ";
  return absl::FormatTime(form, absl::FromUnixMillis(milliseconds), absl::UTCTimeZone());
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the server lets a document be.
class JsonWriter {
 public:
  JsonWriter(std::string& out, const JsonStyle& style) : out_(out), style_(style) {}

  void value(BsonView value) {
    using enum BsonType;
    switch (value.type) {
      case string:
        return text(value.text());
      case document:
      case array:
        return container(value);
      case boolean:
        out_ += value.integer() != 0 ? "true" : "false";
        return;
      case int32:
        return number(value.integer());
      case int64:
        if (is_relaxed()) return number(value.integer());
        return wrapped_text("$numberLong", fmt::to_string(value.integer()));
      case float64:
        return real(number_in<double>(value.bytes));
      case decimal128:
        return wrapped_text("$numberDecimal", decimal_text(value));
      case object_id:
        return oid(value.bytes);
      case date:
        return wrapped("$date", [&] { moment(number_in<std::int64_t>(value.bytes)); });
      case binary:
        return bytes(value.bytes[length_size], value.bytes.substr(length_size + 1));
      default:
        return rare_value(value);
    }
  }

 private:
  using Mode = JsonStyle::Mode;

  bool is(Mode mode) const { return style_.mode == mode; }
  bool is_relaxed() const { return is(Mode::relaxed) || is(Mode::display); }

  void rare_value(BsonView rare) {
    using enum BsonType;
    switch (rare.type) {
      case timestamp:
        return wrapped("$timestamp", [&] {
          pair(
              "t", [&] { number(number_in<std::uint32_t>(rare.bytes.substr(length_size))); }, "i",
              [&] { number(number_in<std::uint32_t>(rare.bytes)); });
        });
      case regex:
        return expression(rare.bytes);
      case db_pointer:
        return wrapped("$dbPointer", [&] {
          pair(
              "$ref", [&] { text(text_at(rare.bytes)); }, "$id",
              [&] { oid(rare.bytes.substr(rare.bytes.size() - object_id_size)); });
        });
      case code:
      case symbol:
        return wrapped_text(rare.type == code ? "$code" : "$symbol", text_at(rare.bytes));
      case code_with_scope: {
        const std::string_view source = text_at(rare.bytes.substr(length_size));
        const BsonView scope{document, rare.bytes.substr(2 * length_size + source.size() + 1)};
        return pair(
            "$code", [&] { text(source); }, "$scope", [&] { container(scope); });
      }
      case undefined:
        return wrapped("$undefined", [&] { out_ += "true"; });
      case min_key:
      case max_key:
        return wrapped(rare.type == min_key ? "$minKey" : "$maxKey", [&] { number(1); });
      default:
        out_ += "null";
    }
  }

  void text(std::string_view words) { write_json_string(out_, words); }

  void number(std::int64_t whole) { out_ += fmt::format_int(whole).c_str(); }

  void label(std::string_view name) {
    text(name);
    out_ += style_.colon;
  }

  void wrapped(std::string_view name, const auto& write) {
    (out_ += '{') += style_.padding;
    label(name);
    write();
    (out_ += style_.padding) += '}';
  }

  void wrapped_text(std::string_view name, std::string_view words) {
    wrapped(name, [&] { text(words); });
  }

  void pair(std::string_view first, const auto& write_first, std::string_view second,
            const auto& write_second) {
    wrapped(first, [&] {
      write_first();
      out_ += style_.comma;
      label(second);
      write_second();
    });
  }

  void container(BsonView parent) {
    const bool is_array = parent.type == BsonType::array;
    out_ += is_array ? '[' : '{';
    std::string_view separator = style_.padding;
    parent.for_each_field([&](std::string_view name, BsonView child) {
      out_ += std::exchange(separator, style_.comma);
      if (!is_array) label(name);
      value(child);
    });
    (out_ += style_.padding) += is_array ? ']' : '}';
  }

  void oid(std::string_view twelve) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::array<char, 2 * object_id_size> hex{};
    for (std::size_t at = 0; at < hex.size(); ++at) {
      const auto byte = static_cast<unsigned char>(twelve[at / 2]);
      hex[at] = digits[at % 2 == 0 ? byte / 16U : byte % 16U];
    }
    wrapped_text("$oid", {hex.data(), hex.size()});
  }

  void real(double number) {
    std::string digits;
    if (!std::isfinite(number)) {
      digits = std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    } else if (style_.write_double != nullptr) {
      style_.write_double(digits, number);
    } else {
      canonical::write_float(digits, number);
      if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
    }
    if (is(Mode::strict) || (is_relaxed() && std::isfinite(number))) {
      out_ += digits;
    } else {
      wrapped_text("$numberDouble", digits);
    }
  }

  void moment(std::int64_t milliseconds) {
    constexpr std::int64_t per_day = canonical::microseconds_per_day / 1000;
    constexpr std::int64_t start_of_year_10000 = 253'402'300'800'000;
    if (is(Mode::strict)) return number(milliseconds);
    if (is(Mode::display)) return text(display_time(milliseconds));
    if (is(Mode::exact) || milliseconds < 0 || milliseconds >= start_of_year_10000) {
      return wrapped_text("$numberLong", fmt::to_string(milliseconds));
    }
    canonical::write_date(out_ += '"', milliseconds / per_day);
    canonical::write_time(out_ += 'T', milliseconds % per_day * 1000);
    out_ += "Z\"";
  }

  void bytes(char subtype, std::string_view data) {
    constexpr char repeats_its_length = 2;
    if (subtype == repeats_its_length) data.remove_prefix(std::min(length_size, data.size()));
    const auto write_data = [&] { text(base64_of(data)); };
    const auto write_subtype = [&] {
      text(fmt::format("{:02X}", static_cast<unsigned char>(subtype)));
    };
    if (is(Mode::strict)) return pair("$binary", write_data, "$type", write_subtype);
    wrapped("$binary", [&] { pair("base64", write_data, "subType", write_subtype); });
  }

  void expression(std::string_view two_strings) {
    const std::size_t end = two_strings.find('\0');
    const auto write_pattern = [&] { text(two_strings.substr(0, end)); };
    const auto write_options = [&] {
      text(two_strings.substr(end + 1, two_strings.size() - end - 2));
    };
    if (is(Mode::strict)) return pair("$regex", write_pattern, "$options", write_options);
    wrapped("$regularExpression",
            [&] { pair("pattern", write_pattern, "options", write_options); });
  }

  std::string& out_;
  const JsonStyle& style_;
};
// NOLINTEND(misc-no-recursion)

// Reads the commonest keys (object ids, integers and plain strings) directly, because libbson's
// parser is too slow to start for every change. Anything else gives a missing value.
Bson read_simple_json(std::string_view text) {
  constexpr std::string_view oid_start = R"({"$oid":")";
  constexpr std::string_view long_start = R"({"$numberLong":")";
  constexpr std::string_view end = R"("})";
  const auto inside = [&](std::string_view start) {
    return text.substr(start.size(), text.size() - start.size() - end.size());
  };
  if (text.starts_with(oid_start) && inside(oid_start).size() == 2 * object_id_size) {
    return {BsonType::object_id, absl::HexStringToBytes(std::string(inside(oid_start)))};
  }
  if (text.starts_with(long_start)) {
    if (const auto number = canonical::read_number<std::int64_t>(inside(long_start))) {
      return *number;
    }
  }
  if (text.size() >= 2 && text.starts_with('"') && !text.contains('\\')) {
    return text.substr(1, text.size() - 2);
  }
  const auto number = canonical::read_number<std::int32_t>(text);
  return number ? Bson(*number) : Bson();
}

}  // namespace

void write_json(std::string& out, BsonView value, const JsonStyle& style) {
  JsonWriter(out, style).value(value);
}

Bson read_json(std::string_view text) {
  if (Bson simple = read_simple_json(text); simple.view().exists()) return simple;
  const std::string wrapper = fmt::format(R"({{"v":{}}})", text);
  bson_t parsed;
  if (!bson_init_from_json(&parsed, wrapper.data(), std::ssize(wrapper), nullptr)) return {};
  const absl::Cleanup free_parsed = [&parsed] { bson_destroy(&parsed); };
  return BsonView{BsonType::document,
                  {reinterpret_cast<const char*>(bson_get_data(&parsed)), parsed.len}}["v"];
}

std::string decimal_text(BsonView value) {
  const bson_decimal128_t number{.low = number_in<std::uint64_t>(value.bytes),
                                 .high = number_in<std::uint64_t>(value.bytes.substr(8))};
  std::array<char, BSON_DECIMAL128_STRING> text{};
  bson_decimal128_to_string(&number, text.data());
  return text.data();
}

}  // namespace rowtide::mongodb
