#include "formats/debezium/masks.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <openssl/evp.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

std::string hex_digest(const EVP_MD& algorithm, const std::string& input) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(input.data(), input.size(), digest.data(), &size, &algorithm, nullptr) != 1) {
    throw std::runtime_error("OpenSSL failed to compute a digest");
  }
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), size});
}

}  // namespace

void mask_with_asterisks(Field& field, std::size_t count) {
  field.null_json = json_string(std::string(count, '*'));
  field.codec.unavailable = field.null_json;
  field.codec.write = [mask = field.null_json](std::string& out, std::string_view) { out += mask; };
}

void mask_with_hash(Field& field, const std::string& rule, std::size_t longest) {
  const std::vector<std::string> parts = absl::StrSplit(rule, absl::MaxSplits(' ', 2));
  const std::shared_ptr<EVP_MD> algorithm(EVP_MD_fetch(nullptr, parts.at(1).c_str(), nullptr),
                                          EVP_MD_free);
  if (!algorithm) {
    throw Error({.code = "config.bad_value",
                 .summary = "A rule in `columns.hash` names an unknown algorithm.",
                 .fix = "Name one such as SHA-256, SHA-512, SHA3-256, SHA-1 or MD5."});
  }
  field.codec.write = [=, write = field.codec.write](std::string& out, std::string_view value) {
    const std::string input = parts[0] == "v1" ? serialized_string(value) : std::string(value);
    write(out, hex_digest(*algorithm, parts[2] + input).substr(0, longest));
  };
}

void truncate_to(Field& field, std::size_t length, bool is_bytes) {
  field.codec.write = [=, write = field.codec.write](std::string& out, std::string_view value) {
    write(out, is_bytes ? value.substr(0, 2 + 2 * length) : first_utf16_units(value, length));
  };
}

}  // namespace rowtide::debezium
