#include "clients/cql/token.h"

#include <bit>
#include <limits>

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

constexpr std::uint64_t murmur_c1 = 0x87c37b91114253d5;
constexpr std::uint64_t murmur_c2 = 0x4cf5ad432745937f;

std::uint64_t mix_first(std::uint64_t word) { return std::rotl(word * murmur_c1, 31) * murmur_c2; }
std::uint64_t mix_second(std::uint64_t word) { return std::rotl(word * murmur_c2, 33) * murmur_c1; }

std::uint64_t avalanche(std::uint64_t hash) {
  hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
  hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
  return hash ^ hash >> 33;
}

// Cassandra differs from MurmurHash3 here: it takes these bytes as signed.
std::uint64_t tail_word(std::string_view bytes) {
  std::uint64_t word = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    const std::int64_t extended = std::bit_cast<std::int8_t>(bytes[index]);  // NOLINT
    word ^= static_cast<std::uint64_t>(extended) << 8 * index;
  }
  return word;
}

}  // namespace

void append_partition_key(std::string& out, std::span<const std::string_view> values) {
  if (values.size() == 1) {
    out += values.front();
    return;
  }
  for (const std::string_view value : values) {
    append_short_bytes(out, value);
    out += '\0';
  }
}

Token token_of(std::string_view partition_key) {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  Cursor cursor(partition_key);
  const auto little_endian_word = [&] { return std::byteswap(cursor.number<std::uint64_t>()); };
  while (cursor.rest().size() >= 16) {
    first = (std::rotl(first ^ mix_first(little_endian_word()), 27) + second) * 5 + 0x52dce729;
    second = (std::rotl(second ^ mix_second(little_endian_word()), 31) + first) * 5 + 0x38495ab5;
  }
  const std::string_view tail = cursor.rest();
  if (tail.size() > 8) second ^= mix_second(tail_word(tail.substr(8)));
  first ^= mix_first(tail_word(tail.substr(0, 8)));

  first ^= partition_key.size();
  second ^= partition_key.size();
  first += second;
  second += first;
  const auto token = static_cast<Token>(avalanche(first) + avalanche(second));
  return token == std::numeric_limits<Token>::min() ? std::numeric_limits<Token>::max() : token;
}

}  // namespace rowtide::cql
