#include "api/routes/views.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "engine/safety/approval.h"
#include "hub/pipelines/tree.h"

namespace rowtide::api {
namespace {

using State = EntityStatus::State;

Schema state_schema() { return schema::choice({"hold", "copying", "active", "error"}); }

Schema attention_schema() {
  return schema::choice({attention_names.rbegin(), attention_names.rend() - 1});
}

Json attention_view(Attention attention) {
  return attention == Attention::none ? Json() : Json(to_string(attention));
}

Json tally_attention(const Metrics& metrics) {
  std::map<std::pair<Attention, State>, std::size_t> counts;
  for (const EntityMetrics& entity : metrics.entities) {
    if (entity.status.attention != Attention::none)
      ++counts[{entity.status.attention, entity.status.state}];
  }
  Json tallies = Json::array();
  for (const auto& [kind, count] : counts) {
    tallies.push_back({{"attention", to_string(kind.first)},
                       {"state", to_string(kind.second)},
                       {"count", count}});
  }
  return tallies;
}

// The document's URL has no user or secret, and no database either.
std::string address_in(const Element& system) {
  std::string url = supervisor::tree::text_at(system, "url");
  const std::string database = supervisor::tree::text_at(system, "database");
  if (!database.empty()) url.insert(std::min(url.find('?'), url.size()), '/' + database);
  return url;
}

double to_one_decimal(double rate) { return std::round(rate * 10) / 10; }

Json progress_view(const EntityMetrics& entity) {
  const EntityStatus& status = entity.status;
  const std::uint64_t expected = std::max(status.rows_expected, status.rows_copied);
  const auto left = static_cast<double>(expected - status.rows_copied);
  return {{"rows", count_view(status.rows_copied - entity.copy_began)},
          {"rows_expected", count_view(expected - entity.copy_began)},
          {"seconds_left",
           left > 0 && entity.per_second > 0 ? Json(std::ceil(left / entity.per_second)) : Json()}};
}

std::vector<Field> summary_fields() {
  using namespace schema;
  const Schema counts = object(
      {{"hold", integer()}, {"copying", integer()}, {"active", integer()}, {"error", integer()}});
  const Schema tally =
      object({{"attention", attention_schema()}, {"state", state_schema()}, {"count", integer()}});
  return {{"name", string()},
          {"revision", integer(), "Rises with each change of its document."},
          {"source", string(), "Its URL, with no user or secret."},
          {"targets", map(string()), "Their URLs, likewise."},
          {"health", state_schema(), "The state of its worst entity."},
          {"attention", attention_schema().or_null(), "The most pressing reason to look at it."},
          {"problem", problem().or_null(), "Why it cannot start, or changes are not arriving."},
          {"counts", counts, "Of its entities, by state."},
          {"needs_approval", integer(), "How many of them wait for approval, in any state."},
          {"needs_attention", array(tally), "How many of them need a look, and why."},
          {"per_second", number(), "Rows copied and changes applied."},
          {"lag_ms", number().or_null(), "Of the entity that is furthest behind. Null if unknown."},
          {"journal_bytes", count()},
          {"journal_limit", count()},
          {"slot_bytes", count().or_null(), "The log that the source keeps for it, if known."},
          {"position", string().or_null(), "How far the source's log is in the journal."}};
}

}  // namespace

Json count_view(std::optional<std::uint64_t> count) {
  return count ? Json(std::to_string(*count)) : Json();
}

Json lag_view(Lag lag) { return lag ? Json(lag->count()) : Json(); }

void write_counts_as_text(Json& value) {
  if (value.is_number_unsigned()) value = count_view(value.get<std::uint64_t>());
  if (!value.is_structured()) return;
  for (Json& inner : value) write_counts_as_text(inner);
}

Schema entity_schema() {
  using namespace schema;
  const Schema progress = object({{"rows", count()},
                                  {"rows_expected", count(), "An estimate."},
                                  {"seconds_left", number().or_null()}});
  return object({{"table", string()},
                 {"target", string()},
                 {"to", string()},
                 {"state", state_schema()},
                 {"reason", string().or_null(),
                  "Of a hold: new, paused, copied, starting, schema change, approval or dropped."},
                 {"attention", attention_schema().or_null(), "Why it needs a look, if it does."},
                 {"rows_copied", count(), "Since the hub started."},
                 {"changes_applied", count(), "Since the hub started."},
                 {"conflicts", count(), "Of a two-way sync, since the hub started."},
                 {"quarantined", count()},
                 {"adjusted", map(count()), "Uses of `if_unfit`, by target column."},
                 {"resync_reason", string().or_null()},
                 {"in_step", boolean().or_null(),
                  "Whether it shows the same moment as its group. Null if it is in none."},
                 {"problem", problem().or_null()},
                 {"warnings", array(problem())},
                 {"copy", progress.or_null(), "While it is copying."},
                 {"per_second", number()},
                 {"lag_ms", number().or_null(),
                  "The age of the oldest commit that the target lacks. Null if unknown."},
                 {"checkpoint", count().or_null(), "Its place in the journal."},
                 {"backlog", count(), "The journal's entries that it has yet to apply."},
                 {"changes_to_apply", count().or_null(),
                  "In those entries. Null while it owes a copy, and until they are counted."},
                 {"schema_change", string().or_null(),
                  "The last that it followed since the hub started."}})
      .named("Entity");
}

// Formats the text directly, because a tree of JSON for a thousand entities would take most of the
// status call's time.
std::string entity_text(const EntityMetrics& entity) {
  const EntityStatus& status = entity.status;
  const auto text = [](const auto& value) { return hub::to_line(Json(value)); };
  const auto text_if = [&](bool is_there, const auto& value) {
    return is_there ? text(value) : "null";
  };
  Json adjusted = status.adjusted;
  write_counts_as_text(adjusted);
  return fmt::format(
      R"({{"table":{},"target":{},"to":{},"state":"{}","reason":{},"rows_copied":"{}",)"
      R"("changes_applied":"{}","conflicts":"{}",)"
      R"("quarantined":"{}","adjusted":{},"resync_reason":{},"in_step":{},"problem":{},)"
      R"("warnings":{},"copy":{},"per_second":{},"lag_ms":{},"checkpoint":{},"backlog":"{}",)"
      R"("attention":{},"changes_to_apply":{},"schema_change":{}}})",
      text(to_string(status.table)), text(status.target), text(to_string(status.to)),
      to_string(status.state), text_if(status.state == State::hold, to_string(status.reason)),
      status.rows_copied, status.changes_applied, status.conflicts, status.quarantined,
      adjusted.empty() ? "{}" : text(adjusted),
      text_if(!status.resync_reason.empty(), status.resync_reason),
      text_if(status.is_in_step.has_value(), status.is_in_step.value_or(false)),
      status.problem ? text(*status.problem) : "null",
      status.warnings.empty() ? "[]" : text(status.warnings),
      status.state == State::copying ? text(progress_view(entity)) : "null",
      to_one_decimal(entity.per_second), text(lag_view(status.lag)),
      status.checkpoint ? fmt::format(R"("{}")", *status.checkpoint) : "null", status.backlog,
      text(attention_view(status.attention)), text(count_view(status.changes_to_apply)),
      text_if(!status.schema_change.empty(), status.schema_change));
}

Schema summary_schema() { return schema::object(summary_fields()).named("PipelineSummary"); }

Json metrics_view(const Metrics& metrics) {
  Json counts = Json::object();
  for (const State state : {State::hold, State::copying, State::active, State::error}) {
    counts[std::string(to_string(state))] = std::ranges::count_if(
        metrics.entities, [&](const auto& entity) { return entity.status.state == state; });
  }
  const auto waits = [](const auto& entity) { return is_approval_problem(entity.status.problem); };
  const PipelineStatus& whole = metrics.whole;
  return {{"health", to_string(metrics.health())},
          {"attention", attention_view(metrics.attention())},
          {"problem", whole.problem ? Json(*whole.problem) : Json()},
          {"counts", counts},
          {"needs_approval", std::ranges::count_if(metrics.entities, waits)},
          {"needs_attention", tally_attention(metrics)},
          {"per_second", to_one_decimal(metrics.per_second())},
          {"lag_ms", lag_view(metrics.lag())},
          {"journal_bytes", count_view(whole.journal_bytes)},
          {"journal_limit", count_view(whole.journal_limit)},
          {"slot_bytes", count_view(whole.slot_bytes)},
          {"position", whole.position ? Json(whole.position->encoded) : Json()}};
}

Json summary_view(const ManagedPipeline& pipeline, const Metrics& metrics) {
  const auto spec = pipeline.stored.spec();
  const Element& document = spec->definition.document;
  Json targets = Json::object();
  for (const Element& target : supervisor::tree::find(document, "targets")->children)
    targets[target.key] = address_in(target);
  Json summary{{"name", spec->name},
               {"revision", spec->revision},
               {"source", address_in(*supervisor::tree::find(document, "source"))},
               {"targets", targets}};
  summary.update(metrics_view(metrics));
  return summary;
}

Schema status_schema() {
  std::vector<Field> fields = summary_fields();
  fields.push_back({"entities", schema::array(entity_schema())});
  return schema::object(std::move(fields)).named("PipelineStatus");
}

Reply status_reply(ManagedPipeline& pipeline) {
  const Metrics metrics = pipeline.view.metrics();
  std::string summary = hub::to_line(summary_view(pipeline, metrics));
  summary.pop_back();  // Its closing brace.
  std::vector<std::string> entities;
  for (const auto& entity : metrics.entities) entities.push_back(entity_text(entity));
  return Reply::text(fmt::format("{},\"entities\":[{}]}}\n", summary, absl::StrJoin(entities, ",")))
      .with_header("Content-Type", "application/json");
}

}  // namespace rowtide::api
