#include "connectors/singlestore/connector.h"

#include "clients/mysql/settings.h"
#include "clients/mysql/target/wire_target.h"
#include "connectors/singlestore/debezium/event_format.h"
#include "connectors/singlestore/dialect.h"
#include "connectors/singlestore/query.h"
#include "connectors/singlestore/source/settings.h"
#include "connectors/singlestore/source/source.h"

namespace rowtide::singlestore {
namespace {

std::vector<SettingSpec> table_settings() {
  std::vector<SettingSpec> specs = mysql::table_settings();
  specs.push_back({.name = "table_type",
                   .type = SettingSpec::Type::choice,
                   .help = "How a table that Rowtide makes is stored: on disk, or in memory.",
                   .default_value = "columnstore",
                   .choices = {"columnstore", "rowstore"},
                   .section = Section::base});
  specs.push_back({.name = "shard_key",
                   .type = SettingSpec::Type::text_list,
                   .help = "The columns that spread its rows over partitions. They must be in the "
                           "entity's key. Unset, they are the whole key.",
                   .section = Section::base,
                   .holds = Holds::key_columns});
  specs.push_back({.name = "sort_key",
                   .type = SettingSpec::Type::text_list,
                   .help = "The columns that order a columnstore. Unset, it has no order.",
                   .section = Section::base,
                   .holds = Holds::columns});
  return specs;
}

}  // namespace

Connector connector() {
  return {.name = "singlestore",
          .title = "SingleStore",
          .schemes = {"singlestore"},
          .source_settings = source_settings(),
          .target_settings = mysql::target_settings(),
          .table_settings = table_settings(),
          .make_source = make_source,
          .make_target =
              [](const TargetOptions& options) { return mysql::make_target(options, dialect()); },
          .queries = &query_language(),
          .event_format = &event_format(),
          .offset_at = offset_at,
          .profile = mysql::profile()};
}

}  // namespace rowtide::singlestore
