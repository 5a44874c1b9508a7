#pragma once

#include <librdkafka/rdkafka.h>
#include <sys/socket.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/handle.h"
#include "base/problem.h"
#include "clients/tls/pem_files.h"
#include "sdk/connector.h"

namespace rowtide::kafka {

using ClientConfig = Handle<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Properties = std::map<std::string, std::string>;

// Configures an idempotent producer that partitions as Java's does, unless `overrides` say
// otherwise. Throws Error "config.bad_value" or "kafka.clear_password".
ClientConfig make_client_config(const Endpoint& endpoint, const tls::PemFiles& files,
                                const Properties& overrides = {});
// Checks the settings alone, without reading any file. Throws Error "config.bad_value".
void require_valid_producer(const Endpoint& endpoint);

// Splits an item of `setting` that is name=value. Throws Error "config.bad_value".
std::pair<std::string, std::string> read_property(const std::string& item,
                                                  std::string_view setting);
// The items of a setting that lists name=value. Throws Error "config.bad_value".
std::vector<std::pair<std::string, std::string>> read_properties(const Settings& settings,
                                                                 std::string_view setting);

// SASL's PLAIN with no TLS shows the password to the network. Unless the user has asked for that,
// such a client connects only to this machine.

// The errno with which such a client refuses an address, or 0.
int refusal_of(const sockaddr& address);
// Whether librdkafka's message for a failed connection is about that refusal.
bool is_refused_off_loopback(std::string_view words);

Problem clear_password();

}  // namespace rowtide::kafka
