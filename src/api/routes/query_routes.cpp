#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "api/routes/chapter.h"
#include "api/routes/csv.h"
#include "api/routes/running_queries.h"
#include "base/random_id.h"
#include "hub/auth/audit_log.h"

namespace rowtide::api {
namespace {

constexpr std::int64_t longest_query = 20'000;  // In characters.
constexpr std::int64_t most_query_rows = 100'000;
constexpr std::int64_t most_query_seconds = 300;
constexpr std::size_t most_query_bytes = 8 * mebibyte;
constexpr std::size_t most_samples = 1000;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json cut_view(const QueryResult& result) {
  if (result.cut() == QueryResult::Cut::none) return nullptr;
  return result.cut() == QueryResult::Cut::rows ? "rows" : "bytes";
}

Query query_in(const Json& body) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = body.at("text");
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return {.text = std::move(text),
          .most_rows = body.value("max_rows", std::size_t{1000}),
          .most_bytes = most_query_bytes,
          .time_limit = std::chrono::seconds(body.value("timeout_seconds", 30))};
}

// The source, if `target` is empty.
SourceConfig end_named(const PipelineConfig& config, const std::string& target) {
  if (target.empty()) return config.source;
  const auto found = std::ranges::find(config.targets, target, &TargetConfig::name);
  if (found == config.targets.end()) throw hub::not_found("target", target);
  return {found->connector, found->endpoint};
}

// Runs and audits the query studio's queries.
class Studio {
 public:
  explicit Studio(hub::HubStore& store) : store_(store) {}

  RunningQueries& running() { return running_; }

  // `action` is the route's id.
  QueryResult run(ManagedPipeline& pipeline, const Call& call, const std::string& action) {
    const std::string target = call.body.value("target", "");
    const supervisor::Loaded loaded = pipeline.stored.connections();
    const SourceConfig end = end_named(loaded.config, target);
    if (end.connector->queries == nullptr) {
      throw Error({.code = "query.unsupported",
                   .summary = fmt::format("{} has no query language.", end.connector->title),
                   .fix = "Query another of the pipeline's connections."});
    }
    const Query query = query_in(call.body);
    const auto work = [&](Stop stop) {
      audit(call, action,
            pipeline.stored.name() + (target.empty() ? "/source" : "/targets/" + target),
            query.text);
      return end.connector->queries->run(end.endpoint, query, stop);
    };
    return running_.run({.pipeline = pipeline.stored.name(),
                         .id = call.body.value("id", random_id()),
                         .target = target,
                         .user = call.caller.user,
                         .text = query.text},
                        query.time_limit, work, call.stop);
  }

 private:
  // A query is audited before it runs, so that a failed or refused query shows too. A long query
  // takes several entries, because cutting it short would let its end hide behind a comment.
  void audit(const Call& call, const std::string& action, const std::string& subject,
             std::string_view text) {
    for (int part = 1; !text.empty(); ++part) {
      std::size_t size = std::min(text.size(), hub::longest_audit_text);
      while (size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // Within a character.
      hub::record_audit(store_, {call.caller, call.request.peer, action,
                                 part == 1 ? subject : fmt::format("{} (part {})", subject, part),
                                 std::string(text.substr(0, size))});
      text.remove_prefix(size);
    }
  }

  hub::HubStore& store_;
  RunningQueries running_;
};

Json result_view(const QueryResult& result, std::chrono::steady_clock::duration taken) {
  Json view = {{"columns", Json::array()},
               {"truncated", cut_view(result)},
               {"milliseconds", taken / std::chrono::milliseconds(1)},
               {"rows", Json::array()}};
  for (const QueryResult::Column& column : result.columns()) {
    view["columns"].push_back({{"name", column.name}, {"numeric", column.is_number}});
  }
  Json& rows = view["rows"];
  for (const Row row : result.rows()) {
    Json& cells = rows.emplace_back(Json::array());
    for (const Cell cell : row) cells.push_back(cell.is_null() ? Json() : Json(cell.value()));
  }
  return view;
}

Reply csv_reply(const QueryResult& result, Formulas formulas) {
  Csv csv = to_csv(result, formulas);
  Reply reply = Reply::text(std::move(csv.text));
  auto& headers = reply.response.headers;
  if (const Json cut = cut_view(result); !cut.is_null()) {
    headers.emplace_back("Rowtide-Truncated", cut.get<std::string>());
  }
  if (csv.guarded_cells > 0) {
    headers.emplace_back("Rowtide-Guarded-Cells", std::to_string(csv.guarded_cells));
  }
  return reply;
}

Json connection_view(const Connector& connector, const std::string& target,
                     const Metrics& metrics) {
  const QueryLanguage* const language = connector.queries;
  std::set<TableName> tables;
  for (const EntityMetrics& entity : metrics.entities) {
    if (language == nullptr || tables.size() == most_samples) break;
    if (target.empty()) tables.insert(entity.status.table);
    if (entity.status.target == target) tables.insert(entity.status.to);
  }
  Json samples = Json::array();
  for (const TableName& table : tables) {
    samples.push_back({{"table", to_string(table)}, {"text", language->sample(table)}});
  }
  return {{"target", text_or_null(target)},
          {"connector", connector.name},
          {"title", connector.title},
          {"language", language == nullptr ? Json() : Json(language->name)},
          {"samples", samples}};
}

Reply list_query_connections(ManagedPipeline& pipeline, Call& /*call*/) {
  const supervisor::Loaded loaded = pipeline.stored.connections();
  const Metrics metrics = pipeline.view.metrics();
  Json connections = Json::array({connection_view(*loaded.config.source.connector, "", metrics)});
  for (const TargetConfig& target : loaded.config.targets) {
    connections.push_back(connection_view(*target.connector, target.name, metrics));
  }
  return Reply::json({{"connections", connections}});
}

// Completes a route that is sent a query. Studio audits the call, so the gateway does not.
Route taking_a_query(Route route) {
  using namespace schema;
  route.method = "POST";
  route.role = Role::editor;
  route.audited = false;
  route.request =
      object(
          {{"text", string(1, longest_query), "One statement that only reads."},
           optional("target", string(1), "The target to ask. The default is the source."),
           optional("max_rows", integer(1, most_query_rows), "The default is 1,000."),
           optional("timeout_seconds", integer(1, most_query_seconds), "The default is 30."),
           optional("id", matching("^[A-Za-z0-9_-]{1,64}$", "have 1 to 64 letters, digits, - or _"),
                    "A name to cancel it by.")})
          .named("Query");
  return route;
}

void add_running_routes(const Chapter& chapter, const std::shared_ptr<Studio>& studio) {
  using namespace schema;
  const Schema result =
      object({{"columns", array(object({{"name", string()}, {"numeric", boolean()}}))},
              {"truncated", choice({"rows", "bytes"}).or_null(), "The limit that left rows out."},
              {"milliseconds", integer()},
              {"rows", array(array(string().or_null())), "Every value is text, or null."}});
  chapter.add_for_pipeline(
      taking_a_query({.id = "run_query",
                      .path = "/queries",
                      .summary = "Run a read-only query on the source or a target",
                      .reply = result.named("QueryResult")}),
      [studio](ManagedPipeline& pipeline, Call& call) {
        const auto start = std::chrono::steady_clock::now();
        const QueryResult rows = studio->run(pipeline, call, "run_query");
        return Reply::json(result_view(rows, std::chrono::steady_clock::now() - start));
      });
  chapter.add_for_pipeline(
      taking_a_query(
          {.id = "export_query",
           .path = "/queries/csv",
           .summary = "The same as CSV. The header Rowtide-Truncated tells of a limit, and "
                      "Rowtide-Guarded-Cells of cells that got a ' in front",
           .query = {optional("exact", boolean(),
                              "Changes no cell, so a spreadsheet may run some as formulas.")},
           .reply_type = "text/csv"}),
      [studio](ManagedPipeline& pipeline, Call& call) {
        return csv_reply(studio->run(pipeline, call, "export_query"),
                         call.query.value("exact", false) ? Formulas::kept : Formulas::guarded);
      });
}

void add_cancelling_routes(const Chapter& chapter, const std::shared_ptr<Studio>& studio) {
  using namespace schema;
  const Schema running = object({{"id", string()},
                                 {"target", string().or_null(), "Null for the source."},
                                 {"user", string()},
                                 {"text", string()},
                                 {"started", time()}});
  chapter.add_for_pipeline(
      {.id = "list_queries",
       .method = "GET",
       .path = "/queries",
       .summary = "The queries that are running",
       .role = Role::editor,
       .reply = object({{"queries", array(running.named("RunningQuery"))}})},
      [studio](ManagedPipeline& pipeline, Call&) {
        Json queries = Json::array();
        for (const RunningQueries::Entry& entry : studio->running().of(pipeline.stored.name())) {
          queries.push_back({{"id", entry.id},
                             {"target", text_or_null(entry.target)},
                             {"user", entry.user},
                             {"text", entry.text},
                             {"started", hub::to_text(entry.started)}});
        }
        return Reply::json({{"queries", queries}});
      });
  chapter.add_for_pipeline({.id = "cancel_query",
                            .method = "POST",
                            .path = "/queries/{query}/cancel",
                            .summary = "End a query, on its server too",
                            .role = Role::editor,
                            .statuses = {204}},
                           [studio](ManagedPipeline& pipeline, Call& call) {
                             studio->running().cancel(pipeline.stored.name(), call.path.at("query"),
                                                      call.stop);
                             return Reply::none();
                           });
}

}  // namespace

void add_query_routes(const Chapter& chapter, hub::HubStore& store) {
  using namespace schema;
  const Schema connection =
      object({{"target", string().or_null(), "Null for the source."},
              {"connector", string()},
              {"title", string()},
              {"language", string().or_null(), "Null if it takes no queries."},
              {"samples", array(object({{"table", string()}, {"text", string()}})),
               "A query for each of the pipeline's first 1,000 tables there."}});
  chapter.add_for_pipeline(
      {.id = "list_query_connections",
       .method = "GET",
       .path = "/queries/connections",
       .summary = "What can be queried, and in which language",
       .role = Role::editor,
       .reply = object({{"connections", array(connection.named("QueryConnection"))}})},
      list_query_connections);
  const auto studio = std::make_shared<Studio>(store);
  add_running_routes(chapter, studio);
  add_cancelling_routes(chapter, studio);
}

}  // namespace rowtide::api
