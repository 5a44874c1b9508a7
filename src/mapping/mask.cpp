#include "mapping/mask.h"

#include <fmt/core.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include <algorithm>
#include <array>

#include "mapping/characters.h"

namespace rowtide {
namespace {

constexpr std::size_t hash_length = std::size_t{2} * crypto_hash_sha256_BYTES;

void write_hash(std::string& out, std::string_view salt, std::string_view value) {
  crypto_hash_sha256_state state;
  crypto_hash_sha256_init(&state);
  for (const std::string_view part : {salt, value}) {
    crypto_hash_sha256_update(&state, reinterpret_cast<const unsigned char*>(part.data()),
                              part.size());
  }
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};
  crypto_hash_sha256_final(&state, digest.data());
  out.resize(hash_length);
  sodium_bin2hex(out.data(), hash_length + 1, digest.data(), digest.size());
}

}  // namespace

std::string_view apply_mask(const Mask& mask, std::string_view value, std::string& buffer) {
  if (mask.method == Mask::Method::fixed) return mask.text;
  if (mask.method == Mask::Method::truncate) {
    return first_characters(value, static_cast<std::size_t>(mask.length));
  }
  write_hash(buffer, mask.text, value);
  return buffer;
}

std::string mask_digest(std::string_view description) {
  std::string digest;
  write_hash(digest, "mask ", description);
  return digest.substr(0, hash_length / 4);
}

std::string mask_name(const Mask& mask) {
  return mask_digest(
      fmt::format("{} {} {}", static_cast<int>(mask.method), mask.length, mask.text));
}

Type masked_type(const Mask& mask) {
  if (mask.method == Mask::Method::truncate) return {.length = mask.length};
  if (mask.method == Mask::Method::hash) return {.length = static_cast<int>(hash_length)};
  return {.length = static_cast<int>(std::ranges::count_if(mask.text, starts_character))};
}

Type ruled_type(const ColumnRule& rule, const Type& source) {
  if (rule.constant) return masked_type({.text = *rule.constant});
  return rule.mask ? masked_type(*rule.mask) : source;
}

}  // namespace rowtide
