#include "connectors/mongodb/source/source.h"

#include <algorithm>
#include <utility>

#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/database_identity.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/checks.h"
#include "connectors/mongodb/source/redo.h"
#include "connectors/mongodb/source/snapshot.h"
#include "connectors/mongodb/source/splitter.h"
#include "connectors/mongodb/source/stream.h"
#include "connectors/mongodb/source/watch.h"

namespace rowtide::mongodb {
namespace {

class DocumentSource final : public Source {
 public:
  explicit DocumentSource(const Endpoint& endpoint) : deployment_(endpoint) {}

  void use_for(const StreamUse& use) override { use_ = use; }

  std::vector<Check> check_connection(Stop stop) override {
    return check_source_connection(deployment_, stop);
  }

  DatabaseIdentity identify(Stop stop) override {
    Database& database = deployment_.database();
    return identify_database(database, *database.lease(stop), stop);
  }

  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    return check_source(deployment_, catalog_, needs, stop);
  }

  std::vector<std::string> plan(const SourceNeeds& /*needs*/, Stop /*stop*/) override { return {}; }

  std::string default_schema() const override { return deployment_.endpoint().database; }

  std::vector<TableName> list_tables(Stop stop) override { return catalog_.list_tables(stop); }

  std::vector<ListedTable> browse(Stop stop) override {
    std::vector<ListedTable> tables = Source::browse(stop);
    for (ListedTable& table : tables) table.rows = catalog_.count(table.name, stop);
    return tables;
  }

  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override {
    return catalog_.describe(tables, stop);
  }

  std::vector<TableOutline> outline(std::span<const TableName> tables,
                                    TableOutline::Detail /*detail*/, Stop stop) override {
    return catalog_.outline(tables, stop);
  }

  // The oplog carries every collection, and waits for no reader.
  bool publish(std::span<const TableName> /*tables*/, Stop /*stop*/) override { return true; }

  LogHold attach(const LogHold& /*earlier*/, const WaitReporter& /*waiting*/, Stop stop) override {
    return {.reached = ResumePoint{.time = deployment_.now(stop) + 1}.encode()};
  }

  // Asking shows that the server answers.
  std::optional<std::uint64_t> held_log(Stop stop) override {
    deployment_.now(stop);
    return std::nullopt;
  }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop stop) override {
    return open_change_stream(deployment_, watermarks_, use_, std::move(tables), from, stop);
  }

  void emit_watermark(const TableName& table, const std::string& token, Stop stop) override {
    watermarks_.add({token, deployment_.hear_of_writes_to(table, stop)});
  }

  // A transaction's events come when it commits, so those of an open one will be after the pin.
  void wait_for_open_transactions(const WaitReporter& /*waiting*/, Stop /*stop*/) override {}

  // The server keeps a snapshot for five minutes, which is too short to share one.
  std::unique_ptr<Snapshot> open_snapshot(Consistency /*consistency*/, Stop /*stop*/) override {
    return make_snapshot(deployment_, catalog_);
  }

  void lookup(const Selection& selection, const Rows& keys,
              std::span<const std::uint64_t> transactions, BatchLimit limit, const RowSink& sink,
              Stop stop) override {
    if (!transactions.empty()) deployment_.hear_of(std::ranges::max(transactions));
    look_up_documents(deployment_, catalog_, selection, keys, limit, sink, stop);
  }

  std::vector<Column> infer_columns(const TableSchema& table, std::span<const Column> known,
                                    std::span<const std::string> wanted, Stop stop) override {
    return catalog_.infer_columns(table, known, wanted, stop);
  }

  Rows split_documents(const Selection& selection, const Rows& logged) override {
    Splitter splitter(selection, deployment_.met_fields());
    Rows rows(selection.columns.size());
    rows.reserve(logged.size());
    for (const Row row : logged) {
      if (row[document_column].has_value()) {
        splitter.add_document(document_in(row), rows);
      } else {
        splitter.add_key(read_json(row[id_column].value()).view(), rows);
      }
    }
    splitter.require_no_new_fields();
    return rows;
  }

  std::optional<std::string> cut_fields(
      std::string_view document, std::span<const Column> fields,
      std::span<std::optional<std::string>> values) const override {
    return without_fields({BsonType::document, document}, fields, values);
  }

  std::string redo_update(std::string_view whole, std::string_view place) const override {
    const BsonView event{BsonType::document, place};
    const Bson redone =
        mongodb::redo_update({BsonType::document, whole}, event["updateDescription"]);
    return std::string(redone.view().bytes);
  }

 private:
  Deployment deployment_;
  Catalog catalog_{deployment_};
  Watermarks watermarks_;
  StreamUse use_;
};

}  // namespace

std::unique_ptr<Source> make_source(const Endpoint& endpoint, const std::string& /*pipeline*/) {
  return std::make_unique<DocumentSource>(endpoint);
}

}  // namespace rowtide::mongodb
