#include "connectors/kafka/connector.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <functional>
#include <map>
#include <span>

#include "base/mutex.h"
#include "clients/kafka/client_config.h"
#include "connectors/kafka/cluster.h"
#include "connectors/kafka/session.h"
#include "connectors/kafka/settings.h"
#include "formats/debezium/format.h"
#include "sdk/checks.h"
#include "sdk/target.h"

namespace rowtide::kafka {
namespace {

const debezium::SourceFormat* event_format_of(const Connector* source) {
  if (source == nullptr) return nullptr;
  if (source->event_format != nullptr) return source->event_format;
  throw Error({.code = "config.bad_value",
               .summary = fmt::format("Changes from {} cannot be sent to Kafka.", source->title),
               .fix = "Choose another target."});
}

const Settings& checked_settings(const Endpoint& endpoint) {
  require_valid_producer(endpoint);
  read_properties(endpoint.settings, "new_topics.config");
  return endpoint.settings;
}

// Sends each table's events to a topic, in Debezium's format.
class KafkaTarget final : public Target, TargetCatalog, EventTarget {
 public:
  explicit KafkaTarget(const TargetOptions& options)
      : settings_(checked_settings(options.endpoint)),
        cluster_(options.endpoint),
        write_probe_(options.endpoint),
        format_(settings_, options.pipeline.empty() ? "rowtide" : options.pipeline,
                event_format_of(options.source), options.source_database),
        event_traits_{.resends_unlogged_changes = settings_.text("unlogged_changes") == "resend",
                      .heartbeat_interval = settings_.duration("heartbeat.interval"),
                      .heartbeat_query = settings_.text("heartbeat.query")} {
    const debezium::Hiding& hiding = format_.columns.hiding();
    if (!hiding.hides_any()) return;
    event_traits_.hidden_columns = std::bind_front(&debezium::Hiding::hidden_among, &hiding);
    event_traits_.concealer = [this](const NamedColumn& named) {
      const bool names_topic =
          format_.flattening && format_.flattening->topic_column == named.field;
      return names_topic ? std::nullopt : format_.columns.concealment_of(named);
    };
  }

  TargetTraits traits() const override {
    return {.takes_whole_documents = format_.source != nullptr && format_.source->documents};
  }
  const EventTraits& event_traits() const override { return event_traits_; }

  TargetCatalog& catalog() override { return *this; }
  EventTarget* events() override { return this; }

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
      return {.name = format_.topics.own_name(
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

  // A topic may come into being with its first record. So every topic counts as existing, and has
  // the cluster's id as its identity.
  std::map<TableName, TargetTable> describe(std::span<const TableName> topics, Stop stop) override {
    std::map<TableName, TargetTable> found;
    for (const TableName& topic : topics) found[topic].identity = identify(stop).id;
    return found;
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
    TargetPlan plan{.checks = traits().takes_whole_documents
                                  ? format_.source->documents->check_settings(settings_)
                                  : format_.columns.fields_of(mapping).checks};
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

  std::unique_ptr<EventSession> open_session() override {
    return make_session(cluster_, format_, snapshot_);
  }

  void note_copy(const std::string& owner, const TableName& table, CopyStage stage) override {
    const Lock lock(notifying_);
    for (const debezium::Notification type : snapshot_.note(owner, stage)) notify(type, table);
  }

  void send_heartbeat(Stop stop) override {
    Producer::Sender sender(cluster_.producer());
    sender.send(debezium::heartbeat_signal(format_).record(format_), stop);
    sender.flush(stop);
  }

 private:
  // The topics that the entity writes to. Its own comes first.
  std::vector<std::string> topics_of(const TableMapping& mapping) const {
    const debezium::Topics& names = format_.topics;
    std::vector<std::string> topics{names.routed(names.renamed(mapping.table.name))};
    if (event_traits_.heartbeat_interval.count() > 0) topics.push_back(names.heartbeats());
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

  void notify(debezium::Notification type, const TableName& table) {
    const std::string name = table.schema + '.' + table.name;
    if (is_about_table(type) && !format_.source->notifies_each_table) return;
    if (settings_.flag("notifications.log")) {
      spdlog::info("notification: Initial Snapshot {}{}", to_string(type),
                   is_about_table(type) ? ": " + name : "");
    }
    if (format_.topics.notifications().empty()) return;
    const debezium::Signal signal = debezium::notification_signal(format_, type, name);
    cluster_.producer()->send_untracked(signal.record(format_));
  }

  const Settings settings_;
  Cluster cluster_;
  WriteProbe write_probe_;
  const debezium::Format format_;
  EventTraits event_traits_;
  SnapshotTracker snapshot_;
  Mutex notifying_;  // Makes notifications take turns, so that the topic has them in order.
};

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  return std::make_unique<KafkaTarget>(options);
}

}  // namespace

Connector connector() {
  return {.name = "kafka",
          .title = "Apache Kafka",
          .schemes = {"kafka"},
          .target_settings = target_settings(),
          .make_target = make_target,
          .profile = {.usual_port = 9092,
                      .database_word = "",
                      .table_word = "topic",
                      .column_types = {"text", "boolean", "int16", "int32", "int64", "float32",
                                       "float64", "decimal", "bytes", "date", "time", "timestamp",
                                       "timestamptz", "uuid", "json"}}};
}

}  // namespace rowtide::kafka
