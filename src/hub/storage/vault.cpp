#include "hub/storage/vault.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sodium.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/handle.h"
#include "hub/auth/secrets.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view sealed_prefix = "v1:";
constexpr std::size_t nonce_size = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_size = crypto_aead_xchacha20poly1305_ietf_ABYTES;

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

[[noreturn]] void refuse_key(const std::filesystem::path& file, std::string cause) {
  throw Error({.code = "vault.bad_key",
               .summary = fmt::format("Cannot use {} as the hub's key.", file.string()),
               .cause = std::move(cause),
               .fix = "Name the file with --key-file. A hub that has run needs the key that it "
                      "first had, so restore that one."});
}

// Syncs the file and its folder, so that a crash cannot lose a key that data was sealed with.
void write_new_key(const std::filesystem::path& path) {
  const File file(fdopen(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "w"));
  const File folder(std::fopen(absolute(path).parent_path().c_str(), "re"));
  if (!file || !folder || std::fputs((new_secret() + "\n").c_str(), file.get()) < 0 ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      fsync(fileno(folder.get())) != 0) {
    refuse_key(path, "It cannot be made. Check that its folder exists and can be written.");
  }
}

}  // namespace

Vault::Vault(const std::filesystem::path& key_file, HubStore& store) {
  start_sodium();
  // Hubs that start together on an empty store must not each make a key of their own.
  store.transaction([&] { take_key(key_file, store); });
}

Vault::Vault(const std::filesystem::path& key_file) {
  start_sodium();
  read_key(key_file, /*may_create=*/true);
}

void Vault::read_key(const std::filesystem::path& key_file, bool may_create) {
  if (std::error_code unknown; may_create && !exists(key_file, unknown)) write_new_key(key_file);

  std::ifstream file(key_file);
  if (!file) refuse_key(key_file, std::strerror(errno));
  std::string hex;
  file.width(2 * std::ssize(key_) + 1);
  file >> hex;
  if (hex.size() != 2 * key_.size() || sodium_hex2bin(key_.data(), key_.size(), hex.data(),
                                                      hex.size(), nullptr, nullptr, nullptr) != 0) {
    refuse_key(key_file, "It does not hold 64 hexadecimal digits.");
  }
}

void Vault::take_key(const std::filesystem::path& key_file, HubStore& store) {
  const Records<std::string> settings(store, "settings");
  const std::optional<std::string> known = settings.find("key");
  read_key(key_file, /*may_create=*/!known);
  const std::string found = digest({reinterpret_cast<const char*>(key_.data()), key_.size()});
  if (!known) settings.put("key", found);
  if (known && *known != found) refuse_key(key_file, "The store was encrypted with another key.");
}

Vault::~Vault() { sodium_memzero(key_.data(), key_.size()); }

std::string Vault::seal_bytes(std::string_view secret, std::string_view owner) const {
  std::string box(nonce_size + secret.size() + tag_size, '\0');
  randombytes_buf(box.data(), nonce_size);
  crypto_aead_xchacha20poly1305_ietf_encrypt(bytes_of(box) + nonce_size, nullptr, bytes_of(secret),
                                             secret.size(), bytes_of(owner), owner.size(), nullptr,
                                             bytes_of(box), key_.data());
  return box;
}

std::optional<std::string> Vault::open_bytes(std::string_view box, std::string_view owner) const {
  if (box.size() < nonce_size + tag_size) return std::nullopt;
  std::string secret(box.size() - nonce_size - tag_size, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(
          bytes_of(secret), nullptr, nullptr, bytes_of(box) + nonce_size, box.size() - nonce_size,
          bytes_of(owner), owner.size(), bytes_of(box), key_.data()) != 0) {
    return std::nullopt;
  }
  return secret;
}

std::string Vault::seal(std::string_view secret, std::string_view owner) const {
  return std::string(sealed_prefix) + absl::Base64Escape(seal_bytes(secret, owner));
}

std::string Vault::open(std::string_view sealed, std::string_view owner) const {
  std::string box;
  if (sealed.starts_with(sealed_prefix) &&
      absl::Base64Unescape(std::string(sealed.substr(sealed_prefix.size())), &box)) {
    if (std::optional<std::string> secret = open_bytes(box, owner)) return *std::move(secret);
  }
  throw Error({.code = "vault.damaged",
               .summary = fmt::format("The stored secrets of {} cannot be decrypted.", owner),
               .cause = "The record was changed by something other than the hub.",
               .fix = "Restore the state from a backup."});
}

}  // namespace rowtide::hub
