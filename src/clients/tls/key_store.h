#pragma once

#include <string>
#include <string_view>
#include <vector>

// Java's key stores, JKS and PKCS#12, and a lone certificate in DER form.

namespace rowtide::tls {

// All in DER form.
struct KeyStore {
  std::vector<std::string> certificates;  // With a key: its own, and then those that signed it.
  std::string key;                        // PKCS#8, not encrypted.
};

// Both throw std::invalid_argument, which says why the bytes cannot be read.

// Every certificate. A JKS store is not checked for damage if `password` is empty.
KeyStore read_certificates(std::string_view bytes, const std::string& password);
// The first private key, if there is one, and its certificates.
KeyStore read_identity(std::string_view bytes, const std::string& password);

}  // namespace rowtide::tls
