#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "clients/cql/cluster.h"

namespace rowtide::cql {

// One request: a statement's run with one binding, or a batch of several.
struct Call {
  std::span<const Binding> bindings;
  std::optional<Token> token;  // Of the partition whose replicas should get it.
};

// What some calls share. Running the statement twice must do no harm.
struct Job {
  const Statement& statement;
  std::string keyspace;
  Parameters parameters;
  std::size_t most_in_flight = 1;
  // For writes. A call that is sent again gets a new timestamp, so that it replaces a list that the
  // first try may have written, and does not add to it.
  std::function<std::int64_t()> timestamp;
  // Told whenever a request is left with an unknown outcome.
  std::function<void()> on_doubt;
};

// Gets each call's last response, which may be a failure that trying again would not cure.
using OnResponse = std::function<void(const Call&, Response)>;

// Sends the calls, many at once and in no order, and returns when all are answered.
//
// A call that may pass is sent again after a pause, to another node if there is one, and fewer go
// at once after a sign of overload. It throws the last failure once six tries in a row, or two
// that outlast the time limit, have got no call through. If `on_response` throws, that is thrown
// when the calls in flight have ended.
void dispatch(Cluster& cluster, const Job& job, std::span<const Call> calls,
              const OnResponse& on_response, Stop stop);

}  // namespace rowtide::cql
