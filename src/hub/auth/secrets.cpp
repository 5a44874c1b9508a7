#include "hub/auth/secrets.h"

#include <absl/strings/escaping.h>
#include <sodium.h>

#include <array>
#include <new>
#include <stdexcept>

#include "base/mutex.h"

namespace rowtide::hub {
namespace {

// Guards no data. Each hash takes 64 MiB, so only one runs at a time.
Mutex argon2_turn;

}  // namespace

void start_sodium() {
  if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
}

std::string new_secret() {
  std::string bytes(32, '\0');
  randombytes_buf(bytes.data(), bytes.size());
  return absl::BytesToHexString(bytes);
}

std::string digest(std::string_view secret) {
  std::string hash(crypto_generichash_BYTES, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                     reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), nullptr,
                     0);
  return absl::BytesToHexString(hash);
}

bool secrets_equal(std::string_view one, std::string_view other) {
  return one.size() == other.size() && sodium_memcmp(one.data(), other.data(), one.size()) == 0;
}

std::string hash_password(std::string_view password) {
  const Lock lock(argon2_turn);
  std::array<char, crypto_pwhash_argon2id_STRBYTES> hash{};
  if (crypto_pwhash_argon2id_str(hash.data(), password.data(), password.size(),
                                 crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
                                 crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE) != 0) {
    throw std::bad_alloc{};
  }
  return hash.data();
}

bool password_matches(std::string_view password, const std::string& hash) {
  const Lock lock(argon2_turn);
  return crypto_pwhash_argon2id_str_verify(hash.c_str(), password.data(), password.size()) == 0;
}

}  // namespace rowtide::hub
