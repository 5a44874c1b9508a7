#pragma once

#include "base/problem.h"
#include "sdk/reopen.h"
#include "state/store/records.h"

// What ends a lane's step early, besides a failure.

namespace rowtide {

// The log has rows whose columns are not those that the lane knows.
class LayoutChanged : public SchemaChanged {};

// Only copying again can make the target right. what() is the reason, for the user.
class NeedsResync : public Reopen {
 public:
  explicit NeedsResync(const std::string& reason, Sweep sweep = Sweep::missed)
      : Reopen(reason), sweep_(sweep) {}

  Sweep sweep() const noexcept { return sweep_; }

 private:
  Sweep sweep_;
};

// A row stops its entity, under `on_bad_row: stop`.
class RowRefused : public Error {
 public:
  using Error::Error;
};

// The entity waits for a person to deal with a schema change.
class Held : public Error {
 public:
  using Error::Error;
};

}  // namespace rowtide
