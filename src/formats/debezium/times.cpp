#include <absl/time/civil_time.h>
#include <fmt/compile.h>
#include <fmt/core.h>

#include <cmath>
#include <iterator>

#include "formats/debezium/codec.h"
#include "formats/debezium/java.h"
#include "model/canonical.h"
#include "model/interval.h"

namespace rowtide::debezium {
namespace {

constexpr std::int64_t second = 1'000'000;
constexpr std::int64_t minute = 60 * second;
constexpr std::int64_t hour = 60 * minute;

// What Debezium sends for the infinities: the JDBC driver's numbers for timestamps, and numbers
// that have overflowed 32 bits for dates.
constexpr std::int64_t future_timestamp = 9'223'372'036'825'200'000;
constexpr std::int64_t past_timestamp = -9'223'372'036'832'400'000;
constexpr std::int64_t future_date = -2'147'472'692;
constexpr std::int64_t past_date = -2'147'472'691;

Schema time_schema(std::string type, std::string_view name) {
  return named_schema(std::move(type), "io.debezium.time." + std::string(name));
}

Schema connect_schema(std::string type, std::string_view name) {
  return named_schema(std::move(type), "org.apache.kafka.connect.data." + std::string(name));
}

std::int64_t read_clock(std::string_view value) {
  if (const auto time = canonical::read_time(value)) return *time;
  return readable(canonical::read_interval(value)).microseconds;
}

// With at least `scale` digits after the point, and more where they are not zeros.
void write_fraction(std::string& out, std::int64_t microseconds, int scale) {
  fmt::format_to(std::back_inserter(out), FMT_COMPILE(".{:06}"), microseconds);
  for (int digits = 6; digits > scale && out.back() == '0'; --digits) out.pop_back();
  if (out.back() == '.') out.pop_back();
}

void write_utc_clock(std::string& out, std::int64_t time, int scale) {
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:02}:{:02}:{:02}"), time / hour,
                 time / minute % 60, time / second % 60);
  write_fraction(out, time % second, scale);
  out += "Z\"";
}

void write_zoned_timestamp(std::string& out, std::string_view value, int scale) {
  const canonical::Timestamp moment = readable(canonical::read_timestamp(value));
  if (!moment.is_finite()) {
    write_string(out, value);
    return;
  }
  const absl::CivilDay day = absl::CivilDay(1970) + moment.day;
  out += day.year() < 0 ? "\"-" : day.year() > 9999 ? "\"+" : "\"";
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:04}-{:02}-{:02}T"), std::abs(day.year()),
                 day.month(), day.day());
  write_utc_clock(out, moment.microsecond, scale);
}

void write_zoned_time(std::string& out, std::string_view value) {
  const std::size_t sign = value.find_first_of("+-");
  if (sign == std::string_view::npos) throw Unfit("has no time zone");
  std::string zone(value.substr(sign));
  while (zone.size() < std::string_view("+00:00:00").size()) zone += ":00";
  constexpr std::int64_t day = canonical::microseconds_per_day;
  const std::int64_t utc = read_clock(value.substr(0, sign)) - read_clock(zone);
  write_utc_clock(out += '"', (utc + day) % day, 0);
}

void write_iso_interval(std::string& out, std::string_view value) {
  const auto [months, days, time] = readable(canonical::read_interval(value));
  const std::int64_t rest = std::abs(time % minute);
  fmt::format_to(std::back_inserter(out), "\"P{}Y{}M{}DT{}H{}M{}{}", months / 12, months % 12, days,
                 time / hour, time / minute % 60, time % minute < 0 ? "-" : "", rest / second);
  write_fraction(out, rest % second, 0);
  out += "S\"";
}

void write_duration(std::string& out, std::string_view value) {
  constexpr std::int64_t average_month = canonical::microseconds_per_day * 36'525 / 1200;
  const auto [months, days, time] = readable(canonical::read_interval(value));
  std::int64_t total = 0;
  std::int64_t of_days = 0;
  if (__builtin_mul_overflow(months, average_month, &total) ||
      __builtin_mul_overflow(days, canonical::microseconds_per_day, &of_days) ||
      __builtin_add_overflow(total, of_days, &total) ||
      __builtin_add_overflow(total, time, &total)) {
    throw Unfit("is too long for `types.interval: numeric`");
  }
  write_integer(out, total);
}

}  // namespace

Codec date_codec(const Modes& modes) {
  const auto write = [](std::string& out, std::string_view value) {
    const std::int64_t day = readable(canonical::read_date(value));
    write_integer(out, day == canonical::infinite_future ? future_date
                       : day == canonical::infinite_past ? past_date
                                                         : day);
  };
  const auto schema = modes.time == Modes::Time::connect ? connect_schema : time_schema;
  return {.schema = schema("int32", "Date"), .write = write, .zero = "1970-01-01"};
}

Codec time_codec(int scale, const Modes& modes) {
  const bool is_connects = modes.time == Modes::Time::connect;
  const bool in_milliseconds = is_connects || (modes.time == Modes::Time::adaptive && scale <= 3);
  const auto write = [=](std::string& out, std::string_view value) {
    const std::int64_t time = read_clock(value);
    if (is_connects && (time < 0 || time > canonical::microseconds_per_day)) {
      throw Unfit("is not a time of day, which `types.time: connect` needs");
    }
    write_integer(out, in_milliseconds ? time / 1000 : time);
  };
  return {.schema = is_connects       ? connect_schema("int32", "Time")
                    : in_milliseconds ? time_schema("int32", "Time")
                                      : time_schema("int64", "MicroTime"),
          .write = write,
          .zero = "00:00:00"};
}

Codec timestamp_codec(int scale, const Modes& modes) {
  const bool is_connects = modes.time == Modes::Time::connect;
  const bool in_milliseconds = is_connects || scale <= 3;
  const auto write = [in_milliseconds](std::string& out, std::string_view value) {
    const canonical::Timestamp moment = readable(canonical::read_timestamp(value));
    if (moment.is_finite()) {
      write_integer(out, readable(in_milliseconds ? moment.milliseconds() : moment.microseconds()));
    } else {
      const std::int64_t infinity = moment.day > 0 ? future_timestamp : past_timestamp;
      write_integer(out, in_milliseconds ? infinity / 1000 : infinity);
    }
  };
  return {.schema = is_connects ? connect_schema("int64", "Timestamp")
                                : time_schema("int64", scale <= 3 ? "Timestamp" : "MicroTimestamp"),
          .write = write,
          .zero = "1970-01-01 00:00:00"};
}

Codec zoned_timestamp_codec(int scale) {
  return {.schema = time_schema("string", "ZonedTimestamp"),
          .write = [scale](std::string& out,
                           std::string_view value) { write_zoned_timestamp(out, value, scale); },
          .zero = "1970-01-01 00:00:00+00"};
}

Codec zoned_time_codec() {
  return {time_schema("string", "ZonedTime"), write_zoned_time, "00:00:00+00"};
}

Codec interval_codec(const Modes& modes) {
  if (modes.interval_as_string) {
    return {time_schema("string", "Interval"), write_iso_interval, "00:00:00"};
  }
  return {time_schema("int64", "MicroDuration"), write_duration, "00:00:00"};
}

}  // namespace rowtide::debezium
