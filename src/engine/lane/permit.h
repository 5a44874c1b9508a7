#pragma once

#include <stop_token>

namespace rowtide {

// The right to work for a lane, where that can run out, as a hub's lease does in a cluster.
class Permit {
 public:
  virtual ~Permit() = default;

  // No work may start unless this is true.
  virtual bool is_valid() const = 0;
  // Cancels the work in hand.
  virtual std::stop_token lapsed() const = 0;
  // Called after each piece of work, by the thread that did it.
  virtual void note_work() = 0;
};

}  // namespace rowtide
