#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "base/pool.h"
#include "base/stop.h"

// For targets that load a batch into a staging table, and merge it from there.

namespace rowtide::sql {

// Sixteen hex digits for a TableMapping::owner. Later releases must give the same digits, to find
// the staging tables and the server sessions of earlier ones.
std::string entity_digest(std::string_view owner);

// Copies the staged rows into `table`. All three arguments are already quoted.
std::string insert_staged(std::string_view table, std::string_view columns,
                          std::string_view staging);

// Lets one writer at a time use a thing, such as a staging table, that is named by a Key. Unlike a
// wait for a mutex, a wait for a turn can be stopped. Safe to call from several threads.
template <typename Key>
class Turns {
 public:
  // What the holder of a turn leaves for the next.
  struct State {
    // The statement that made the staging table, while that table is known to be empty.
    std::string staging_definition;

    static bool reusable() { return true; }
  };
  using Turn = typename Pool<State>::Lease;

  // Call it before leasing a connection, because the turn's holder may be waiting for one.
  Turn take(const Key& key, Stop stop) {
    Lock lock(mutex_);
    Pool<State>& pool =
        pools_.try_emplace(key, 1, [](Stop) { return std::make_unique<State>(); }).first->second;
    lock.unlock();
    return pool.lease(stop);
  }

 private:
  Mutex mutex_;
  std::map<Key, Pool<State>> pools_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::sql
