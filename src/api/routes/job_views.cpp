#include "api/routes/job_views.h"

#include <memory>

#include "api/routes/views.h"

namespace rowtide::api {

Schema job_schema() {
  using namespace schema;
  const Schema difference = object({{"kind", choice({"missing", "extra", "different"})},
                                    {"key", string()},
                                    {"columns", array(string())}});
  Schema outcome = object({{"table", string()},
                           {"target", string()},
                           {"to", string()},
                           {"problem", problem().or_null()},
                           optional("rows", count(), "That were compared."),
                           optional("missing", count()),
                           optional("extra", count()),
                           optional("different", count()),
                           optional("repaired", count()),
                           optional("samples", array(difference)),
                           optional("rows_copied", count()),
                           optional("quarantined", count())});
  outcome.items = std::make_shared<Schema>(any());
  const Schema result = object({{"ok", boolean(), "False if a problem or a difference remains."},
                                optional("entities", array(outcome.named("JobOutcome")))});
  return object({{"id", string()},
                 {"kind", choice({"verify", "repair", "retry", "discard", "resync", "copy",
                                  "approve", "keep", "wait"})},
                 {"state", choice({"running", "done", "failed", "cancelled"})},
                 {"entities", integer(), "How many it works on."},
                 {"started", time()},
                 {"finished", time().or_null()},
                 {"problems", array(problem()), "Why it failed."},
                 optional("result", result.or_null(), "Once it is done. Lists leave it out.")})
      .named("Job");
}

Json job_summary_view(const supervisor::Job& job) {
  return {{"id", job.id},
          {"kind", job.kind},
          {"state", supervisor::Job::state_names.at(static_cast<std::size_t>(job.state))},
          {"entities", job.entities.size()},
          {"started", hub::to_text(job.started)},
          {"finished", job.finished ? Json(hub::to_text(*job.finished)) : Json()},
          {"problems", job.problems}};
}

Json job_view(const supervisor::Job& job) {
  Json view = job_summary_view(job);
  write_counts_as_text(view["result"] = job.result ? *job.result : Json());
  return view;
}

}  // namespace rowtide::api
