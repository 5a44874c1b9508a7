
#include <fmt/core.h>

#include <algorithm>

#include "config/cron.h"
#include "config/reading.h"
#include "config/specs.h"

namespace rowtide {
namespace {

constexpr std::size_t most_schedules = 32;
constexpr auto schedule_example = R"(schedules: {nightly: {run: verify, cron: "0 3 * * *"}})";

void require_schedule_target(const std::string& name, const std::vector<TargetConfig>& targets) {
  std::vector<std::string> names(targets.size());
  std::ranges::transform(targets, names.begin(), &TargetConfig::name);
  if (names.empty() || std::ranges::count(names, name) > 0) return;
  refuse_config("config.unknown_target", fmt::format("There is no target {}.", shown(name)),
                suggest(name, names));
}

ScheduleConfig read_schedule(const Element& entry, const std::vector<TargetConfig>& targets,
                             FieldReader& reader) {
  Report& report = reader.report();
  std::vector<std::string> known;
  add_names(known, schedule_settings());
  const Fields fields = reader.fields(entry, known);
  for (const std::string_view key : {"run", "cron"}) {
    if (find_field(fields, key) != nullptr) continue;
    report.add(entry.line, "config.missing_key",
               fmt::format("The schedule {} has no `{}`.", shown(entry.key), key),
               fmt::format("Write it like this: {}", schedule_example));
  }
  Settings settings(schedule_settings());
  if (!reader.apply(fields, schedule_settings(), settings)) return {};

  ScheduleConfig schedule{.name = entry.key,
                          .run = chosen<ScheduleConfig::Run>(settings, schedule_settings(), "run"),
                          .cron = settings.text("cron"),
                          .time_zone = settings.text("time_zone"),
                          .target = settings.text("target"),
                          .existing = chosen<Existing>(settings, schedule_settings(), "existing"),
                          .is_paused = settings.flag("paused")};
  const auto check = [&](std::string_view key, const auto& step) {
    if (const Element* node = find_field(fields, key)) report.attempt(node->line, step);
  };
  check("cron", [&] { return Cron(schedule.cron, "UTC"); });
  check("time_zone", [&] { require_time_zone(schedule.time_zone); });
  check("target", [&] { require_schedule_target(schedule.target, targets); });
  check("tables", [&] {
    for (const std::string& table : settings.list("tables")) {
      schedule.tables.push_back(parse_table_name(table));
    }
    if (!schedule.tables.empty()) return;
    refuse_config("config.bad_value", "`tables` names no table.", "For all of them, remove it.");
  });
  check("existing", [&] {
    if (schedule.existing == Existing::merge || schedule.run != ScheduleConfig::Run::verify) return;
    refuse_config("config.bad_value", "`existing` goes with `run: copy`.", "Remove it.");
  });
  return schedule;
}

}  // namespace

std::vector<ScheduleConfig> read_schedules(const Element& section,
                                           const std::vector<TargetConfig>& targets,
                                           FieldReader& reader) {
  std::vector<ScheduleConfig> schedules;
  if (section.shape == Element::Shape::null ||
      !reader.expect(section, Element::Shape::map, "`schedules`", schedule_example)) {
    return schedules;
  }
  if (section.children.size() > most_schedules) {
    reader.report().add(section.line, "config.too_large",
                        fmt::format("The pipeline has more than {} schedules.", most_schedules),
                        "Let one of them take several tables.");
    return schedules;
  }
  for (const Element& entry : section.children) {
    check_name(entry.key, "The schedule's name", entry.line, reader.report());
    if (reader.expect(entry, Element::Shape::map, "A schedule", schedule_example)) {
      schedules.push_back(read_schedule(entry, targets, reader));
    }
  }
  return schedules;
}

}  // namespace rowtide
