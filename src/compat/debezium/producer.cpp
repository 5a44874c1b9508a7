#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/pattern.h"
#include "compat/debezium/translator.h"

namespace rowtide::translation {
namespace {

Property take_override(Translator& translator, std::string_view name) {
  return translator.take(fmt::format("producer.override.{}", name));
}

void set_producer(Translator& translator, std::string_view name, const auto& value,
                  const Property& from) {
  translator.add(kafka_key("tuning"), fmt::format("{}={}", name, value), from);
}

void translate_brokers(Translator& translator) {
  const Property usual = translator.take("bootstrap.servers");
  const Property own = take_override(translator, "bootstrap.servers");
  const std::string& given = translator.worker().kafka;
  const Property& named = own ? own : usual;
  if (given.contains("://")) {
    const bool may_hold_secret = given.find_first_of("@?") != std::string::npos;
    translator.set(kafka_key("url"),
                   may_hold_secret ? translator.secret(given, "KAFKA_URL") : escaped(given));
  } else if (!given.empty()) {
    translator.set(kafka_key("url"), "kafka://" + escaped(given));
  } else if (named) {
    static const Pattern listener(R"(\w+://(.*))");
    std::vector<std::string> hosts = items_of(named.written);
    for (std::string& host : hosts) host = listener.replaced(host, "$1").value_or(host);
    translator.set(kafka_key("url"), fmt::format("kafka://{}", fmt::join(hosts, ",")), named);
  } else {
    translator.refuse(own, "config.missing_key", "A connector does not say where Kafka is.",
                      "Add --kafka HOST:PORT.");
  }
  if (own && !given.empty() && own.value != given) {
    translator.warn(own, fmt::format("--kafka takes the place of `{}`.", own.name));
  }
}

void translate_kafka_tls(Translator& translator, bool is_used) {
  const auto take = [&](std::string_view name) {
    const Property property = take_override(translator, name);
    return is_used ? property : Property{};
  };
  const Property check = take("ssl.endpoint.identification.algorithm");
  if (is_used) {
    translator.set(kafka_key("tls"), check.is_given() && !check ? "verify-ca" : "verify-host");
  }
  translator.pass_path(take("ssl.truststore.location"), kafka_key("tls_ca_file"));
  translator.pass_secret(take("ssl.truststore.password"), kafka_key("tls_ca_password"));
  translator.pass_path(take("ssl.keystore.location"), kafka_key("tls_certificate_file"));
  const Property store_password = take("ssl.keystore.password");
  const Property key_password = take("ssl.key.password");
  translator.pass_secret(key_password ? key_password : store_password,
                         kafka_key("tls_key_password"));
  take("ssl.truststore.type");  // Rowtide detects a store's type from its content.
  take("ssl.keystore.type");
}

void translate_sasl(Translator& translator, bool is_used) {
  const Property mechanism = take_override(translator, "sasl.mechanism");
  const Property login = take_override(translator, "sasl.jaas.config");
  if (!is_used) return;
  translator.pass(translator.require(mechanism.name), kafka_key("sasl_mechanism"));
  const auto option = [&](std::string_view name) {
    const Pattern pattern(fmt::format(
        R"re((?s).*(?:Plain|Scram)LoginModule.*?\s{}\s*=\s*(?|"((?:\\.|[^"\\])*)"|'([^']*)'|([^\s;]+)).*)re",
        name));
    const std::string value = absl::StrReplaceAll(pattern.replaced(login.value, "$1").value_or(""),
                                                  {{"\\\"", "\""}, {"\\\\", "\\"}});
    return Property{fmt::format("kafka.{}", name), value, escaped(value), login.number};
  };
  const Property user = option("username");
  const Property password = option("password");
  if (!user || !password) {
    translator.refuse_value(
        login, "Name PlainLoginModule or ScramLoginModule, with a username and a password.");
  }
  translator.pass(user, kafka_key("user"));
  translator.pass_secret(password, kafka_key("password"));
}

// The connector's queue and batches become the producer's.
void translate_flow(Translator& translator) {
  constexpr std::int64_t kilobyte = 1024;
  const auto pass_count = [&](const char* property, const char* setting, std::int64_t usual,
                              std::int64_t most) {
    const Property given = translator.take(property);
    set_producer(translator, setting, std::min(translator.number(given, 1).value_or(usual), most),
                 given);
  };
  pass_count("max.batch.size", "batch.num.messages", 2048, 1'000'000);
  pass_count("max.queue.size", "queue.buffering.max.messages", 8192, 10'000'000);

  const Property request = take_override(translator, "max.request.size");
  const std::int64_t largest_record =
      translator.number(request, kilobyte).value_or(kilobyte * kilobyte);
  if (request) set_producer(translator, "message.max.bytes", largest_record, request);

  const Property queue = translator.take("max.queue.size.in.bytes");
  const Property buffer = take_override(translator, "buffer.memory");
  const Property& bound = translator.number(queue) > 0 ? queue : buffer;
  if (const auto bytes = translator.number(bound, 1)) {
    // The queue must have room for any one record.
    set_producer(translator, "queue.buffering.max.kbytes",
                 (std::max(*bytes, largest_record) - 1) / kilobyte + 1, bound);
  }
}

void translate_tuning(Translator& translator) {
  // Kafka Connect's default is no compression, and a consumer may lack the library for any other.
  if (!translator.worker().kafka.contains("compression=")) {
    translator.set(kafka_key("compression"), "none");
  }
  translator.pass(take_override(translator, "compression.type"), kafka_key("compression"));
  const Property patience = take_override(translator, "delivery.timeout.ms");
  if (const auto limit = translator.number(patience)) {
    translator.set(kafka_key("delivery_timeout"),
                   fmt::format("{}ms", std::clamp<std::int64_t>(*limit, 1000, 3'600'000)),
                   patience);
  }

  for (const char* name :
       {"batch.size", "linger.ms", "request.timeout.ms", "retry.backoff.ms", "reconnect.backoff.ms",
        "reconnect.backoff.max.ms", "connections.max.idle.ms", "metadata.max.age.ms",
        "socket.connection.setup.timeout.ms", "max.in.flight.requests.per.connection"}) {
    const Property given = take_override(translator, name);
    if (const auto count = translator.number(given)) set_producer(translator, name, *count, given);
  }
  for (const auto& [java, name] : {std::pair{"client.id", "client.id"},
                                   {"client.rack", "client.rack"},
                                   {"send.buffer.bytes", "socket.send.buffer.bytes"},
                                   {"receive.buffer.bytes", "socket.receive.buffer.bytes"}}) {
    const Property given = take_override(translator, java);
    if (given && given.value != "-1") set_producer(translator, name, given.written, given);
  }

  const Property acks = take_override(translator, "acks");
  if (translator.choice(acks, {"all", "-1", "1", "0"}).size() == 1) {
    translator.warn(acks, "Rowtide waits for all replicas, whatever `acks` says.");
  }
  // Rowtide is always idempotent, never gives up on a record, and tries every address.
  for (const char* name : {"enable.idempotence", "retries", "max.block.ms", "retry.backoff.max.ms",
                           "client.dns.lookup"}) {
    take_override(translator, name);
  }
  for (const char* name : {"partitioner.class", "interceptor.classes"}) {
    if (const Property given = take_override(translator, name)) {
      translator.refuse_class(given, "Kafka's default partitioner");
    }
  }
}

void translate_topic_creation(Translator& translator) {
  constexpr std::string_view prefix = "topic.creation.default.";
  for (const auto& [name, key] : {std::pair{"partitions", "new_topics.partitions"},
                                  {"replication.factor", "new_topics.replication_factor"}}) {
    const Property given = translator.take(fmt::format("{}{}", prefix, name));
    if (given) translator.set(kafka_key("create_topics"), "true", given);
    if (translator.number(given, -1) >= 0) translator.pass(given, kafka_key(key));
  }
  for (const Property& given : translator.take_all(prefix)) {
    translator.add(kafka_key("new_topics.config"),
                   escaped(given.name.substr(prefix.size())) + '=' + given.written, given);
  }

  const Property groups = translator.take("topic.creation.groups");
  for (const std::string& group : items_of(groups.value)) {
    const std::string start = fmt::format("topic.creation.{}.", group);
    const auto either = [&](const char* list) {
      return fmt::format("(?:{})",
                         fmt::join(translator.patterns(translator.take(start + list)), "|"));
    };
    // An empty list matches no topic.
    const std::string topics = fmt::format("(?!{}$){}", either("exclude"), either("include"));
    for (const Property& given : translator.take_all(start)) {
      translator.add(kafka_key("new_topics.groups"),
                     escaped(fmt::format("{} => {}=", topics, given.name.substr(start.size()))) +
                         given.written,
                     given);
    }
  }
}

}  // namespace

void translate_producer(Translator& translator) {
  translate_brokers(translator);
  const std::string protocol =
      translator.choice(take_override(translator, "security.protocol"),
                        {"plaintext", "ssl", "sasl_plaintext", "sasl_ssl"});
  translate_kafka_tls(translator, protocol.ends_with("ssl"));
  translate_sasl(translator, protocol.starts_with("sasl"));
  translate_flow(translator);
  translate_tuning(translator);
  translate_topic_creation(translator);
}

}  // namespace rowtide::translation
