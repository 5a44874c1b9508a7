#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide::hub {

// What the hub keeps: collections of records by key, and logs. Each value is JSON text, which only
// its owner reads; docs/formats.md lists them. Safe to call from several threads. A write is
// durable when it returns, or when the transaction around it does. Throws Error.
class HubStore {
 public:
  struct Record {
    std::string key;
    std::string value;
  };
  struct Entry {
    std::uint64_t id = 0;  // Rises, and is never used again.
    std::string value;
  };

  static constexpr std::uint64_t end_of_log = INT64_MAX;  // Above every id.

  virtual ~HubStore() = default;

  virtual std::optional<std::string> get(std::string_view collection, std::string_view key) = 0;
  // In the order of their keys' bytes.
  virtual std::vector<Record> list(std::string_view collection) = 0;
  virtual void put(std::string_view collection, std::string_view key, std::string_view value) = 0;
  // Returns whether the record existed.
  virtual bool remove(std::string_view collection, std::string_view key) = 0;
  virtual void clear(std::string_view collection) = 0;

  // Returns the new entry's id. Only the last `keep` entries are retained.
  virtual std::uint64_t append(std::string_view log, std::string_view value, std::size_t keep) = 0;
  // Up to `limit` entries with ids below `before`, the newest first.
  virtual std::vector<Entry> read(std::string_view log, std::uint64_t before,
                                  std::size_t limit) = 0;

  // The names of the collections and the logs that are not empty.
  virtual std::vector<std::string> collections() = 0;
  virtual std::vector<std::string> logs() = 0;

  // Keeps all that `work` writes, or none of it, and lets no other writer in between. Transactions
  // may nest. Others wait meanwhile, so `work` must be quick.
  virtual void transaction(const std::function<void()>& work) = 0;
};

}  // namespace rowtide::hub
