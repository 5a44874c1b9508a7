#include "sdk/sql/staging.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace rowtide::sql {

std::string entity_digest(std::string_view owner) {
  return fmt::format("{:016x}", XXH3_64bits(owner.data(), owner.size()));
}

std::string insert_staged(std::string_view table, std::string_view columns,
                          std::string_view staging) {
  return fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", table, columns, staging);
}

}  // namespace rowtide::sql
