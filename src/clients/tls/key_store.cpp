#include "clients/tls/key_store.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

#include "base/handle.h"

namespace rowtide::tls {
namespace {

constexpr std::string_view jks_magic = "\xFE\xED\xFE\xED";
constexpr std::size_t digest_size = SHA_DIGEST_LENGTH;
constexpr auto wrong_password = "The password is wrong, or the file is damaged.";

// Clears OpenSSL's error queue, or the next TLS call on this thread would report this error.
[[noreturn]] void refuse_store(const char* why) {
  ERR_clear_error();
  throw std::invalid_argument(why);
}

const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

template <typename T, auto release>
Handle<T, release> from_der(T* (*decode)(T**, const unsigned char**, long), std::string_view der) {
  const unsigned char* start = unsigned_bytes(der);
  Handle<T, release> decoded(decode(nullptr, &start, static_cast<long>(der.size())));
  ERR_clear_error();
  return decoded;
}

template <typename T>
std::string to_der(int (*encode)(const T*, unsigned char**), const T* object) {
  std::string der(static_cast<std::size_t>(std::max(encode(object, nullptr), 0)), '\0');
  auto* start = reinterpret_cast<unsigned char*>(der.data());
  encode(object, &start);
  return der;
}

std::string sha1(std::string_view bytes) {
  std::string digest(digest_size, '\0');
  SHA1(unsigned_bytes(bytes), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

// Encodes text as Java does for a password: in UTF-16, big-endian.
std::string java_characters(const std::string& text) {
  int size = 0;
  const auto release = [](unsigned char* memory) { OPENSSL_free(memory); };
  const std::unique_ptr<unsigned char, decltype(release)> units(
      OPENSSL_utf82uni(text.c_str(), -1, nullptr, &size));
  if (!units) refuse_store(wrong_password);
  return {units.get(), units.get() + size - 2};  // Less the terminator.
}

// JKS stores a key as a salt, the key XORed with a chain of digests of the password and the salt,
// and a checksum.
std::string unlock_jks_key(std::string_view entry, const std::string& password) {
  const auto wrapper = from_der<X509_SIG, X509_SIG_free>(d2i_X509_SIG, entry);
  const ASN1_OCTET_STRING* octets = nullptr;
  if (wrapper) X509_SIG_get0(wrapper.get(), nullptr, &octets);
  if (octets == nullptr || std::cmp_less(octets->length, 2 * digest_size)) {
    refuse_store("Its private key is damaged.");
  }
  const std::string locked(octets->data, octets->data + octets->length);
  const std::string secret = java_characters(password);
  std::string pad = locked.substr(0, digest_size);
  std::string key = locked.substr(digest_size, locked.size() - 2 * digest_size);
  for (std::size_t at = 0; at < key.size(); ++at) {
    if (at % digest_size == 0) pad = sha1(pad.insert(0, secret));
    key[at] = static_cast<char>(key[at] ^ pad[at % digest_size]);
  }
  if (!locked.ends_with(sha1(secret + key))) refuse_store(wrong_password);
  return key;
}

class JksReader {
 public:
  struct Entry {
    std::string_view locked_key;  // Empty for a trusted certificate.
    std::vector<std::string> certificates;
  };

  explicit JksReader(std::string_view bytes) : rest_(bytes.substr(jks_magic.size())) {}

  std::vector<Entry> entries() {
    if (number(4) != 2) refuse_store("It is of an unknown version of JKS.");
    std::vector<Entry> all;
    for (std::size_t left = number(4); left > 0; --left) all.push_back(entry());
    return all;
  }

 private:
  Entry entry() {
    const bool has_key = number(4) == 1;
    take(number(2));  // Its alias.
    take(8);          // When it was made.
    Entry read{.locked_key = has_key ? take(number(4)) : ""};
    for (std::size_t left = has_key ? number(4) : 1; left > 0; --left) {
      take(number(2));  // "X.509"
      read.certificates.emplace_back(take(number(4)));
    }
    return read;
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) refuse_store("It ends too soon.");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::size_t number(std::size_t size) {
    std::size_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  std::string_view rest_;
};

void release_certificates(STACK_OF(X509) * stack) { sk_X509_pop_free(stack, X509_free); }

KeyStore read_pkcs12(std::string_view bytes, const std::string& password) {
  const auto store = from_der<PKCS12, PKCS12_free>(d2i_PKCS12, bytes);
  if (!store) refuse_store("It is not PEM, a DER certificate, PKCS#12 or JKS.");
  // Stores from Java 8 are encrypted with RC2.
  [[maybe_unused]] static const OSSL_PROVIDER* const old_ciphers =
      OSSL_PROVIDER_try_load(nullptr, "legacy", /*retain_fallbacks=*/1);

  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  if (PKCS12_parse(store.get(), password.c_str(), &key, &own, &others) != 1) {
    refuse_store(wrong_password);
  }
  const Handle<EVP_PKEY, EVP_PKEY_free> owned_key(key);
  const Handle<X509, X509_free> owned_certificate(own);
  const Handle<STACK_OF(X509), release_certificates> owned_others(others);

  KeyStore read;
  if (own != nullptr) {
    const Handle<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> pkcs8(EVP_PKEY2PKCS8(key));
    read = {{to_der(i2d_X509, own)}, to_der(i2d_PKCS8_PRIV_KEY_INFO, pkcs8.get())};
  }
  for (int index = 0; index < sk_X509_num(others); ++index) {
    read.certificates.push_back(to_der(i2d_X509, sk_X509_value(others, index)));
  }
  ERR_clear_error();
  return read;
}

KeyStore read_der(std::string_view bytes, const std::string& password) {
  if (from_der<X509, X509_free>(d2i_X509, bytes)) return {{std::string(bytes)}};
  return read_pkcs12(bytes, password);
}

}  // namespace

KeyStore read_certificates(std::string_view bytes, const std::string& password) {
  if (!bytes.starts_with(jks_magic)) return {read_der(bytes, password).certificates};
  KeyStore read;
  for (const JksReader::Entry& entry : JksReader(bytes).entries()) {
    read.certificates.insert(read.certificates.end(), entry.certificates.begin(),
                             entry.certificates.end());
  }
  const std::string body(bytes.substr(0, bytes.size() - digest_size));
  // The JKS format mixes this fixed phrase into its checksum.
  if (!password.empty() &&
      !bytes.ends_with(sha1(java_characters(password) + "Mighty Aphrodite" + body))) {
    refuse_store(wrong_password);
  }
  return read;
}

KeyStore read_identity(std::string_view bytes, const std::string& password) {
  if (!bytes.starts_with(jks_magic)) return read_der(bytes, password);
  for (JksReader::Entry& entry : JksReader(bytes).entries()) {
    if (entry.locked_key.empty()) continue;
    return {std::move(entry.certificates), unlock_jks_key(entry.locked_key, password)};
  }
  refuse_store("It holds no private key.");
}

}  // namespace rowtide::tls
