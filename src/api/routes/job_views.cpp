#include "api/routes/job_views.h"

#include <memory>

#include "api/routes/views.h"

namespace rowtide::api {

Schema job_schema() {
  using namespace schema;
  const auto& states = supervisor::Job::state_names;
  const Schema difference = object({{"kind", choice({"missing", "extra", "different"})},
                                    {"key", string()},
                                    {"columns", array(string())},
                                    {"is_repaired", boolean()}});
  Schema outcome = object(
      {{"table", string()},
       {"target", string()},
       {"to", string()},
       {"problem", problem().or_null()},
       optional("rows", count(), "That were compared."),
       optional("missing", count()),
       optional("extra", count()),
       optional("different", count()),
       optional("repaired", count(), "That were read back equal."),
       optional("unrepaired", problem().or_null(), "Why a repair left differences."),
       optional("outdated", boolean(), "The entity has since been copied, changed or repaired."),
       optional("samples", array(difference)),
       optional("rows_copied", count()),
       optional("quarantined", count())});
  outcome.items = std::make_shared<Schema>(any());
  const Schema result = object({{"ok", boolean(), "False if a problem or a difference remains."},
                                optional("entities", array(outcome.named("JobOutcome")))});
  return object({{"id", string()},
                 {"kind", choice({"verify", "repair", "retry", "discard", "resync", "copy",
                                  "approve", "keep", "wait"})},
                 {"state", choice({states.begin(), states.end()})},
                 {"ok", boolean().or_null(), "As in its result, if it has one."},
                 {"schedule", string().or_null(), "That started it."},
                 {"entities", integer(), "How many it works on."},
                 {"outdated", integer(), "Of how many its result no longer holds."},
                 {"started", time()},
                 {"finished", time().or_null()},
                 {"problems", array(problem()), "Why it failed."},
                 optional("result", result.or_null(),
                          "Once it has come to its end. Lists leave it out.")})
      .named("Job");
}

Json job_summary_view(const supervisor::Job& job) {
  return {{"id", job.id},
          {"kind", job.kind},
          {"state", supervisor::Job::state_names.at(static_cast<std::size_t>(job.state))},
          {"ok", job.is_ok ? Json(*job.is_ok) : Json()},
          {"schedule", job.schedule.empty() ? Json() : Json(job.schedule)},
          {"entities", job.entities.size()},
          {"outdated", job.outdated.size()},
          {"started", hub::to_text(job.started)},
          {"finished", job.finished ? Json(hub::to_text(*job.finished)) : Json()},
          {"problems", job.problems}};
}

Json job_view(const supervisor::Job& job) {
  Json view = job_summary_view(job);
  write_counts_as_text(view["result"] = job.result ? *job.result : Json());
  if (!job.result || !job.result->contains("entities")) return view;
  const auto outdated = supervisor::names_of(job.outdated);
  Json& outcomes = view["result"]["entities"];
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const Json& original = job.result->at("entities").at(index);
    // A lag is no count, though a result that was stored cannot tell the two apart.
    if (original.contains("lag_ms")) outcomes[index]["lag_ms"] = original.at("lag_ms");
    if (outdated.contains(supervisor::name_in(original))) outcomes[index]["outdated"] = true;
  }
  return view;
}

}  // namespace rowtide::api
