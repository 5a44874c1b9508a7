#include "base/scan.h"

#include <cstdint>

namespace rowtide {
namespace {

constexpr std::size_t block_size = 32;

std::uint8_t is_special(char byte, char quote) {
  // Adding 0x10 brings 0xF0 and above round to just below the control characters.
  const bool is_at_an_end = static_cast<std::uint8_t>(byte + 0x10) < 0x30;
  return static_cast<std::uint8_t>(static_cast<int>(is_at_an_end) | static_cast<int>(byte == '\\') |
                                   static_cast<int>(byte == quote));
}

// With a fixed length and no branch, this becomes a few vector instructions.
std::uint8_t count_in_block(const char* block, char quote) {
  std::uint8_t count = 0;
  for (std::size_t at = 0; at < block_size; ++at) count += is_special(block[at], quote);
  return count;
}

std::size_t count_in(std::string_view text, char quote) {
  std::size_t count = 0;
  std::size_t at = 0;
  for (; at + block_size <= text.size(); at += block_size)
    count += count_in_block(&text[at], quote);
  for (; at < text.size(); ++at) count += is_special(text[at], quote);
  return count;
}

std::size_t find_in(std::string_view text, char quote) {
  std::size_t at = 0;
  while (at + block_size <= text.size() && count_in_block(&text[at], quote) == 0) at += block_size;
  while (at < text.size() && is_special(text[at], quote) == 0) ++at;
  return at;
}

#ifdef __x86_64__
template <auto scan>
[[gnu::target("avx2"), gnu::flatten]] std::size_t with_avx2(std::string_view text, char quote) {
  return scan(text, quote);
}
#endif

template <auto scan>
std::size_t with_widest_vectors(std::string_view text, char quote) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2<scan>(text, quote);
#endif
  return scan(text, quote);
}

}  // namespace

std::size_t count_special(std::string_view text, char quote) {
  return with_widest_vectors<count_in>(text, quote);
}

std::size_t find_special(std::string_view text, char quote) {
  return with_widest_vectors<find_in>(text, quote);
}

}  // namespace rowtide
