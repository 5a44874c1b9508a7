// Any bytes are a key store or are refused, and leave no error behind in OpenSSL.

#include <openssl/err.h>

#include <stdexcept>

#include "clients/tls/key_store.h"
#include "fuzzing.h"

void rowtide::fuzz(Input& input) {
  const std::string_view bytes = input.rest();
  for (const auto read : {tls::read_certificates, tls::read_identity}) {
    for (const char* password : {"", "pässword"}) {
      accepts<std::invalid_argument>([&] { read(bytes, password); });
      require(ERR_peek_error() == 0);
    }
  }
}
