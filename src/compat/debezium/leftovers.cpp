#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <array>
#include <utility>

#include "compat/debezium/translator.h"

namespace rowtide::translation {
namespace {

// These tune the Java process, and leave no trace in a record.
constexpr std::string_view harmless = R"(
  config.action.reload, connection.validation.timeout.ms, connector.plugin.version,
  custom.sanitize.pattern, database.tcpKeepAlive, errors.log.enable, errors.log.include.messages,
  errors.retry.delay.max.ms, errors.retry.timeout, executor.shutdown.timeout.ms,
  guardrail.collections.limit.action, guardrail.collections.max, include.schema.changes,
  incremental.snapshot.chunk.size, incremental.snapshot.watermarking.strategy,
  lsn.flush.timeout.action, lsn.flush.timeout.ms, offsets.storage.topic, query.fetch.size,
  schema.refresh.mode, signal.poll.interval.ms, slot.max.retries, slot.retry.delay.ms,
  snapshot.fetch.size, snapshot.isolation.mode, snapshot.locking.mode, snapshot.max.threads,
  snapshot.max.threads.multiplier, snapshot.tables.order.by.row.count, statistics.metrics.enabled,
  status.update.interval.ms, streaming.delay.ms, tasks.max.enforce, topic.cache.size,
  topic.creation.enable, topic.transaction, transaction.boundary, transaction.boundary.interval.ms)";

// These configure clients other than the producer, or a schema history that neither connector uses.
constexpr std::array harmless_prefixes{"admin.override.", "consumer.override.", "config.providers",
                                       "schema.history.internal.", "database.history."};

// Rowtide supports only the listed value of each. Any other would change what is sent, or what is
// done to the source.
constexpr auto only_values = std::to_array<std::pair<const char*, std::string_view>>({
    {"database.initial.statements", ""},
    {"exactly.once.support", "requested"},
    {"field.name.adjustment.mode", "none"},
    {"flush.lsn.source", "true"},
    {"include.schema.comments", "false"},
    {"lsn.flush.mode", "connector"},
    {"message.prefix.exclude.list", ".*"},
    {"message.prefix.include.list", ""},
    {"openlineage.integration.enabled", "false"},
    {"predicates", ""},
    {"provide.transaction.metadata", "false"},
    {"replica.identity.autoset.values", ""},
    {"schema.name.adjustment.mode", "none"},
    {"signal.data.collection", ""},
    {"signal.enabled.channels", "source"},
    {"skip.messages.without.change", "false"},
    {"slot.drop.on.stop", "false"},
    {"slot.failover", "false"},
    {"slot.stream.params", ""},
    {"snapshot.include.collection.list", ""},
    {"snapshot.query.mode", "select_all"},
    {"snapshot.select.statement.overrides", ""},
    {"table.ignore.builtin", "true"},
    {"xmin.fetch.interval.ms", "0"},
});

}  // namespace

void translate_leftovers(Translator& translator) {
  for (const std::string& name : items_of(harmless)) translator.take(name);
  for (const char* prefix : harmless_prefixes) translator.take_all(prefix);
  for (const auto& [name, only] : only_values) {
    const Property given = translator.take(name);
    if (!given || absl::AsciiStrToLower(given.value) == only) continue;
    translator.take_all(given.name + '.');
    translator.refuse(
        given, "config.unsupported", fmt::format("Rowtide cannot do what `{}` asks for.", name),
        only.empty() ? "Remove it, if your consumers can do without."
                     : fmt::format("Set it to {}, if your consumers can do without.", only));
  }
}

}  // namespace rowtide::translation
