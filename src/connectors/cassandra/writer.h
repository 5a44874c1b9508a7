#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "clients/cql/dispatch.h"
#include "connectors/cassandra/database.h"
#include "sdk/settings.h"
#include "sdk/table_target.h"

namespace rowtide::cassandra {

// The kind and limits of a batch, from the entity's `batch` settings.
struct BatchRules {
  bool logged = false;
  std::size_t bytes = 0;  // By measured_size().
  std::size_t rows = 0;
  std::size_t partitions = 0;
};

BatchRules batch_rules(const Settings& table_settings);

// A row's size towards the server's batch limit, rounded up. The server counts the values and their
// timestamps.
std::size_t measured_size(cql::Binding binding);

// One row to put or delete.
struct Mutation {
  cql::Ring::Group replicas = 0;
  cql::Token token = 0;
  cql::Binding binding;
};

// Groups mutations into calls. A partition's rows go together, and a batch has only partitions with
// the same replicas, so that its coordinator forwards nothing to other nodes. Borrows the bindings'
// bytes.
class Batches {
 public:
  Batches(std::vector<Mutation> mutations, const BatchRules& rules);
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;

  // Consecutive calls go to different groups of replicas, to keep all nodes busy.
  std::span<const cql::Call> calls() const { return calls_; }

 private:
  std::vector<cql::Binding> bindings_;
  std::vector<cql::Call> calls_;
};

// A session whose writers write at once. It must not outlive `database`.
std::unique_ptr<TableSession> make_session(Database& database);

}  // namespace rowtide::cassandra
