#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "sdk/source.h"
#include "state/store/store.h"

namespace rowtide {

// Keeps capture off a source that is another database than before, until some entity has been
// approved to use it. So a wrong URL leaves nothing on that server, and costs the journal nothing.
// Safe to call from several threads.
class SourceGuard {
 public:
  SourceGuard(Source& source, Store& store) : source_(source), store_(store) {}

  // Asks the source who it is. Saves a database that it admits in the pipeline's record.
  bool admits(Stop stop);
  // Throws problem() if it does not.
  void require(Stop stop);
  // Returns once it does.
  void await(Stop stop);

  // Set while the last answer was no. Never waits.
  std::optional<Problem> problem() const;
  // Whether it has begun to refuse since the last call.
  bool take_change() { return has_changed_.exchange(false); }
  // Grows with each answer that names another database than the one last admitted.
  std::uint64_t moves() const { return moves_; }

 private:
  Source& source_;
  Store& store_;
  std::mutex saving_;
  std::atomic<bool> refuses_ = false;
  std::atomic<bool> has_changed_ = false;
  std::atomic<std::uint64_t> moves_ = 0;
};

}  // namespace rowtide
