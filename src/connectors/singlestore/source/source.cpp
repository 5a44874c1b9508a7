#include "connectors/singlestore/source/source.h"

#include <chrono>
#include <mutex>
#include <utility>

#include "connectors/singlestore/source/catalog.h"
#include "connectors/singlestore/source/checks.h"
#include "connectors/singlestore/source/observe.h"
#include "connectors/singlestore/source/snapshot.h"
#include "connectors/singlestore/source/stream.h"
#include "connectors/singlestore/source/types.h"

namespace rowtide::singlestore {
namespace {

// Rounds also keep a quiet table's offsets fresh, and find out a connection that died unheard.
constexpr std::chrono::seconds longest_round{60};

// It creates nothing on the server, whose log carries every table and waits for no reader.
class SingleStoreSource final : public Source {
 public:
  explicit SingleStoreSource(const Endpoint& endpoint) : server_(endpoint) {}

  std::vector<Check> check_connection(Stop stop) override {
    const std::string name = "connects to SingleStore";
    try {
      server_.connect(stop);
      return {Check::passed(name)};
    } catch (const Error& error) {
      return {Check::failed(name, explained(error))};
    }
  }

  DatabaseIdentity identify(Stop stop) override { return server_.identify(stop); }

  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    return check_source(server_, needs, stop);
  }

  std::vector<std::string> plan(const SourceNeeds& /*needs*/, Stop /*stop*/) override { return {}; }

  std::string default_schema() const override { return server_.endpoint().database; }

  std::vector<TableName> list_tables(Stop stop) override {
    return singlestore::list_tables(*server_.lease(stop), stop);
  }

  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override {
    return describe_tables(server_, *server_.lease(stop), tables, stop);
  }

  bool publish(std::span<const TableName> tables, Stop /*stop*/) override {
    const std::lock_guard lock(mutex_);
    published_.assign(tables.begin(), tables.end());
    return true;
  }

  // Tables have no place until the stream first reads them, which is before any entity's pin.
  LogHold attach(const LogHold& /*earlier*/, const WaitReporter& /*waiting*/, Stop stop) override {
    if (!takes_over()) return {.reached = to_position({})};
    const std::lock_guard lock(mutex_);
    Place place = imported_place(server_, *server_.lease(stop), published_, stop);
    return {.reached = to_position({{published_.front(), std::move(place)}})};
  }

  // It holds nothing. Asking shows that the server answers.
  std::optional<std::uint64_t> held_log(Stop stop) override {
    server_.lease(stop)->run("SELECT 1", stop);
    return std::nullopt;
  }

  bool takes_over() const override { return server_.settings().has("offsets"); }

  // Debezium's connector reads one table.
  std::map<std::string, std::string> offset_at(const Position& position) const override {
    const Places places = to_places(position);
    if (places.size() != 1 || places.begin()->second.offsets.empty()) return {};
    return {{"offsets", '"' + format_offsets(places.begin()->second.offsets) + '"'},
            {"snapshot_completed", "true"}};
  }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop stop) override {
    return open_change_stream(server_, rounds_, tables, from, stop);
  }

  void emit_watermark(const TableName& table, const std::string& token, Stop /*stop*/) override {
    rounds_.begin_with(table, token);
  }

  // A transaction enters the log when it commits, so an open one will come after the pin.
  void wait_for_open_transactions(const WaitReporter& /*waiting*/, Stop /*stop*/) override {}

  std::unique_ptr<Snapshot> open_snapshot(Consistency /*consistency*/, Stop stop) override {
    return make_snapshot(server_, stop);
  }

  void lookup(const Selection& selection, const Rows& keys,
              std::span<const std::uint64_t> /*transactions*/, BatchLimit limit,
              const RowSink& sink, Stop stop) override {
    look_up_rows(server_, selection, keys, limit, sink, stop);
  }

  std::optional<Type> logged_type(const std::string& type_tag, Stop /*stop*/) override {
    return type_tag == internal_id_type().native ? internal_id_type() : source_type(type_tag);
  }

  // Not on a pooled connection, whose session the statement might change.
  void execute(const std::string& statement, Stop stop) override {
    server_.connect(stop)->run(statement, stop);
  }

 private:
  // What the target would say is no help to a source.
  static Problem explained(const Error& error) {
    Problem problem = error.problem();
    if (problem.code == "mysql.wrong_server") problem.fix = "Point the URL at an aggregator.";
    if (problem.code == "mysql.no_database")
      problem.fix = "Correct the URL, or GRANT SELECT on it.";
    if (problem.code == "mysql.bad_setting" && !problem.cause.empty()) {
      problem.fix += " A source must also be SingleStore 8.7.16 or later.";
    }
    return problem;
  }

  Server server_;
  Rounds rounds_{longest_round};
  std::mutex mutex_;
  std::vector<TableName> published_;
};

}  // namespace

std::unique_ptr<Source> make_source(const Endpoint& endpoint) {
  return std::make_unique<SingleStoreSource>(endpoint);
}

}  // namespace rowtide::singlestore
