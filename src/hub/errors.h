#pragma once

#include <chrono>
#include <span>
#include <string>
#include <utility>

#include "base/problem.h"

namespace rowtide::hub {

// The hub has turned a request down. The subclass says why, and the API gives each its status.
class Refused : public Error {
 public:
  using Error::Error;
};

// The request names something that does not exist.
class NotFound : public Refused {
 public:
  using Refused::Refused;
};

// The request is sound, but clashes with how things stand now.
class Conflict : public Refused {
 public:
  using Refused::Refused;
};

// This hub cannot serve the request at the moment, but may soon.
class Unavailable : public Refused {
 public:
  using Refused::Refused;
};

// The caller has not proved who they are.
class Unauthenticated : public Refused {
 public:
  using Refused::Refused;
};

// The caller, or the link that they hold, does not allow the request.
class Forbidden : public Refused {
 public:
  using Refused::Refused;
};

// The caller has tried too often, and must wait before trying again.
class TooMany : public Refused {
 public:
  TooMany(Problem problem, std::chrono::seconds wait) : Refused(std::move(problem)), wait_(wait) {}

  std::chrono::seconds wait() const noexcept { return wait_; }

 private:
  std::chrono::seconds wait_;
};

// With the kind "pipeline", their codes are "pipeline.not_found", "pipeline.exists" and
// "pipeline.changed".
NotFound not_found(const std::string& kind, const std::string& name);
Conflict already_exists(const std::string& kind, const std::string& name);
Conflict changed_meanwhile(const std::string& kind, const std::string& name);

// Whether every problem is of the area "config.". The docs promise that those mean status 400 from
// the API and exit code 2 from a command.
bool is_bad_input(std::span<const Problem> problems);

}  // namespace rowtide::hub
