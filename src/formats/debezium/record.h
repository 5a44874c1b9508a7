#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace rowtide::debezium {

// One record for a topic. It borrows all of its bytes.
struct Record {
  struct Header {
    std::string_view name;
    std::optional<std::string_view> value;
  };

  std::string_view topic;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;  // Absent for a tombstone.
  std::vector<Header> headers;
  std::optional<int> partition;  // If absent, the key's hash chooses it.
  bool is_for_all_partitions = false;
};

}  // namespace rowtide::debezium
