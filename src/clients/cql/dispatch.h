#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "clients/cql/cluster.h"

namespace rowtide::cql {

// One request: a statement with one binding, or a batch with several.
struct Call {
  std::span<const Binding> bindings;
  std::optional<Token> token;  // Routes the call to this partition's replicas.
};

// The statement and options that a set of calls share. The statement must be safe to repeat.
struct Job {
  const Statement& statement;
  std::string keyspace;
  Parameters parameters;
  std::size_t most_in_flight = 1;
  // For writes. A call that is sent again gets a new timestamp, so that it replaces a list that the
  // first try may have written, and does not add to it.
  std::function<std::int64_t()> timestamp;
  // Called whenever a request ends or is abandoned with an unknown outcome.
  std::function<void()> on_unknown_outcome;
};

// Gets each call's last response, which may be a failure that trying again would not cure.
using OnResponse = std::function<void(const Call&, Response)>;

// Sends the calls, many at once and in no order, and returns when all are answered.
//
// After a transient failure a call is sent again following a pause, to another node if there is
// one. After a sign of overload, fewer calls go at once. The last failure is thrown once six rounds
// in a row, or two that outlast the time limit, have completed no call. An exception from
// `on_response` is rethrown when the calls in flight have ended.
void dispatch(Cluster& cluster, const Job& job, std::span<const Call> calls,
              const OnResponse& on_response, Stop stop);

}  // namespace rowtide::cql
