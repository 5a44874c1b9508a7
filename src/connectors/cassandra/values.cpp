#include "connectors/cassandra/values.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "clients/cql/catalog.h"
#include "clients/cql/wire.h"
#include "model/canonical.h"
#include "model/interval.h"
#include "model/numbers.h"

namespace rowtide::cassandra {
namespace {

// Appends the zigzag encoding of the number. The first byte has a leading one bit for each byte
// that follows it.
void append_vint(std::string& out, std::int64_t number) {
  const std::uint64_t zigzag =
      static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  const int following = std::min((63 - std::countl_zero(zigzag | 1)) / 7, 8);
  const std::uint64_t highest = following == 8 ? 0 : zigzag >> 8 * following;
  out += static_cast<char>(0xFF00U >> following | highest);
  for (int index = following; index-- > 0;) out += static_cast<char>(zigzag >> 8 * index);
}

// Takes an interval written as "1 year 2 mons 3 days 04:05:06.789", where any part may be absent or
// have a sign. Fails if the parts have different signs, or if the interval is too long for a
// duration.
bool append_duration(std::string& out, std::string_view text) {
  const std::optional<canonical::Interval> interval = canonical::read_interval(text);
  std::int64_t nanoseconds = 0;
  if (!interval || __builtin_mul_overflow(interval->microseconds, 1000, &nanoseconds)) return false;
  const auto parts = {interval->months, interval->days, nanoseconds};
  if (std::min(parts) < 0 && std::max(parts) > 0) return false;
  for (const std::int64_t part : parts) append_vint(out, part);
  return true;
}

constexpr std::int64_t day_of_1970 = std::int64_t{1} << 31;
constexpr std::int64_t milliseconds_per_day = canonical::microseconds_per_day / 1000;
constexpr std::size_t uuid_size = 16;

Refusal unless(bool succeeded, std::string_view reason) {
  return succeeded ? Refusal() : Refusal(reason);
}

template <typename Number, typename Bits = Number>
Refusal append_fixed(std::string& out, std::string_view text) {
  const std::optional<Number> number = canonical::read_number<Number>(text);
  if (number) cql::append_number(out, std::bit_cast<Bits>(*number));
  return unless(number.has_value(), "The number is out of the type's range.");
}

bool append_blob(std::string& out, std::string_view text) {
  const std::size_t start = out.size();
  out.resize(start + canonical::bytes_size(text));
  return canonical::read_bytes(text, std::span(out).subspan(start));
}

bool append_uuid(std::string& out, std::string_view text) {
  std::array<char, 2 + 2 * uuid_size> hex{'\\', 'x'};
  if (text.size() != 36 || std::ranges::count(text, '-') != 4) return false;
  std::ranges::remove_copy(text, hex.begin() + 2, '-');
  return append_blob(out, {hex.data(), hex.size()});
}

bool append_inet(std::string& out, std::string_view text) {
  const bool is_v6 = text.contains(':');
  std::array<char, sizeof(in6_addr)> address{};
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.data()) != 1) {
    return false;
  }
  out.append(address.data(), is_v6 ? sizeof(in6_addr) : sizeof(in_addr));
  return true;
}

bool append_date(std::string& out, std::string_view text) {
  const std::optional<std::int64_t> day = canonical::read_date(text);
  if (!day || !std::in_range<std::int32_t>(*day)) return false;
  cql::append_number(out, static_cast<std::uint32_t>(*day + day_of_1970));
  return true;
}

bool append_time(std::string& out, std::string_view text) {
  const std::optional<std::int64_t> microseconds = canonical::read_time(text);
  if (!microseconds || *microseconds == canonical::microseconds_per_day) return false;
  cql::append_number(out, *microseconds * 1000);
  return true;
}

bool append_timestamp(std::string& out, std::string_view text) {
  const std::optional<canonical::Timestamp> moment = canonical::read_timestamp(text);
  const std::optional<std::int64_t> milliseconds = moment ? moment->milliseconds() : std::nullopt;
  if (milliseconds) cql::append_number(out, *milliseconds);
  return milliseconds.has_value();
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

Refusal append_scalar(std::string& out, Scalar scalar, std::string_view text) {
  switch (scalar) {
    case Scalar::boolean:
      out += static_cast<char>(text == "t");
      break;
    case Scalar::tinyint:
      return append_fixed<std::int8_t>(out, text);
    case Scalar::smallint:
      return append_fixed<std::int16_t>(out, text);
    case Scalar::int32:
      return append_fixed<std::int32_t>(out, text);
    case Scalar::bigint:
      return append_fixed<std::int64_t>(out, text);
    case Scalar::float32:
      return append_fixed<float, std::uint32_t>(out, text);
    case Scalar::float64:
      return append_fixed<double, std::uint64_t>(out, text);
    case Scalar::varint:
      return unless(append_varint(out, text), "A varint is a whole, finite number.");
    case Scalar::decimal:
      return unless(append_decimal(out, text), "A decimal cannot be NaN or infinite.");
    case Scalar::ascii:
    case Scalar::text:
      out += text;
      return unless(scalar == Scalar::text || is_ascii(text), "It has a character outside ASCII.");
    case Scalar::blob:
      return unless(append_blob(out, text), "It is not bytes.");
    case Scalar::uuid:
      return unless(append_uuid(out, text), "It is not a UUID.");
    case Scalar::timeuuid:
      return unless(append_uuid(out, text) && text[14] == '1', "A timeuuid is of version 1.");
    case Scalar::inet:
      return unless(append_inet(out, text), "An inet is an IP address with no mask.");
    case Scalar::date:
      return unless(append_date(out, text), "A date is within 5.8 million years of 1970.");
    case Scalar::time:
      return unless(append_time(out, text), "A time is before 24:00:00.");
    case Scalar::timestamp:
      return unless(append_timestamp(out, text), "A timestamp cannot be infinite.");
    case Scalar::duration:
      return unless(append_duration(out, text),
                    "A duration is an interval whose parts have one sign, and whose hours come "
                    "to less than 292 years.");
  }
  return std::nullopt;
}

Refusal append_list(std::string& out, Scalar scalar, std::string_view text) {
  using Step = canonical::ArrayWalker::Step;
  std::string scratch;
  canonical::ArrayWalker walker(text, scratch);
  if (!walker.bounds().empty()) return "A list cannot keep an array's own numbering.";
  const std::size_t first_element = cql::begin_bytes(out);
  std::int32_t count = 0;
  for (Step step = walker.next(); step != Step::end; step = walker.next()) {
    if (step == Step::malformed) return "It is not an array.";
    if (step == Step::null) return "A list cannot hold NULL.";
    if (walker.depth() > 1) return "A list has one dimension.";
    if (step != Step::value) continue;
    const std::size_t start = cql::begin_bytes(out);
    if (const Refusal refusal = append_scalar(out, scalar, walker.value())) return refusal;
    cql::end_bytes(out, start);
    ++count;
  }
  cql::set_number_before(out, first_element, count);
  return std::nullopt;
}

std::string hex_text(std::string_view bytes) {
  std::string text;
  canonical::write_bytes(text, bytes);
  return text;
}

// Throws cql::Failure if there are too few bytes.
std::string scalar_text(Scalar scalar, std::string_view bytes) {
  cql::Cursor cursor(bytes);
  std::string text;
  switch (scalar) {
    case Scalar::boolean:
      return cursor.number<std::uint8_t>() == 0 ? "f" : "t";
    case Scalar::tinyint:
    case Scalar::smallint:
    case Scalar::int32:
    case Scalar::bigint:
    case Scalar::varint:
      return canonical::read_twos_complement(bytes);
    case Scalar::float32:
      return fmt::format("{}", std::bit_cast<float>(cursor.number<std::uint32_t>()));
    case Scalar::float64:
      return fmt::format("{}", std::bit_cast<double>(cursor.number<std::uint64_t>()));
    case Scalar::decimal:
      return decimal_text(bytes);
    case Scalar::ascii:
    case Scalar::text:
      return std::string(bytes);
    case Scalar::uuid:
    case Scalar::timeuuid:
      for (const std::size_t size : {4U, 2U, 2U, 2U, 6U}) {
        text += (text.empty() ? "" : "-") + hex_text(cursor.take(size)).substr(2);
      }
      return text;
    case Scalar::inet:
      return cql::address_text(bytes);
    case Scalar::date:
      canonical::write_date(text, cursor.number<std::uint32_t>() - day_of_1970);
      return text;
    case Scalar::time:
      canonical::write_time(text, cursor.number<std::int64_t>() / 1000);
      return text;
    case Scalar::timestamp: {
      const auto milliseconds = cursor.number<std::int64_t>();
      const std::int64_t borrowed = milliseconds % milliseconds_per_day < 0 ? 1 : 0;
      const std::int64_t of_day =
          milliseconds % milliseconds_per_day + borrowed * milliseconds_per_day;
      canonical::write_timestamptz(text,
                                   {milliseconds / milliseconds_per_day - borrowed, of_day * 1000});
      return text;
    }
    default:
      return hex_text(bytes);
  }
}

}  // namespace

Refusal append_value(std::string& out, CqlType type, std::string_view text) {
  return type.form == CqlType::Form::single ? append_scalar(out, type.scalar, text)
                                            : append_list(out, type.scalar, text);
}

std::string value_text(CqlType type, std::string_view bytes) {
  try {
    return type.form == CqlType::Form::single ? scalar_text(type.scalar, bytes) : hex_text(bytes);
  } catch (const cql::Failure&) {
    return hex_text(bytes);
  }
}

bool append_varint(std::string& out, std::string_view text) {
  return !text.contains('.') && canonical::write_twos_complement(out, text);
}

bool append_decimal(std::string& out, std::string_view text) {
  const std::size_t point = text.find('.');
  const std::size_t scale = point == std::string_view::npos ? 0 : text.size() - point - 1;
  cql::append_number(out, static_cast<std::int32_t>(scale));
  return canonical::write_twos_complement(out, text);
}

std::string decimal_text(std::string_view bytes) {
  constexpr std::int64_t most_places = 20'000;
  cql::Cursor cursor(bytes);
  const std::int64_t scale = cursor.number<std::int32_t>();
  std::string text = canonical::read_twos_complement(cursor.rest());
  if (scale == 0) return text;
  if (scale < 0 || scale > most_places) return fmt::format("{}e{}", text, -scale);
  const auto places = static_cast<std::size_t>(scale);
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const std::size_t digits = text.size() - sign;
  if (digits <= places) text.insert(sign, places + 1 - digits, '0');
  return text.insert(text.size() - places, ".");
}

}  // namespace rowtide::cassandra
