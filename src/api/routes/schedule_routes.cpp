#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "api/routes/inputs.h"
#include "config/cron.h"
#include "hub/pipelines/scheduled_jobs.h"
#include "hub/pipelines/tree.h"

namespace rowtide::api {
namespace {

using supervisor::ScheduleStatus;

constexpr std::size_t times_shown = 5;

Json times_from(hub::Time first, const Cron& cron) {
  Json times = Json::array();
  for (hub::Time time = first; times.size() < times_shown; time = cron.next_after(time)) {
    times.push_back(hub::to_text(time));
  }
  return times;
}

std::string_view job_name(const ScheduleConfig& schedule) {
  return schedule.run == ScheduleConfig::Run::copy ? "copy" : "verify";
}

// For the audit log, and so for the pipeline's timeline.
std::string in_brief(const ScheduleConfig& schedule) {
  return fmt::format("{}: {} at {} ({}){}{}", schedule.name, job_name(schedule), schedule.cron,
                     schedule.time_zone,
                     schedule.existing == Existing::empty ? ", emptying first" : "",
                     schedule.is_paused ? ", paused" : "");
}

// `draft` is absent if the pipeline does not load, which its status says.
Json schedule_view(const ScheduleStatus& status, const std::optional<Draft>& draft) {
  const ScheduleConfig& schedule = status.config;
  const auto obstacle = draft ? supervisor::obstacle_to(schedule, *draft) : std::nullopt;
  Json settings = {
      {"run", job_name(schedule)}, {"cron", schedule.cron}, {"time_zone", schedule.time_zone}};
  for (const TableName& table : schedule.tables) {
    settings["tables"].push_back(table.name.empty() && table.schema != any_schema
                                     ? to_string(TableName{.name = table.schema}) + ".*"
                                     : supervisor::label({table}));
  }
  if (!schedule.target.empty()) settings["target"] = schedule.target;
  if (schedule.existing == Existing::empty) settings["existing"] = "empty";
  if (schedule.is_paused) settings["paused"] = true;
  return {{"name", schedule.name},
          {"settings", settings},
          {"next", status.next ? times_from(*status.next, Cron(schedule.cron, schedule.time_zone))
                               : Json::array()},
          {"last", status.last ? Json(*status.last) : Json()},
          {"problem", obstacle ? Json(*obstacle) : Json()}};
}

ScheduleStatus schedule_in_path(ManagedPipeline& pipeline, const Call& call) {
  const std::string& name = call.path.at("schedule");
  for (const ScheduleStatus& status : pipeline.host.scheduler().statuses()) {
    if (status.config.name == name) return status;
  }
  throw hub::not_found("schedule", name);
}

// A file may hold a paused schedule that cannot run. Whoever saves that very schedule is told, but
// may always pause it as it is.
void require_no_obstacle(const std::string& name, const std::vector<ScheduleConfig>& earlier,
                         Draft& draft, Stop stop) {
  const auto& schedules = draft.config().schedules;
  const auto found = std::ranges::find(schedules, name, &ScheduleConfig::name);
  if (found == schedules.end()) return;
  ScheduleConfig schedule = *found;
  if (std::exchange(schedule.is_paused, false) && std::ranges::count(earlier, schedule) > 0) return;
  if (!supervisor::obstacle_to(schedule, draft)) return;
  draft.look_for_tables(stop);
  if (const auto obstacle = supervisor::obstacle_to(schedule, draft)) throw Error(*obstacle);
}

// Takes the schedule out of the pipeline's file, and puts `settings` there unless `settings` is
// null.
void rewrite_schedule(ManagedPipeline& pipeline, const Call& call, const Json& settings) {
  namespace tree = supervisor::tree;
  const auto edit = [&](Draft& draft) {
    Element document = draft.spec().definition.document;
    if (tree::find(document, "schedules") == nullptr) tree::put(document, "schedules", tree::map());
    Element& section = *tree::find(document, "schedules");
    const std::string& name = call.path.at("schedule");
    tree::erase(section, name);
    if (!settings.is_null()) section.children.emplace_back(tree::from_json(settings)).key = name;
    std::ranges::stable_sort(section.children, {}, &Element::key);
    if (section.children.empty()) tree::erase(document, "schedules");
    const std::vector<ScheduleConfig> earlier = draft.config().schedules;
    draft.redefine({std::move(document)});
    if (!settings.is_null()) require_no_obstacle(name, earlier, draft, call.stop);
  };
  change_as_read(pipeline, call, edit, emptying_of(call.query));
}

Reply list_schedules(ManagedPipeline& pipeline, Call& /*call*/) {
  const std::uint64_t revision = pipeline.stored.spec()->revision;
  const std::vector<ScheduleStatus> statuses = pipeline.host.scheduler().statuses();
  const auto draft = statuses.empty() ? std::nullopt : pipeline.stored.draft_if_loadable();
  Json schedules = Json::array();
  for (const ScheduleStatus& status : statuses) schedules.push_back(schedule_view(status, draft));
  return Reply::json({{"revision", revision}, {"schedules", schedules}});
}

Reply put_schedule(ManagedPipeline& pipeline, Call& call) {
  rewrite_schedule(pipeline, call, call.body);
  const ScheduleStatus saved = schedule_in_path(pipeline, call);
  call.detail = in_brief(saved.config);
  return Reply::json(schedule_view(saved, pipeline.stored.draft_if_loadable()));
}

Reply delete_schedule(ManagedPipeline& pipeline, Call& call) {
  schedule_in_path(pipeline, call);
  rewrite_schedule(pipeline, call, nullptr);
  return Reply::none();
}

Reply run_schedule(ManagedPipeline& pipeline, Call& call) {
  const ScheduleConfig schedule = schedule_in_path(pipeline, call).config;
  if (schedule.existing == Existing::empty) require_right_to_empty(call);
  pipeline.host.scheduler().run_now(schedule.name, hub::now());
  return Reply::json(
      schedule_view(schedule_in_path(pipeline, call), pipeline.stored.draft_if_loadable()));
}

Reply preview_cron(Supervisor& /*all*/, Call& call) {
  const Cron cron(call.query.at("cron").get<std::string>(), call.query.value("time_zone", "UTC"));
  return Reply::json({{"next", times_from(cron.next_after(hub::now()), cron)}});
}

Schema schedule_settings_schema() {
  using namespace schema;
  return object({{"run", choice({"verify", "copy"})},
                 {"cron", string(1), "Five fields, as in `30 2 * * mon-fri`."},
                 optional("time_zone", string(1), "As Europe/Berlin. The default is UTC."),
                 optional("tables", array(string(1), 1, most_entities_named),
                          "Source tables, or `schema.*`. The default is all."),
                 optional("target", string(1), "The default is all."),
                 optional("existing", choice({"merge", "empty"}),
                          "What a copy does with the target's rows. The default is the first."),
                 optional("paused", boolean())})
      .named("ScheduleSettings");
}

Schema schedule_schema() {
  using namespace schema;
  const auto& states = supervisor::ScheduledRun::state_names;
  const Schema run =
      object({{"state", choice({states.begin(), states.end()})},
              {"started", time()},
              {"finished", time().or_null()},
              {"report", problem().or_null(), "As in its notification."},
              {"entities", array(string()), "Those at fault, as in its notification."},
              {"job", string().or_null(), "Its job's id, once it has ended."}});
  return object({{"name", string()},
                 {"settings", schedule_settings_schema(), "As in the pipeline file."},
                 {"next", array(time()), "Its next five times. None if it is paused."},
                 {"last", run.or_null(), "Its latest run."},
                 {"problem", problem().or_null(), "Why it could not run now."}})
      .named("Schedule");
}

}  // namespace

void add_schedule_routes(const Chapter& chapter) {
  using namespace schema;
  chapter.add_for_pipeline({.id = "list_schedules",
                            .method = "GET",
                            .path = "/schedules",
                            .summary = "The schedules, with their next times and latest runs",
                            .role = Role::viewer,
                            .reply = object({{"revision", integer(), "The pipeline's."},
                                             {"schedules", array(schedule_schema())}})},
                           list_schedules);
  chapter.add_for_pipeline({.id = "put_schedule",
                            .method = "PUT",
                            .path = "/schedules/{schedule}",
                            .summary = "Add a schedule to the pipeline's file, or replace one",
                            .role = Role::editor,
                            .query = {confirm_field(), revision_field()},
                            .request = schedule_settings_schema(),
                            .reply = schedule_schema()},
                           put_schedule);
  chapter.add_for_pipeline({.id = "delete_schedule",
                            .method = "DELETE",
                            .path = "/schedules/{schedule}",
                            .summary = "Remove a schedule; a run that has begun goes on",
                            .role = Role::editor,
                            .query = {revision_field()},
                            .statuses = {204}},
                           delete_schedule);
  chapter.add_for_pipeline({.id = "run_schedule",
                            .method = "POST",
                            .path = "/schedules/{schedule}/run",
                            .summary = "Run a schedule now; one that empties takes an editor",
                            .role = Role::operator_,
                            .statuses = {202},
                            .reply = schedule_schema()},
                           run_schedule);
  chapter.add({.id = "preview_cron",
               .method = "GET",
               .path = "/cron",
               .summary = "The next five times of a cron expression",
               .role = Role::viewer,
               .query = {{"cron", string(1)}, optional("time_zone", string(1))},
               .reply = object({{"next", array(time())}})},
              preview_cron);
}

}  // namespace rowtide::api
