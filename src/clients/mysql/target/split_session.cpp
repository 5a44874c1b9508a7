#include "clients/mysql/target/split_session.h"

#include <algorithm>
#include <exception>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "clients/mysql/settings.h"

namespace rowtide::mysql {
namespace {

class SplitSession final : public TableSession {
 public:
  SplitSession(Cluster& cluster, EntityTurns& turns) : cluster_(cluster), turns_(turns) {}

  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override {
    return part_for(mapping.table.schema).open_writer(mapping, stop);
  }

  std::vector<Problem> commit(Stop stop) override {
    std::vector<Problem> warnings;
    for (WriteSession* part : parts())
      std::ranges::move(part->commit(stop), std::back_inserter(warnings));
    return warnings;
  }

  // No part may keep its writes because another has failed to roll back.
  void rollback(Stop stop) override {
    std::exception_ptr failure;
    for (WriteSession* part : parts()) {
      try {
        part->rollback(stop);
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  void limit_lock_waits(std::chrono::milliseconds limit) override {
    const Lock lock(mutex_);
    lock_wait_ = limit;
    for (auto& [database, part] : parts_) part.limit_lock_waits(limit);
  }

 private:
  WriteSession& part_for(const std::string& database) {
    const Lock lock(mutex_);
    // One more part could wait for ever for a connection that the others hold.
    if (!parts_.contains(database) && parts_.size() >= cluster_.most_long_leases()) {
      throw bad_setting(
          "`max_connections` is too low to keep a transaction open in each database.",
          "Raise it to three more than the target's databases, or set `atomicity: table`.");
    }
    const auto [found, is_new] = parts_.try_emplace(database, cluster_, turns_, /*is_atomic=*/true);
    if (is_new) found->second.limit_lock_waits(lock_wait_);
    return found->second;
  }

  std::vector<WriteSession*> parts() {
    const Lock lock(mutex_);
    std::vector<WriteSession*> all;
    all.reserve(parts_.size());
    for (auto& [database, part] : parts_) all.push_back(&part);
    return all;
  }

  Cluster& cluster_;
  EntityTurns& turns_;
  Mutex mutex_;
  std::map<std::string, WriteSession> parts_ GUARDED_BY(mutex_);
  std::chrono::milliseconds lock_wait_ GUARDED_BY(mutex_){};
};

}  // namespace

std::unique_ptr<TableSession> make_split_session(Cluster& cluster, EntityTurns& turns) {
  return std::make_unique<SplitSession>(cluster, turns);
}

}  // namespace rowtide::mysql
