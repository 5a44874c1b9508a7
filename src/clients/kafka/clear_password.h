#pragma once

#include <librdkafka/rdkafka.h>
#include <sys/socket.h>

#include <string_view>

#include "base/problem.h"
#include "sdk/connector.h"

// SASL's PLAIN with no TLS shows the password to the network. Unless the user has asked for that,
// such a client connects only to this machine.

namespace rowtide::kafka {

// Throws Error "kafka.clear_password" if the client would log in so at one of its first brokers.
// If not, it still refuses any other address that a broker advertises.
void keep_password_on_loopback(rd_kafka_conf_t& config, const Endpoint& endpoint);

// The errno with which such a client refuses an address, or 0.
int refusal_of(const sockaddr& address);
// Whether a client's words for a failed connection tell of that refusal.
bool is_refused_off_loopback(std::string_view words);

Problem clear_password();

}  // namespace rowtide::kafka
