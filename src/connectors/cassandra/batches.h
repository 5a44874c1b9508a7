#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "clients/cql/dispatch.h"
#include "sdk/settings.h"

namespace rowtide::cassandra {

struct BatchRules {
  bool logged = false;
  std::size_t bytes = 0;  // By measured_size().
  std::size_t rows = 0;
  std::size_t partitions = 0;
};

BatchRules batch_rules(const Settings& table_settings);

// A little more than the server counts for a row, which is its values and their timestamps.
std::size_t measured_size(cql::Binding binding);

// One row to put or delete.
struct Mutation {
  cql::Ring::Group replicas = 0;
  cql::Token token = 0;
  cql::Binding binding;
};

// Mutations as calls. A partition's rows go together, and a batch has only partitions of the same
// replicas, so that its coordinator passes no work on to others. Borrows the bindings' bytes.
class Batches {
 public:
  Batches(std::vector<Mutation> mutations, const BatchRules& rules);
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;

  // They take the groups of replicas in turn, to keep all nodes busy.
  std::span<const cql::Call> calls() const { return calls_; }

 private:
  std::vector<cql::Binding> bindings_;
  std::vector<cql::Call> calls_;
};

}  // namespace rowtide::cassandra
