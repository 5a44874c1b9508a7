#include "connectors/singlestore/source/settings.h"

#include "clients/mysql/settings.h"

namespace rowtide::singlestore {

std::vector<SettingSpec> source_settings() {
  std::vector<SettingSpec> specs = mysql::connection_settings();
  specs.push_back({.name = "internal_id",
                   .type = SettingSpec::Type::boolean,
                   .help = "Whether tables with a primary key get the column internalId too.",
                   .default_value = "false",
                   .label = "Add internalId"});
  specs.push_back({.name = "offsets",
                   .help = "Where the first run takes over from another reader of the pipeline's "
                           "one table: for each partition an offset in hex, or null, with commas "
                           "between. Use it with `start: now`."});
  specs.push_back({.name = "on_stale_offset",
                   .type = SettingSpec::Type::choice,
                   .help = "What happens once the log no longer reaches back to a table's "
                           "offsets: that table is copied again, or the pipeline stops.",
                   .default_value = "resync",
                   .choices = {"resync", "stop"}});
  specs.push_back({.name = "detect_truncate",
                   .type = SettingSpec::Type::boolean,
                   .help = "Whether each table's rows are counted once a minute, so that it is "
                           "copied again if some went with no change in the log.",
                   .default_value = "true"});
  specs.push_back({.name = "max_streams",
                   .type = SettingSpec::Type::integer,
                   .help = "The most OBSERVE queries at once, each on its own connection. Tables "
                           "that have to share one are polled.",
                   .default_value = "32",
                   .min = 1,
                   .max = 1024});
  specs.push_back({.name = "streaming",
                   .type = SettingSpec::Type::boolean,
                   .help = "Whether OBSERVE queries stay open. If not, every table is polled.",
                   .default_value = "true"});
  specs.push_back({.name = "poll_interval",
                   .type = SettingSpec::Type::duration,
                   .help = "The pause between two reads of a table that is polled.",
                   .default_value = "500ms",
                   .min = 10,
                   .max = 60'000});
  return specs;
}

}  // namespace rowtide::singlestore
