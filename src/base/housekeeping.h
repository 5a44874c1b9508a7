#pragma once

#include <functional>
#include <list>

namespace rowtide {

// Runs a chore about once a second until this object is destroyed. One thread runs all chores of
// the process, so a chore must be quick, must not throw, and must not make or destroy a
// Housekeeping.
class Housekeeping {
 public:
  explicit Housekeeping(std::function<void()> chore);
  // Waits for the chore, if it is running.
  ~Housekeeping();
  Housekeeping(const Housekeeping&) = delete;
  Housekeeping& operator=(const Housekeeping&) = delete;

 private:
  std::list<std::function<void()>>::iterator entry_;
};

}  // namespace rowtide
