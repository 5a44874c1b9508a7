#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace rowtide {

// Tells one database from every other, whatever address or login reaches it. It survives restarts,
// and holds no secret.
struct DatabaseIdentity {
  // Empty where the server gives nothing to tell by.
  std::string id;
  // The ids of the databases that this one has replicated, and so may have been promoted to
  // replace. Systems whose standbys keep their primary's id need none.
  std::vector<std::string> predecessors;

  // Whether this is the database that had `earlier` as its id, or its promoted standby. An id that
  // is not known matches any.
  bool continues(const std::string& earlier) const {
    return earlier.empty() || id.empty() || id == earlier ||
           std::ranges::find(predecessors, earlier) != predecessors.end();
  }
};

}  // namespace rowtide
