#pragma once

#include <absl/strings/escaping.h>

#include <optional>
#include <string>
#include <vector>

#include "clients/cql/response.h"
#include "clients/cql/wire.h"

namespace rowtide::cql {

// Spaces are ignored.
inline std::string from_hex(std::string hex) {
  std::erase(hex, ' ');
  return absl::HexStringToBytes(hex);
}

// A list or a set, or with `per_element` 2 a map.
inline std::string collection_of(const std::vector<std::string>& parts,
                                 std::size_t per_element = 1) {
  std::string bytes;
  append_number(bytes, static_cast<std::int32_t>(parts.size() / per_element));
  for (const std::string& part : parts) append_bytes(bytes, part);
  return bytes;
}

std::optional<Fault> fault_from(const auto& action) {
  try {
    action();
  } catch (const Failure& failure) {
    return failure.fault();
  }
  return std::nullopt;
}

}  // namespace rowtide::cql
