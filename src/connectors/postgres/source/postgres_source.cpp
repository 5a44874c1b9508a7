#include "connectors/postgres/source/postgres_source.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "connectors/postgres/checks.h"
#include "connectors/postgres/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/preflight.h"
#include "connectors/postgres/source/publication.h"
#include "connectors/postgres/source/publishing.h"
#include "connectors/postgres/source/schemas.h"
#include "connectors/postgres/source/slot.h"
#include "connectors/postgres/source/slot_ownership.h"
#include "connectors/postgres/source/snapshot.h"
#include "connectors/postgres/source/stream.h"
#include "connectors/postgres/source/transactions.h"

namespace rowtide::postgres {
namespace {

SourceNames names_for(const Settings& settings, const std::string& pipeline) {
  const std::string usual =
      "rowtide_" + absl::StrReplaceAll(absl::AsciiStrToLower(pipeline), {{"-", "_"}});
  const std::string slot = settings.text("slot");
  const std::string publication = settings.text("publication");
  return {.usual = usual,
          .slot = slot.empty() ? usual : slot,
          .publication = publication.empty() ? usual : publication,
          .publication_is_users = !publication.empty(),
          .extends_publication = settings.flag("extend_publication"),
          .watermark_prefix = "rowtide:" + pipeline};
}

void check_source_encoding(const Connection& connection, std::vector<Check>& checks) {
  if (connection.reported("server_encoding") != "SQL_ASCII") return;
  checks.push_back(Check::warning(
      "the database has a known encoding",
      {.code = "postgres.encoding",
       .summary = "A row with text that is not valid UTF-8 will be refused.",
       .cause = "The source database's encoding is SQL_ASCII, so it accepts any bytes.",
       .fix = "Keep its text in UTF-8, or move it to a database with a real encoding."}));
}

class PostgresSource final : public Source {
 public:
  PostgresSource(Endpoint endpoint, const std::string& pipeline)
      : endpoint_(std::move(endpoint)), names_(names_for(endpoint_.settings, pipeline)) {}

  void use_for(const StreamUse& use) override { use_ = use; }

  std::vector<Check> check_connection(Stop stop) override {
    return check_connecting(endpoint_, check_source_encoding, stop);
  }

  DatabaseIdentity identify(Stop stop) override {
    return identify_database(*catalog_.lease(stop), stop);
  }

  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    const auto connection = catalog_.lease(stop);
    return check_source(*connection, endpoint_, with_own_publication(*connection, names_, stop),
                        needs, stop);
  }

  std::vector<std::string> plan(const SourceNeeds& needs, Stop stop) override {
    if (!needs.follows_changes) return {};
    const auto connection = catalog_.lease(stop);
    std::vector<std::string> statements =
        publishing_statements(*connection, names_, keyed_tables(needs), stop);
    if (!needs.owns_log_reader && !takes_over())
      statements.push_back(create_slot_command(names_.slot));
    return terminated(statements);
  }

  std::string default_schema() const override { return "public"; }

  std::vector<TableName> list_tables(Stop stop) override {
    return read_table_names(*catalog_.lease(stop), partitions(), stop);
  }

  std::vector<ListedTable> browse(Stop stop) override {
    return read_table_list(*catalog_.lease(stop), partitions(), stop);
  }

  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override {
    std::vector<TableSchema> schemas = read_schemas(*catalog_.lease(stop), names_, tables, stop);
    for (const TableSchema& schema : schemas) known_parts_.learn(schema);
    return schemas;
  }

  std::vector<TableOutline> outline(std::span<const TableName> tables, TableOutline::Detail detail,
                                    Stop stop) override {
    return read_outlines(*catalog_.lease(stop), tables, detail, stop);
  }

  bool publish(std::span<const TableName> tables, Stop stop) override {
    const std::lock_guard one_at_a_time(publishing_);
    return publish_tables(*catalog_.lease(stop), names_, tables, stop);
  }

  LogHold attach(const LogHold& earlier, const WaitReporter& waiting, Stop stop) override {
    Connection replication(endpoint_, Connection::Mode::replication, stop);
    admit_replication(replication, address_, catalog_, stop);
    const SlotOwnership ownership(replication, names_, earlier, stop);
    if (takes_over() && !has_streamed_) {
      return {ownership.hold_name(),
              encode(take_over_slot(replication, names_.slot, start_lsn(), stop))};
    }
    ownership.claim(stop);
    ownership.drop_own_slot(stop);
    const auto report = [&] {
      const std::vector<OpenTransaction> open = open_transactions(*catalog_.lease(stop), stop);
      if (!open.empty()) waiting(waiting_for(open));
    };
    return {ownership.hold_name(), encode(create_slot(replication, names_.slot, report, stop))};
  }

  std::optional<std::string> claim(const LogHold& hold, Stop stop) override {
    if (takes_over() && hold.name == "") return std::nullopt;  // attach() has yet to judge that.
    const auto connection = catalog_.lease(stop);
    const SlotOwnership ownership(*connection, names_, hold, stop);
    const bool exists = ownership.claim(stop);
    if (const auto earlier = ownership.earlier_slot())
      move_publication(*connection, names_, *earlier, stop);
    return exists ? std::optional(ownership.hold_name()) : std::nullopt;
  }

  void evict_reader(Stop stop) override {
    catalog_.lease(stop)->query(
        R"(SELECT pg_terminate_backend(a.pid)
           FROM pg_replication_slots s JOIN pg_stat_activity a ON a.pid = s.active_pid
           WHERE s.slot_name = $1::text AND s.database = current_database()
             AND a.usename = session_user)",
        {names_.slot}, stop);
  }

  std::optional<std::uint64_t> held_log(Stop stop) override {
    const Result slot = catalog_.lease(stop)->query(
        R"(SELECT greatest(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                           ELSE pg_current_wal_lsn() END - restart_lsn, 0)
           FROM pg_replication_slots WHERE slot_name = $1::text)",
        {names_.slot}, stop);
    return slot.empty() ? std::nullopt : std::optional(slot.front().number<std::uint64_t>(0));
  }

  bool takes_over() const override { return !start_lsn().empty(); }
  // A write that is left out may have changed a value that the next update leaves alone.
  bool logs_all_changed_values() const override { return !use_.flags_marked_writes; }

  Released release(const LogHold& hold, Stop stop) override {
    const auto connection = catalog_.lease(stop);
    return SlotOwnership(*connection, names_, hold, stop).release(stop);
  }

  std::map<std::string, std::string> offset_at(const Position& position) const override {
    return {{"lsn", std::to_string(decode(position).lsn)}};
  }

  void recall(const TableSchema& table) override { known_parts_.learn(table); }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop stop) override {
    has_streamed_ = true;
    return start_stream({endpoint_, names_, address_, catalog_, known_parts_, transcoder_, use_},
                        tables, from, stop);
  }

  // Only flushed log is decoded, but a watermark has no need to wait for a standby.
  void emit_watermark(const TableName& /*table*/, const std::string& token, Stop stop) override {
    catalog_.lease(stop)->query(
        "SELECT set_config('synchronous_commit', 'local', true), "
        "pg_logical_emit_message(true, $1::text, $2::text)",
        {names_.watermark_prefix, token}, stop);
  }

  void wait_for_open_transactions(const WaitReporter& waiting, Stop stop) override {
    const std::vector<OpenTransaction> open = open_transactions(*catalog_.lease(stop), stop);
    std::vector<std::uint64_t> ids;
    for (const OpenTransaction& transaction : open) {
      if (transaction.in_this_database) ids.push_back(transaction.id);
    }
    await_transactions(catalog_, ids, waiting, stop);
  }

  std::unique_ptr<Snapshot> open_snapshot(Consistency consistency, Stop stop) override {
    return start_snapshot({endpoint_, copies_, catalog_, transcoder_}, consistency, stop);
  }

  void lookup(const Selection& selection, const Rows& keys,
              std::span<const std::uint64_t> transactions, BatchLimit limit, const RowSink& sink,
              Stop stop) override {
    if (keys.empty()) return;
    const Clock::time_point deadline = Clock::now() + endpoint_.settings.duration("query_timeout");
    const auto give_up_late = [&](const Problem& problem) {
      if (Clock::now() >= deadline) throw Error(problem);
    };
    await_transactions(lookups_, transactions, give_up_late, stop);
    read_by_key({endpoint_, lookups_, catalog_, transcoder_}, selection, keys, limit, sink, stop);
  }

  std::function<bool(const Transaction&)> visible_at(const std::string& moment) const override {
    return visibility_in(moment);
  }

  std::optional<Type> logged_type(const std::string& type_tag, Stop stop) override {
    const TypeRef type = from_tag(type_tag);
    const TypeCatalog types(*catalog_.lease(stop), {&type, 1}, stop);
    return types.has(type) ? std::optional(types.describe(type)) : std::nullopt;
  }

  // Users write their statements for the search path that their role has.
  void execute(const std::string& statement, Stop stop) override {
    const auto connection = lookups_.lease(stop);
    connection->run("BEGIN READ WRITE; SET LOCAL search_path TO DEFAULT", stop);
    connection->run(statement, stop);
    connection->run("COMMIT", stop);
  }

 private:
  Partitions partitions() const {
    return endpoint_.settings.flag("list_partitions") ? Partitions::each : Partitions::as_one;
  }

  std::string start_lsn() const { return endpoint_.settings.text("start_lsn"); }

  Endpoint endpoint_;
  SourceNames names_;
  StreamUse use_;
  std::mutex publishing_;
  std::atomic<bool> has_streamed_ = false;  // From then on, attach() follows a gap.
  AddressWatch address_;
  // Each kind of work has its own pool, so that a long copy holds up no other.
  ConnectionPool copies_{endpoint_, address_, 5};
  ConnectionPool lookups_{endpoint_, address_, 2};
  ConnectionPool catalog_{endpoint_, address_, 1};
  KnownParts known_parts_;
  Transcoder transcoder_{catalog_};
};

}  // namespace

std::unique_ptr<Source> make_source(const Endpoint& endpoint, const std::string& pipeline) {
  return std::make_unique<PostgresSource>(endpoint, pipeline);
}

}  // namespace rowtide::postgres
