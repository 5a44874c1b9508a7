#include "sdk/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "base/problem.h"

namespace rowtide {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

// Each list is in rising order. Of two names for one factor, messages use the last.
constexpr auto no_units = std::to_array<Unit>({{"", 1}});
constexpr auto size_units = std::to_array<Unit>({{"", 1},
                                                 {"B", 1},
                                                 {"KiB", 1L << 10},
                                                 {"kB", 1L << 10},
                                                 {"MiB", 1L << 20},
                                                 {"MB", 1L << 20},
                                                 {"GiB", 1L << 30},
                                                 {"GB", 1L << 30},
                                                 {"TiB", 1L << 40},
                                                 {"TB", 1L << 40}});
constexpr auto duration_units = std::to_array<Unit>(
    {{"ms", 1}, {"", 1000}, {"s", 1000}, {"min", 60'000}, {"m", 60'000}, {"h", 3'600'000}});

std::span<const Unit> units_of(SettingSpec::Type type) {
  if (type == SettingSpec::Type::size) return size_units;
  if (type == SettingSpec::Type::duration) return duration_units;
  return no_units;
}

std::string lowered_word(std::string_view typed) {
  std::string word(typed);
  absl::StripAsciiWhitespace(&word);
  absl::AsciiStrToLower(&word);
  return word;
}

std::optional<std::int64_t> parse_quantity(std::string_view typed, std::span<const Unit> units) {
  const std::string word = lowered_word(typed);
  const char* const last = word.data() + word.size();
  long double number = 0;  // Holds every int64 exactly.
  const auto [rest, error] = std::from_chars(word.data(), last, number, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;

  const std::string suffix = lowered_word({rest, last});
  const auto unit = std::ranges::find(units, suffix, [](Unit u) { return lowered_word(u.name); });
  if (unit == units.end()) return std::nullopt;
  // A point needs a unit that can be divided: 1.5GB is clear, but 10.000 may mean ten thousand.
  if (word.contains('.') && (unit->factor == 1 || suffix.empty())) return std::nullopt;

  const long double value = std::round(number * static_cast<long double>(unit->factor));
  if (!std::isfinite(value) || std::abs(value) >= 0x1p63L) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::optional<bool> parse_flag(std::string_view typed) {
  const std::string word = lowered_word(typed);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string quantity_text(std::int64_t value, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit unit : units) {
    if (value != 0 && value % unit.factor == 0) best = unit;
  }
  return fmt::format("{}{}", value / best.factor, best.name);
}

std::string range_text(const SettingSpec& spec) {
  const std::string least = quantity_text(spec.min, units_of(spec.type));
  if (spec.max == std::numeric_limits<std::int64_t>::max()) return "of at least " + least;
  return fmt::format("from {} to {}", least, quantity_text(spec.max, units_of(spec.type)));
}

std::string expectation(const SettingSpec& spec) {
  using enum SettingSpec::Type;
  switch (spec.type) {
    case choice:
      return "one of: " + absl::StrJoin(spec.choices, ", ",
                                        [](std::string* out, auto word) { out->append(word); });
    case boolean:
      return "true or false";
    case integer:
      return "a whole number " + range_text(spec);
    case size:
      return "a size " + range_text(spec) + ", in B, kB, MB, GB or TB";
    case duration:
      return "a duration " + range_text(spec) + ", in ms, s, m or h";
    case text_list:
      return "a list";
    case text:
    case path:
      break;
  }
  return "one piece of text";
}

// Never quotes the value, because a typing mistake can put a password into any setting.
[[noreturn]] void refuse_value(const SettingSpec& spec) {
  throw Error({.code = "config.bad_value",
               .summary = fmt::format("The value of `{}` is not valid.", spec.name),
               .fix = fmt::format("Write {}.", expectation(spec))});
}

template <typename T>
T value_or_empty(const auto& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? T{} : std::get<T>(found->second);
}

}  // namespace

std::string label_of(const SettingSpec& spec) {
  if (!spec.label.empty()) return std::string(spec.label);
  std::string words = absl::StrReplaceAll(std::string(spec.name), {{"_", " "}, {".", ": "}});
  words.front() = absl::ascii_toupper(static_cast<unsigned char>(words.front()));
  return words;
}

Settings::Settings(std::span<const SettingSpec> specs) {
  for (const SettingSpec& spec : specs) {
    if (!spec.default_value.empty()) set(spec, spec.default_value);
  }
}

void Settings::set(const SettingSpec& spec, std::string_view typed) {
  Value value;
  switch (spec.type) {
    case SettingSpec::Type::text:
    case SettingSpec::Type::path:
      value = std::string(typed);
      break;
    case SettingSpec::Type::choice: {
      const auto choice = std::ranges::find(spec.choices, lowered_word(typed), lowered_word);
      if (choice == spec.choices.end()) refuse_value(spec);
      value = std::string(*choice);
      break;
    }
    case SettingSpec::Type::boolean: {
      const std::optional<bool> flag = parse_flag(typed);
      if (!flag) refuse_value(spec);
      value = *flag;
      break;
    }
    case SettingSpec::Type::integer:
    case SettingSpec::Type::size:
    case SettingSpec::Type::duration: {
      const std::optional<std::int64_t> number = parse_quantity(typed, units_of(spec.type));
      if (!number || *number < spec.min || *number > spec.max) refuse_value(spec);
      value = *number;
      break;
    }
    case SettingSpec::Type::text_list: {
      std::vector<std::string> items =
          absl::StrSplit(std::string(typed), ',', absl::SkipWhitespace());
      for (std::string& item : items) absl::StripAsciiWhitespace(&item);
      value = std::move(items);
      break;
    }
  }
  values_.insert_or_assign(std::string(spec.name), std::move(value));
}

void Settings::set_list(const SettingSpec& spec, std::vector<std::string> items) {
  if (spec.type != SettingSpec::Type::text_list) refuse_value(spec);
  values_.insert_or_assign(std::string(spec.name), std::move(items));
}

bool Settings::has(std::string_view name) const { return values_.contains(name); }

std::string Settings::text(std::string_view name) const {
  return value_or_empty<std::string>(values_, name);
}

bool Settings::flag(std::string_view name) const { return value_or_empty<bool>(values_, name); }

std::int64_t Settings::integer(std::string_view name) const {
  return value_or_empty<std::int64_t>(values_, name);
}

std::chrono::milliseconds Settings::duration(std::string_view name) const {
  return std::chrono::milliseconds(integer(name));
}

std::vector<std::string> Settings::list(std::string_view name) const {
  return value_or_empty<std::vector<std::string>>(values_, name);
}

std::string Settings::canonical(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return "";
  const Value& value = found->second;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  // Items may hold commas, so each carries its size.
  std::string joined;
  for (const std::string& item : list(name)) joined += fmt::format("{}:{},", item.size(), item);
  return joined;
}

}  // namespace rowtide
