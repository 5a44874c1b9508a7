#include "config/cron.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "base/pattern.h"
#include "config/report.h"
#include "model/numbers.h"

namespace rowtide {
namespace {

constexpr std::size_t longest_cron = 500;

struct CronField {
  std::string_view name;
  int least = 0;
  int most = 0;
  std::string_view words;  // Three-letter names for the numbers from `least` on.
};

constexpr CronField second_field{"second", 0, 59};
constexpr CronField minute_field{"minute", 0, 59};
constexpr CronField hour_field{"hour", 0, 23};
constexpr CronField day_field{"day of the month", 1, 31};
constexpr CronField month_field{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"};
constexpr CronField weekday_field{"day of the week", 0, 7, "sun mon tue wed thu fri sat"};

constexpr auto cron_shorthands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
});

[[noreturn]] void refuse_cron(std::string cause, std::string fix) {
  throw Error({.code = "config.bad_cron",
               .summary = "The cron expression is not valid.",
               .cause = std::move(cause),
               .fix = std::move(fix)});
}

std::vector<std::string> cron_fields(std::string_view expression) {
  if (expression.size() > longest_cron) {
    refuse_cron(fmt::format("It has over {} characters.", longest_cron), "Use ranges and steps.");
  }
  std::string text = absl::AsciiStrToLower(std::string(expression));
  absl::StripAsciiWhitespace(&text);
  const auto* shorthand = std::ranges::find(cron_shorthands, text, [](auto& s) { return s.first; });
  if (shorthand != cron_shorthands.end()) text = shorthand->second;
  if (text.contains("\u00A0")) refuse_cron("It holds a no-break space.", "Type a plain one.");
  if (text.contains('?')) {
    refuse_cron("It has a ?, as those of Quartz and of AWS have, which count weekdays differently.",
                "Write * in its place, leave out any year, and name the weekdays, as in mon-fri.");
  }
  std::vector<std::string> fields = absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() == 5) fields.insert(fields.begin(), "0");
  if (fields.size() == 6) return fields;
  refuse_cron(fmt::format("It has {} field{}.", fields.size(), fields.size() == 1 ? "" : "s"),
              "Give the minute, hour, day of the month, month and day of the week, as in "
              "\"30 2 * * mon-fri\"; or @hourly, @daily, @weekly, @monthly or @yearly.");
}

int cron_number(std::string_view text, const CronField& field) {
  const std::size_t word = text.size() == 3 ? field.words.find(text) : std::string_view::npos;
  if (word != std::string_view::npos) return field.least + static_cast<int>(word / 4);
  const std::optional<int> number = canonical::read_number<int>(text);
  if (number && *number >= field.least && *number <= field.most) return *number;
  refuse_cron(fmt::format("`{}` is no {}.", text, field.name),
              fmt::format("Write a number from {} to {}{}{}.", field.least, field.most,
                          field.words.empty() ? "" : ", or one of: ", field.words));
}

// Parses a field: a list of items such as *, 5, 1-5, */15, 5/15 or 0-30/10.
std::bitset<64> cron_set(const std::string& text, const CronField& field) {
  std::bitset<64> set;
  for (const std::string& item : std::vector<std::string>(absl::StrSplit(text, ','))) {
    const std::string range = item.substr(0, item.find('/'));
    const bool has_step = range != item;
    const int step =
        has_step ? cron_number(item.substr(range.size() + 1), {"step here", 1, field.most}) : 1;
    const std::size_t dash = range.find('-');
    const int first = range == "*" ? field.least : cron_number(range.substr(0, dash), field);
    int last = range == "*" || has_step ? field.most : first;
    if (dash != std::string::npos) last = cron_number(range.substr(dash + 1), field);
    if (&field == &weekday_field && first > 0 && last == 0) last = 7;  // As in sat-sun.
    if (last < first) {
      refuse_cron(fmt::format("The range {} runs backwards.", range),
                  "Write two, as in 22-23,0-2.");
    }
    for (int value = first; value <= last; value += step) set.set(static_cast<std::size_t>(value));
  }
  return set;
}

absl::TimeZone zone_named(const std::string& name) {
  // Abseil would also take the path of a file, and "localtime".
  static const Pattern shape(R"([A-Z][\w+-]{1,30}(/[\w+-]{1,30}){0,2})", Pattern::Case::exact);
  absl::TimeZone zone;
  if (name == "utc" || (shape.matches(name) && absl::LoadTimeZone(name, &zone))) return zone;
  refuse_config("config.bad_time_zone", fmt::format("There is no time zone {}.", shown(name)),
                "Name one of the tz database, in its own letter case, as in Europe/Berlin or UTC.");
}

bool has_bit(const std::bitset<64>& set, int value) { return set[static_cast<std::size_t>(value)]; }

// The instants at which a job for this local time runs, in order. Around a change of the clocks
// there may be none or two.
std::vector<absl::Time> moments_of(const absl::TimeZone::TimeInfo& time, bool is_hourly) {
  using Info = absl::TimeZone::TimeInfo;
  if (time.kind == Info::SKIPPED && is_hourly) return {};
  if (time.kind == Info::SKIPPED) return {time.trans};
  if (time.kind == Info::REPEATED && is_hourly) return {time.pre, time.post};
  return {time.pre};
}

}  // namespace

void require_time_zone(const std::string& name) { zone_named(name); }

Cron::Cron(std::string_view expression, std::string time_zone) : time_zone_(std::move(time_zone)) {
  const std::vector<std::string> fields = cron_fields(expression);
  if (cron_set(fields[0], second_field).count() > 1) {
    refuse_cron("The first of six fields is the second, and names several.",
                "Give one number there, or five fields. A schedule runs once a minute at most.");
  }
  second_ = cron_number(fields[0], second_field);
  minutes_ = cron_set(fields[1], minute_field);
  hours_ = cron_set(fields[2], hour_field);
  days_ = cron_set(fields[3], day_field);
  months_ = cron_set(fields[4], month_field);
  weekdays_ = cron_set(fields[5], weekday_field);
  if (weekdays_[0]) weekdays_.set(7);
  takes_either_day_ = !fields[3].starts_with('*') && !fields[5].starts_with('*');
  require_some_day();
  require_time_zone(time_zone_);
}

bool Cron::takes_day(int month, int day, int weekday) const {
  const bool by_date = has_bit(days_, day);
  const bool by_week = has_bit(weekdays_, weekday);
  return has_bit(months_, month) && (takes_either_day_ ? by_date || by_week : by_date && by_week);
}

// Refuses an expression that can never match. Weekdays need no check, since each date falls on each
// weekday in some year.
void Cron::require_some_day() const {
  constexpr int leap_year = 2000;
  for (absl::CivilDay day(leap_year); day.year() == leap_year; ++day) {
    if (has_bit(months_, day.month()) && (takes_either_day_ || has_bit(days_, day.day()))) return;
  }
  refuse_cron("None of its months has such a day.", "Correct the day or the month.");
}

Cron::Time Cron::next_after(Time time) const {
  const absl::TimeZone zone = zone_named(time_zone_);
  const absl::Time after = absl::FromUnixSeconds(time.time_since_epoch().count());
  const bool is_hourly = hours_.count() == 24;
  absl::Time next = absl::InfiniteFuture();
  // Starts a little earlier, since local times repeat when the clocks go back.
  constexpr int largest_shift_minutes = 180;
  for (auto minute = absl::ToCivilMinute(after, zone) - largest_shift_minutes;; ++minute) {
    const int weekday = static_cast<int>(absl::GetWeekday(minute)) + 1;
    if (!takes_day(minute.month(), minute.day(), weekday)) {
      minute = absl::CivilMinute(absl::CivilDay(minute) + 1) - 1;
      continue;
    }
    if (!has_bit(hours_, minute.hour()) || !has_bit(minutes_, minute.minute())) continue;
    const auto moments = moments_of(zone.At(absl::CivilSecond(minute) + second_), is_hourly);
    for (const absl::Time moment : moments) {
      if (moment > after) next = std::min(next, moment);
    }
    if (!moments.empty() && moments.front() > after) {
      return Time(std::chrono::seconds(absl::ToUnixSeconds(next)));
    }
  }
}

}  // namespace rowtide
