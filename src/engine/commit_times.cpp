#include "engine/commit_times.h"

#include <stdexcept>

#include "engine/ledger.h"
#include "model/packing.h"

// A note is pairs of numbers: a key's digest, and microseconds since 1970.

namespace rowtide {
namespace {

std::uint64_t key_digest(Row key) {
  std::uint64_t all = 0;
  for (const Cell cell : key) all = digest(cell, all);
  return all;
}

}  // namespace

CommitTimes::CommitTimes(std::string_view note) {
  try {
    for (Unpacker in(note); !in.done();) {
      const std::uint64_t key = in.number();
      by_digest_[key] = Time(std::chrono::microseconds(static_cast<std::int64_t>(in.number())));
    }
  } catch (const std::out_of_range&) {
    by_digest_.clear();
  }
}

std::optional<CommitTimes::Time> CommitTimes::of(Row key) const {
  if (by_digest_.empty()) return std::nullopt;
  const auto found = by_digest_.find(key_digest(key));
  return found == by_digest_.end() ? std::nullopt : std::optional(found->second);
}

void CommitTimes::set(Row key, std::optional<Time> time) {
  if (time) {
    by_digest_[key_digest(key)] = *time;
  } else {
    by_digest_.erase(key_digest(key));
  }
}

void CommitTimes::add_to_note(Row key, std::string& note) const {
  const std::optional<Time> time = of(key);
  if (!time) return;
  pack_number(note, key_digest(key));
  pack_number(note, static_cast<std::uint64_t>(time->time_since_epoch().count()));
}

}  // namespace rowtide
