#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/rows.h"

namespace rowtide {

// Numbers keys from 0, in the order in which they first come. Its hash table holds only the
// numbers, so that a whole batch's fits in the processor's cache.
class KeyNumbers {
 public:
  explicit KeyNumbers(std::size_t expected) {
    keys_.reserve(expected);
    numbers_.reserve(expected);
  }
  KeyNumbers(const KeyNumbers&) = delete;
  KeyNumbers& operator=(const KeyNumbers&) = delete;

  std::uint32_t number_of(std::string_view key) {
    return *numbers_.lazy_emplace(key, [&](const auto& construct) {
      construct(static_cast<std::uint32_t>(keys_.size()));
      keys_.push_back(bytes_.keep(key));
    });
  }

  // By number.
  std::span<const std::string_view> keys() const { return keys_; }

  void clear() {
    numbers_.clear();
    keys_.clear();
  }

 private:
  // Hashes and compares a number as its key.
  struct ByKey {
    using is_transparent = void;

    static std::string_view key(std::string_view given) { return given; }
    std::string_view key(std::uint32_t number) const { return (*keys)[number]; }
    std::size_t operator()(auto one) const { return absl::HashOf(key(one)); }
    bool operator()(auto one, auto other) const { return key(one) == key(other); }

    const std::vector<std::string_view>* keys;
  };

  Arena bytes_;
  std::vector<std::string_view> keys_;
  absl::flat_hash_set<std::uint32_t, ByKey, ByKey> numbers_{0, ByKey{&keys_}, ByKey{&keys_}};
};

}  // namespace rowtide
