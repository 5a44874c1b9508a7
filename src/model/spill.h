#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/handle.h"

namespace rowtide {

// Records of a key and a value, too many for memory, to be read back grouped by key. What does not
// fit in its buffers goes to a file that has no name. One thread at a time.
class Spill {
 public:
  static constexpr std::size_t partitions = 64;

  struct Record {
    std::string_view key;
    std::string_view value;
  };

  explicit Spill(std::filesystem::path folder, std::uint64_t seed = 0)
      : folder_(std::move(folder)), seed_(seed) {}

  void add(Record record);

  std::size_t partition_of(std::string_view key) const;
  // Borrows each record for the call.
  void read(std::size_t partition, const std::function<void(Record)>& visit) const;

  // Visits every record once, in batches of about `most_bytes` at most. Records with the same key
  // are in the same batch.
  void read_groups(std::size_t most_bytes,
                   const std::function<void(const std::vector<Record>&)>& visit) const;

 private:
  struct Block {
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };
  struct Partition {
    std::vector<Block> written;
    std::string buffer;
    std::size_t bytes = 0;
  };

  void write_out(Partition& partition);
  void read_in(const Block& block, std::string& onto) const;

  std::filesystem::path folder_;
  std::uint64_t seed_;
  std::array<Partition, partitions> partitions_;
  File file_;
  std::uint64_t file_size_ = 0;
};

}  // namespace rowtide
