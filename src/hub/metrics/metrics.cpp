#include "hub/metrics/metrics.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <fstream>

#include "engine/safety/approval.h"
#include "hub/json.h"

namespace rowtide::hub {
namespace {

struct Metric {
  std::string_view name;  // A counter's ends in "_total".
  std::string_view help;
};

// Gathers samples in any order, since those of one metric must be written together.
class Exposition {
 public:
  void add(Metric metric, const std::string& labels, auto value) {
    std::string& text = families_[metric.name];
    if (text.empty()) {
      text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", metric.name, metric.help,
                         metric.name.ends_with("_total") ? "counter" : "gauge");
    }
    text += labels.empty() ? fmt::format("{} {}\n", metric.name, value)
                           : fmt::format("{}{{{}}} {}\n", metric.name, labels.substr(1), value);
  }

  std::string text() const {
    std::string whole;
    for (const auto& [name, family] : families_) whole += family;
    return whole;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

// Returns ,name="value" with the leading comma, so that labels can be concatenated.
std::string label(std::string_view name, const std::string& value) {
  // One byte that is not UTF-8 would fail the whole scrape.
  const bool is_ascii = std::ranges::all_of(value, [](unsigned char c) { return c < 0x80; });
  const std::string valid = is_ascii ? value : Json::parse(to_line(value)).get<std::string>();
  return fmt::format(",{}=\"{}\"", name,
                     absl::StrReplaceAll(valid, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
}

std::string labels_of(const PipelineReport& report) {
  constexpr auto ours =
      std::to_array<std::string_view>({"pipeline", "table", "target", "to", "state", "column"});
  std::string labels = label("pipeline", report.name);
  for (const auto& [name, value] : report.labels) {
    labels += label(std::ranges::count(ours, name) > 0 ? "label_" + name : name, value);
  }
  return labels;
}

void add_entity(Exposition& out, const std::string& pipeline, const EntityStatus& entity) {
  const std::string labels = pipeline + label("table", to_string(entity.table)) +
                             label("target", entity.target) + label("to", to_string(entity.to));
  constexpr std::array states{"hold", "copying", "active", "error"};
  for (std::size_t state = 0; state < states.size(); ++state) {
    out.add({"rowtide_entity_state", "1 for the state that the entity is in."},
            labels + label("state", states[state]),
            static_cast<int>(state == static_cast<std::size_t>(entity.state)));
  }
  out.add({"rowtide_entity_lag_seconds",
           "The age of the oldest commit that the target lacks. NaN if that is unknown."},
          labels,
          entity.lag ? fmt::to_string(std::chrono::duration<double>(*entity.lag).count()) : "NaN");
  out.add({"rowtide_entity_needs_attention", "1 while it is in error, held, stuck or behind."},
          labels, entity.attention == Attention::none ? 0 : 1);
  out.add({"rowtide_entity_copied_rows_total", "Rows copied."}, labels, entity.rows_copied);
  out.add({"rowtide_entity_expected_rows", "An estimate of the rows copied when the copy ends."},
          labels, entity.rows_expected);
  out.add({"rowtide_entity_changes_total", "Changes applied."}, labels, entity.changes_applied);
  out.add({"rowtide_entity_conflicts_total", "Rows that both sides of a two-way sync changed."},
          labels, entity.conflicts);
  out.add({"rowtide_entity_schema_changes_total", "Changes of the source table's definition."},
          labels, entity.schema_changes);
  out.add({"rowtide_entity_quarantined_rows", "Rows in quarantine."}, labels, entity.quarantined);
  out.add({"rowtide_entity_warnings", "Warnings that the entity has."}, labels,
          entity.warnings.size());
  out.add({"rowtide_entity_needs_approval", "1 while the entity waits for approval."}, labels,
          is_approval_problem(entity.problem) ? 1 : 0);
  for (const auto& [column, count] : entity.adjusted) {
    out.add({"rowtide_entity_adjusted_values_total", "Values changed by if_unfit."},
            labels + label("column", column), count);
  }
}

void add_pipeline(Exposition& out, const PipelineReport& report) {
  const std::string labels = labels_of(report);
  out.add({"rowtide_pipeline_up", "0 if the pipeline cannot start or cannot read its source."},
          labels, report.problem ? 0 : 1);
  out.add({"rowtide_journal_bytes", "The journal's size."}, labels, report.journal_bytes);
  out.add({"rowtide_journal_limit_bytes", "The journal's max_size."}, labels, report.journal_limit);
  if (report.slot_bytes) {
    out.add({"rowtide_slot_bytes", "The log that the source keeps for the pipeline."}, labels,
            *report.slot_bytes);
  }
  for (const EntityStatus& entity : report.entities) add_entity(out, labels, entity);
}

void add_process(Exposition& out) {
  out.add({"rowtide_build_info", "Always 1."}, label("version", ROWTIDE_VERSION), 1);
  out.add({"process_cpu_seconds_total", "User and system CPU time."}, "",
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  long mapped_pages = 0;
  long resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  out.add({"process_resident_memory_bytes", "Resident memory."}, "",
          resident_pages * sysconf(_SC_PAGESIZE));
}

}  // namespace

std::string metrics_of(std::span<const PipelineReport> reports) {
  Exposition out;
  add_process(out);
  for (const PipelineReport& report : reports) add_pipeline(out, report);
  return out.text();
}

}  // namespace rowtide::hub
