#include "connectors/kafka/target.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "clients/bson/whole_documents.h"
#include "clients/kafka/client_config.h"
#include "connectors/kafka/cluster.h"
#include "connectors/kafka/write_probe.h"
#include "connectors/kafka/writer.h"
#include "formats/debezium/document_encoder.h"
#include "formats/debezium/signals.h"
#include "sdk/checks.h"

namespace rowtide::kafka {
namespace {

class KafkaTarget final : public EventTarget {
 public:
  explicit KafkaTarget(const Endpoint& endpoint)
      : settings_(endpoint.settings), cluster_(endpoint), write_probe_(endpoint) {
    require_valid_producer(endpoint);
    read_properties(settings_, "new_topics.config");
    use_origin({.pipeline = "rowtide"});
  }

  void use_origin(const Origin& origin) override {
    format_ = std::make_unique<const debezium::Format>(settings_, origin);
  }

  bool takes_documents_of(std::string_view system) const override {
    return system == mongodb::system_name;
  }

  std::vector<Check> check_connection(Stop stop) override {
    std::vector<std::int32_t> brokers;
    std::vector<Check> checks;
    check_by_trying("Kafka answers", checks, [&] { brokers = cluster_.overview(stop)->brokers; });
    for (const std::int32_t broker : brokers) {
      check_by_trying(fmt::format("broker {} answers at the address that it advertises", broker),
                      checks, [&] { cluster_.creates_topics_itself(broker, stop); });
    }
    return checks;
  }

  DatabaseIdentity identify(Stop stop) override {
    return {.id = "kafka:" + cluster_.overview(stop)->id};
  }

  TableName place(const TableName& source, const TableName& to) const override {
    if (to.name.empty()) {
      return {.name = format_->topics.own_name(
                  {to.schema.empty() ? source.schema : to.schema, source.name})};
    }
    return {.name = to.schema.empty() ? to.name : to.schema + '.' + to.name};
  }

  std::vector<ListedTable> browse(Stop stop) override {
    std::vector<ListedTable> tables;
    const auto overview = cluster_.overview(stop);
    for (const std::string& topic : overview->topics) {
      if (!topic.starts_with("__")) tables.push_back({{.name = topic}});
    }
    return tables;
  }

  // A topic comes into being with its first record, so only the cluster tells it from another.
  std::optional<TargetTable> describe(const TableName& /*table*/, Stop stop) override {
    return TargetTable{.identity = "kafka:" + cluster_.overview(stop)->id};
  }

  TargetType propose_type(const Type& source, Stop /*stop*/) override {
    return {to_string(source), source};
  }

  TargetType resolve_type(const std::string& name, const Type& /*source*/, Stop /*stop*/) override {
    const std::string word = absl::AsciiStrToLower(name);
    const std::optional<Kind> kind = word == "string" ? Kind::text : kind_named(word);
    if (kind && kind != Kind::other) return {word, {.kind = *kind}};
    throw Error({.code = "kafka.unknown_type",
                 .summary = fmt::format("`{}` is not a type of Kafka's records.", name),
                 .fix =
                     "Write text, boolean, int16, int32, int64, float32, float64, decimal, bytes, "
                     "date, time, timestamp, timestamptz, uuid or json."});
  }

  TargetPlan plan(const TableMapping& mapping, Stop stop) override {
    TargetPlan plan{.checks = mongodb::travels_whole(mapping)
                                  ? debezium::check_document_settings(settings_)
                                  : format_->columns.fields_of(mapping).checks};
    const std::vector<std::string> topics = topics_of(mapping);
    plan.notes.push_back({"topic", topics.front()});
    for (const std::string& topic : topics) plan_topic(topic, plan, stop);
    return plan;
  }

  void create(const TableMapping& mapping, Stop stop) override {
    if (!settings_.flag("create_topics")) return;
    for (const std::string& topic : topics_of(mapping)) {
      if (!cluster_.overview(stop)->topics.contains(topic)) cluster_.create_topic(topic, stop);
    }
  }

  HiddenColumns hidden_columns() const override {
    if (!format_->columns.hiding().hides_any()) return nullptr;
    return [this](const TableName& table, const std::vector<std::string>& columns) {
      return format_->columns.hiding().hidden_among(table, columns);
    };
  }

  std::unique_ptr<EventWriter> open_event_writer(const TableMapping& mapping,
                                                 Stop /*stop*/) override {
    return make_writer(cluster_.producer(), *format_, round_, mapping);
  }

  void note_copy(const std::string& owner, const TableName& table, CopyStage stage) override {
    // One at a time, so that the topic has them in the order that they were due.
    const std::lock_guard lock(notifying_);
    for (const std::string& type : round_.note(owner, stage)) notify(type, table);
  }

  bool resends_unlogged_changes() const override {
    return settings_.text("unlogged_changes") == "resend";
  }

  Concealer concealer() const override {
    if (!format_->columns.hiding().hides_any()) return {};
    return [this](const NamedColumn& named) {
      const bool names_topic =
          format_->flattening && format_->flattening->topic_column == named.field;
      return names_topic ? std::nullopt : format_->columns.concealment_of(named);
    };
  }

  Heartbeat heartbeat() const override {
    return {settings_.duration("heartbeat.interval"), settings_.text("heartbeat.query")};
  }

  void send_heartbeat(Stop stop) override {
    Producer::Flight flight(cluster_.producer());
    flight.send(debezium::heartbeat_signal(*format_).record(*format_), stop);
    flight.land(stop);
  }

 private:
  // The entity's own comes first.
  std::vector<std::string> topics_of(const TableMapping& mapping) const {
    const debezium::Topics& names = format_->topics;
    std::vector<std::string> topics{names.routed(names.renamed(mapping.table.name))};
    if (heartbeat().interval.count() > 0) topics.push_back(names.heartbeats());
    if (!names.notifications().empty()) topics.push_back(names.notifications());
    return topics;
  }

  void plan_topic(const std::string& topic, TargetPlan& plan, Stop stop) {
    const std::string check = fmt::format("the topic {} exists or will be made", topic);
    if (!debezium::is_topic_name(topic)) {
      plan.checks.push_back(Check::failed(
          check, {.code = "kafka.topic_name",
                  .summary = fmt::format("`{}` cannot be a topic's name.", topic),
                  .fix = "Use up to 249 letters, digits, dots, hyphens and underscores."}));
      return;
    }
    const auto overview = cluster_.overview(stop);
    const bool creates = settings_.flag("create_topics");
    plan.grants.push_back(fmt::format(
        "kafka-acls.sh --add --allow-principal User:NAME --operation Write{} --topic {}",
        creates ? " --operation Create" : "", topic));
    const auto try_writing = [&] { write_probe_.require_right(topic, overview->id, stop); };
    if (!attempt(fmt::format("the topic {} may be written", topic), plan.checks, try_writing))
      return;
    if (overview->topics.contains(topic)) {
      plan.checks.push_back(Check::passed(check));
    } else if (creates) {
      plan.ddl.push_back("kafka-topics.sh --create --topic " + topic);
      check_by_trying(check, plan.checks, [&] { cluster_.require_creatable(topic, stop); });
    } else {
      const std::optional<bool> is_made =
          cluster_.creates_topics_itself(overview->brokers.at(0), stop);
      const Problem missing =
          problem_of({RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC,
                      is_made.has_value()
                          ? "The brokers make no topics themselves."
                          : "This user may not ask whether the brokers make topics themselves."},
                     topic);
      plan.checks.push_back(!is_made.has_value() ? Check::warning(check, missing)
                            : *is_made           ? Check::passed(check)
                                                 : Check::failed(check, missing));
    }
  }

  void notify(const std::string& type, const TableName& table) {
    const std::string name = table.schema + '.' + table.name;
    std::map<std::string, std::string> details;
    if (type == "IN_PROGRESS") details = {{"current_collection_in_progress", name}};
    if (type == "TABLE_SCAN_COMPLETED")
      details = {{"scanned_collection", name}, {"status", "SUCCEEDED"}};
    if (!details.empty() && format_->is_singlestore()) return;
    if (settings_.flag("notifications.log")) {
      spdlog::info("notification: Initial Snapshot {}{}", type, details.empty() ? "" : ": " + name);
    }
    if (format_->topics.notifications().empty()) return;
    const debezium::Signal signal = debezium::notification_signal(*format_, type, details);
    cluster_.producer()->send_aside(signal.record(*format_));
  }

  const Settings settings_;
  Cluster cluster_;
  WriteProbe write_probe_;
  std::unique_ptr<const debezium::Format> format_;
  CopyRound round_;
  std::mutex notifying_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Endpoint& endpoint) {
  return std::make_unique<KafkaTarget>(endpoint);
}

}  // namespace rowtide::kafka
