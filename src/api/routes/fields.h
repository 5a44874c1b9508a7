#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "api/server/schema.h"

// What several of the hub's own routes take.

namespace rowtide::hub {

Field user_name_field();
Field new_password_field(Presence presence = Presence::required);
Schema role_schema();

// A page of a log, from its newest entry back.
struct Page {
  static std::vector<Field> fields();
  explicit Page(const Json& query);

  std::uint64_t before = 0;
  std::size_t limit;
};

}  // namespace rowtide::hub
