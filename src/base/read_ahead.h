#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "base/problem.h"
#include "base/stop.h"

namespace rowtide {

// Joins many small reads into a few large ones. Whoever will need a value soon takes a ticket, and
// the first to redeem one reads for the next holders too. A value is always read after its ticket
// was taken. Safe to call from several threads.
template <typename Key, typename Value>
class ReadAhead {
  struct Slot;

 public:
  using Ticket = std::shared_ptr<Slot>;
  // Gives a value for each key, in their order.
  using Read = std::function<std::vector<Value>(const std::vector<Key>&)>;

  Ticket expect(Key key) {
    auto ticket = std::make_shared<Slot>(Slot{std::move(key)});
    const Lock lock(mutex_);
    while (!waiting_.empty() && waiting_.front().expired()) waiting_.pop_front();
    waiting_.push_back(ticket);
    return ticket;
  }

  // Gives nothing if the read failed, or was made too long ago. The caller then reads by itself,
  // and so meets its own failure and not another's.
  std::optional<Value> redeem(const Ticket& ticket, const Read& read, Stop stop) {
    Lock lock(mutex_);
    if (!was_read_.wait(lock, stop, [&] { return ticket->stage != Stage::reading; }))
      throw Cancelled{};
    if (ticket->stage == Stage::waiting) {
      const std::vector<Ticket> tickets = next_batch(ticket);
      lock.unlock();
      read_for(tickets, read);
      lock.lock();
    }
    if (!ticket->value || Clock::now() - ticket->read_at > freshness) return std::nullopt;
    return std::move(*std::exchange(ticket->value, nullptr));
  }

 private:
  using Clock = std::chrono::steady_clock;
  enum class Stage : std::uint8_t { waiting, reading, read };

  struct Slot {
    Key key;
    Stage stage = Stage::waiting;
    std::unique_ptr<Value> value;
    Clock::time_point read_at;
  };

  static constexpr std::size_t most_per_read = 250;
  static constexpr std::chrono::seconds freshness{5};

  std::vector<Ticket> next_batch(const Ticket& first) REQUIRES(mutex_) {
    std::vector<Ticket> tickets{first};
    first->stage = Stage::reading;
    for (; !waiting_.empty() && tickets.size() < most_per_read; waiting_.pop_front()) {
      Ticket other = waiting_.front().lock();
      if (!other || other->stage != Stage::waiting) continue;
      other->stage = Stage::reading;
      tickets.push_back(std::move(other));
    }
    return tickets;
  }

  void read_for(const std::vector<Ticket>& tickets, const Read& read) {
    std::vector<Value> values;
    try {
      std::vector<Key> keys;
      keys.reserve(tickets.size());
      for (const Ticket& ticket : tickets) keys.push_back(ticket->key);
      values = read(keys);
    } catch (const std::exception& failure) {
      log::debug("catalog", failure.what());
    }
    const Lock lock(mutex_);
    for (std::size_t index = 0; index < tickets.size(); ++index) {
      Slot& slot = *tickets[index];
      if (!values.empty()) slot.value = std::make_unique<Value>(std::move(values[index]));
      slot.stage = Stage::read;
      slot.read_at = Clock::now();
    }
    was_read_.notify_all();
  }

  Mutex mutex_;  // Also guards every Slot but its key.
  ConditionVariable was_read_;
  std::deque<std::weak_ptr<Slot>> waiting_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
