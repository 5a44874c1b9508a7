#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>

#include "base/mutex.h"
#include "engine/status.h"
#include "model/rows.h"
#include "state/store/store.h"

namespace rowtide {

// The rows of one entity that the target has refused, by source key. Such a row is said to be
// parked. Every change is saved before it returns. Safe to call from several threads.
class Quarantine {
 public:
  static constexpr std::size_t capacity = 10'000;

  enum class Which : std::uint8_t { all, conflicts };

  Quarantine(Store& store, std::string entity, SharedStatus& status);

  // Parks `refused`, and frees the other keys in `written`, whose rows are on the target now.
  // Throws Error "quarantine.full", having parked nothing.
  void update(std::span<const QuarantinedRow> refused, const Rows& written);
  void clear();

  bool empty() const;
  // How many of these keys are parked.
  std::size_t count_of(const Rows& keys) const;
  // Leaves out keys that hold a NULL, which no lookup can find.
  Rows keys(Which which, std::size_t width) const;

  // Whether a row that clashed with another has been parked since the last call of retried().
  bool has_new_conflicts() const;
  void retried();
  std::optional<Problem> first_conflict() const;

 private:
  void show_count() REQUIRES(mutex_);

  Store& store_;
  const std::string entity_;
  SharedStatus& status_;

  mutable Mutex mutex_;
  std::set<std::string> keys_ GUARDED_BY(mutex_);
  std::map<std::string, Problem> conflicts_ GUARDED_BY(mutex_);
  bool has_new_conflicts_ GUARDED_BY(mutex_) = false;
};

}  // namespace rowtide
