#include "formats/debezium/format.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/random_id.h"
#include "formats/debezium/metadata.h"

namespace rowtide::debezium {
namespace {

std::string skipped_letters(const Settings& settings) {
  std::string letters;
  for (const std::string& item : settings.list("skip")) {
    const std::string word = absl::AsciiStrToLower(item);
    if (word == "none") continue;
    if (word.size() != 1 || !std::string_view("cudt").contains(word)) {
      throw Error({.code = "config.bad_value",
                   .summary = "`skip` names an unknown operation.",
                   .fix = "List any of c, u, d and t, or write none."});
    }
    letters += word;
  }
  return letters;
}

// Each item is PATH, or PATH:NAME.
std::vector<Flattening::Extra> read_extras(const Settings& settings, const std::string& setting,
                                           const Metadata& metadata) {
  const std::string prefix = settings.text(setting + "_prefix");
  std::vector<Flattening::Extra> extras;
  for (const std::string& item : settings.list(setting)) {
    const std::size_t colon = item.find(':');
    const std::string path = item.substr(0, colon);
    std::string name = colon == std::string::npos ? path : item.substr(colon + 1);
    if (colon == std::string::npos) std::ranges::replace(name, '.', '_');
    if (metadata.find(path) == nullptr) {
      throw Error({.code = "config.bad_value",
                   .summary = fmt::format("`{}` names {}, which events lack.", setting, path),
                   .fix = "Name op, ts_ms, or a field of `source` such as table or source.ts_ms."});
    }
    extras.push_back({path, prefix + name});
  }
  return extras;
}

std::optional<Flattening> read_flattening(const Settings& settings,
                                          const EventTarget::Origin& origin) {
  using enum Flattening::Deletes;
  if (!settings.flag("flatten.enabled")) return std::nullopt;
  const std::string deletes = settings.text("flatten.deletes");
  const Metadata metadata(origin, "", {});
  return Flattening{.deletes = deletes.starts_with("rewrite") ? rewrite
                               : deletes == "drop"            ? drop
                               : deletes == "tombstone"       ? null_payload
                                                              : tombstone,
                    .keeps_tombstones = deletes == "rewrite-with-tombstone",
                    .fields = read_extras(settings, "flatten.fields", metadata),
                    .headers = read_extras(settings, "flatten.headers", metadata),
                    .topic_column = settings.text("flatten.topic_column")};
}

}  // namespace

Format::Format(const Settings& settings, EventTarget::Origin its_origin)
    : origin(std::move(its_origin)),
      topics(settings, origin.pipeline),
      columns(settings),
      key_schemas(settings.flag("key.schemas")),
      value_schemas(settings.flag("value.schemas")),
      tombstones(settings.flag("tombstones")),
      broadcasts_truncates(settings.text("truncates") == "each-partition"),
      skipped(skipped_letters(settings)),
      key_field(settings.text("naming.key_field")),
      flattening(read_flattening(settings, origin)) {
  if (is_singlestore() || !settings.flag("context_headers")) return;
  headers = {
      {"__debezium.context.connectorLogicalName", topics.prefix()},
      {"__debezium.context.taskId", "0"},
      {"__debezium.context.connectorName", origin.system == "mongodb" ? "mongodb" : "postgresql"},
      {"__debezium.context.runId", random_uuid()}};
}

std::string random_uuid() {
  const std::string id = random_id();
  return fmt::format("{}-{}-4{}-8{}-{}", id.substr(0, 8), id.substr(8, 4), id.substr(13, 3),
                     id.substr(17, 3), id.substr(20));
}

}  // namespace rowtide::debezium
