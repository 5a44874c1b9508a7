#pragma once

#include <string>
#include <string_view>
#include <vector>

// Reads Java's key stores, JKS and PKCS#12, and lone certificates in DER form.

namespace rowtide::tls {

// What was read from a store, all in DER form.
struct KeyStore {
  // With a key, these are its chain, starting with its own certificate.
  std::vector<std::string> certificates;
  std::string key;  // PKCS#8, not encrypted.
};

// Both functions throw std::invalid_argument, which says why the bytes cannot be read.

// Every certificate. A JKS store is not checked for damage if `password` is empty.
KeyStore read_certificates(std::string_view bytes, const std::string& password);
// The first private key, if there is one, and its certificates.
KeyStore read_identity(std::string_view bytes, const std::string& password);

}  // namespace rowtide::tls
