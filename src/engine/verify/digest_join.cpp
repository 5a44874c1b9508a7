#include "engine/verify/digest_join.h"

#include <absl/container/flat_hash_map.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <string>

#include "model/packing.h"

namespace rowtide {
namespace {

constexpr std::size_t group_bytes = std::size_t{4} << 20;

// A record's value is the digest of the row's cells and then, from the source only, its key.
void pack_digest(std::string& out, Row stored) {
  std::uint64_t all = 0;
  for (const Cell cell : stored.subspan(1)) all = digest(cell, all);
  out.clear();
  pack_number(out, all);
}

}  // namespace

std::uint64_t digest(Cell cell, std::uint64_t seed) {
  if (!cell.has_value()) seed += cell.is_null() ? 1U : 2U;
  return XXH3_64bits_withSeed(cell.value().data(), cell.value().size(), seed);
}

void DigestJoin::expect(const Rows& stored, const Rows& source_keys) {
  std::string value;
  const Lock lock(mutex_);
  for (std::size_t row = 0; row < source_keys.size(); ++row) {
    pack_digest(value, stored[row]);
    pack_row(value, source_keys[row]);
    spill_.add({stored[row][0].value(), value});
  }
}

void DigestJoin::find(const Rows& stored) {
  std::string value;
  const Lock lock(mutex_);
  for (const Row row : stored) {
    pack_digest(value, row);
    spill_.add({row[0].value(), value});
  }
}

void DigestJoin::mismatches(const MismatchVisitor& visit) const {
  struct Tally {
    std::string_view source_key;
    std::uint64_t digests = 0;  // Two that are equal cancel out.
    std::uint32_t expected = 0;
    std::uint32_t found = 0;
  };
  const Lock lock(mutex_);
  spill_.read_groups(group_bytes, [&](const std::vector<Spill::Record>& records) {
    absl::flat_hash_map<std::string_view, Tally> tallies(records.size() / 2);
    for (const auto& [address, value] : records) {
      Tally& tally = tallies[address];
      Unpacker in(value);
      tally.digests ^= in.number();
      if (!in.done()) tally.source_key = in.rest();
      ++(in.done() ? tally.found : tally.expected);
    }
    for (const auto& [address, tally] : tallies) {
      if (tally.expected != 1 || tally.found != 1 || tally.digests != 0) {
        visit(address, tally.source_key);
      }
    }
  });
}

}  // namespace rowtide
