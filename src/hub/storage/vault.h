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
  // Creates the key file for a store that has never had a key. For any other store, throws Error if
  // the file is missing or holds a different key.
  Vault(const std::filesystem::path& key_file, HubStore& store);
  // For secrets that no store keeps. Creates the key file if it is missing.
  explicit Vault(const std::filesystem::path& key_file);
  ~Vault();

  // Encrypts to ASCII text. `owner` names the record, and open() fails for any other owner.
  std::string seal(std::string_view secret, std::string_view owner) const;
  // Throws Error "vault.damaged".
  std::string open(std::string_view sealed, std::string_view owner) const;

  // The same without Base64, for large data. open_bytes() gives nothing if the bytes were changed
  // or sealed for another owner.
  std::string seal_bytes(std::string_view secret, std::string_view owner) const;
  std::optional<std::string> open_bytes(std::string_view box, std::string_view owner) const;

 private:
  void read_key(const std::filesystem::path& key_file, bool may_create);
  void take_key(const std::filesystem::path& key_file, HubStore& store);

  std::array<unsigned char, 32> key_{};
};

}  // namespace rowtide::hub
