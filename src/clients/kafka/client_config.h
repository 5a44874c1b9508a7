#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/handle.h"
#include "clients/tls/pem_files.h"
#include "sdk/connector.h"

namespace rowtide::kafka {

using ClientConfig = Handle<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Properties = std::map<std::string, std::string>;

// For an idempotent producer that partitions as Java's does, unless `overrides` say otherwise.
// Throws Error "config.bad_value" or "kafka.clear_password".
ClientConfig make_client_config(const Endpoint& endpoint, const tls::PemFiles& files,
                                const Properties& overrides = {});
// Throws only the former.
void require_valid_producer(const Endpoint& endpoint);

// Of an item of `setting` that is name=value. Throws Error "config.bad_value".
std::pair<std::string, std::string> read_property(const std::string& item,
                                                  std::string_view setting);
// The items of a setting that lists name=value. Throws Error "config.bad_value".
std::vector<std::pair<std::string, std::string>> read_properties(const Settings& settings,
                                                                 std::string_view setting);

}  // namespace rowtide::kafka
