#include <algorithm>

#include "api/routes/event_feed.h"
#include "api/routes/views.h"

namespace rowtide::api {
namespace {

Reply list_pipelines(Supervisor& all, Call& /*call*/) {
  Json pipelines = Json::array();
  for (const auto& one : all.all()) pipelines.push_back(summary_view(*one, one->view.metrics()));
  return Reply::json({{"pipelines", pipelines}});
}

Reply get_history(ManagedPipeline& pipeline, Call& call) {
  const supervisor::HistorySpan& span = *std::ranges::find(
      supervisor::history_spans, call.query.value("span", "hour"), &supervisor::HistorySpan::name);
  Json samples = Json::array();
  for (const supervisor::HistorySample& sample :
       pipeline.host.history().samples(span, hub::now())) {
    samples.push_back({{"time", hub::to_text(sample.time)},
                       {"per_second", sample.per_second},
                       {"lag_ms", lag_view(sample.lag)},
                       {"journal_bytes", count_view(sample.journal_bytes)},
                       {"slot_bytes", count_view(sample.slot_bytes)}});
  }
  return Reply::json({{"interval_seconds", span.interval.count()}, {"samples", samples}});
}

}  // namespace

void add_status_routes(const Chapter& chapter, EventFeed& feed) {
  using namespace schema;
  chapter.add({.id = "list_pipelines",
               .method = "GET",
               .path = "/pipelines",
               .summary = "Every pipeline, with its health",
               .role = Role::viewer,
               .reply = object({{"pipelines", array(summary_schema())}})},
              list_pipelines);
  chapter.add_for_pipeline({.id = "get_status",
                            .method = "GET",
                            .path = "/status",
                            .summary = "How a pipeline and each of its entities stand",
                            .role = Role::viewer,
                            .reply = status_schema()},
                           [](ManagedPipeline& pipeline, Call&) { return status_reply(pipeline); });
  const Schema sample =
      object({{"time", time()},
              {"per_second", number(), "The mean. The rest are the interval's peaks."},
              {"lag_ms", number().or_null(), "Null if it was unknown."},
              {"journal_bytes", count()},
              {"slot_bytes", count().or_null()}});
  chapter.add_for_pipeline(
      {.id = "get_history",
       .method = "GET",
       .path = "/history",
       .summary = "Rate and lag over time, with no sample while no hub ran it",
       .role = Role::viewer,
       .query = {optional("span", choice({"hour", "day", "week"}), "The default is the first.")},
       .reply = object({{"interval_seconds", integer(), "5 s, 5 or 30 minutes."},
                        {"samples", array(sample.named("Sample"))}})},
      get_history);
  chapter.add(
      {.id = "watch_events",
       .method = "GET",
       .path = "/events",
       .summary = "Server-sent events: `pipelines`, `notification`, `entities` and `job`",
       .role = Role::viewer,
       .query = {optional("pipeline", string(1), "The one whose entities and jobs to send.")},
       .reply_type = "text/event-stream"},
      [&feed](Supervisor& all, Call& call) {
        const std::string pipeline = call.query.value("pipeline", "");
        if (!pipeline.empty()) all.at(pipeline);
        return Reply::events(feed.subscribe(pipeline));
      });
}

}  // namespace rowtide::api
