#include "connectors/redshift/table_turns.h"

namespace rowtide::redshift {

void TableTurns::End::operator()(const TableName* table) const noexcept {
  const Lock lock(turns->mutex_);
  turns->uses_.find(*table)->second = {.ended_at = ++turns->count_};
  turns->ended_.notify_all();
}

TableTurns::Turn TableTurns::take(const TableName& table, std::chrono::milliseconds limit,
                                  Stop stop) {
  Lock lock(mutex_);
  const auto use = uses_.try_emplace(table).first;
  const auto is_free = [&] { return !use->second.is_taken; };
  if (!(limit.count() == 0 ? ended_.wait(lock, stop, is_free)
                           : ended_.wait_for(lock, stop, limit, is_free))) {
    throw_if_stopped(stop);
    return {nullptr, End{this}};
  }
  use->second.is_taken = true;
  return {&use->first, End{this}};
}

TableTurns::Count TableTurns::now() const {
  const Lock lock(mutex_);
  return count_;
}

bool TableTurns::was_used_since(const TableName& table, Count moment) const {
  const Lock lock(mutex_);
  const auto use = uses_.find(table);
  return use != uses_.end() && use->second.ended_at > moment;
}

}  // namespace rowtide::redshift
