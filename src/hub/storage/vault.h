#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// Encrypts what the store must not hold in the clear, with a key from a file outside the store.
// Safe to call from several threads.
class Vault {
 public:
  // Makes the key for a store that has never had one. Throws Error if the file is missing for a
  // store that has, or holds another key.
  Vault(const std::filesystem::path& key_file, HubStore& store);
  ~Vault();

  // Returns ASCII. `owner` names the record, so that a sealed text opens for no other.
  std::string seal(std::string_view secret, std::string_view owner) const;
  // Throws Error "vault.damaged".
  std::string open(std::string_view sealed, std::string_view owner) const;

  // The same as bytes, for bulk. Nothing opens if it was changed, or sealed for another owner.
  std::string seal_bytes(std::string_view secret, std::string_view owner) const;
  std::optional<std::string> open_bytes(std::string_view box, std::string_view owner) const;

 private:
  void take_key(const std::filesystem::path& key_file, HubStore& store);

  std::array<unsigned char, 32> key_{};
};

}  // namespace rowtide::hub
