#pragma once

#include <stdexcept>
#include <string>

#include "base/problem.h"
#include "sdk/table_reader.h"
#include "state/store/records.h"

// What ends a lane's step early, besides a failure.

namespace rowtide {

// The entity's record has changed under its open table, so the lane must open that again.
class Reopen : public std::exception {};

// The log has rows whose columns are not those that the lane knows.
class LayoutChanged : public SchemaChanged {};

// Only copying again can make the target right. what() is the reason, for the user.
class NeedsResync : public std::runtime_error {
 public:
  explicit NeedsResync(const std::string& reason, Sweep sweep = Sweep::missed)
      : std::runtime_error(reason), sweep_(sweep) {}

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
