#include "clients/cql/ring.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

bool is_in(const Node& node, const std::string& datacenter) {
  return datacenter == anywhere || node.datacenter == datacenter;
}

std::size_t quorum_of(std::size_t replicas) { return replicas / 2 + 1; }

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

Ring::Ring(std::vector<Node> nodes, Replication replication)
    : nodes_(std::move(nodes)), replication_(std::move(replication)) {
  for (std::size_t node = 0; node < nodes_.size() && !replication_.empty(); ++node) {
    for (const Token token : nodes_[node].tokens) ranges_.push_back({token, node});
  }
  std::ranges::sort(ranges_, {}, &Range::last);

  std::vector<std::vector<std::size_t>> replicas_by_range(ranges_.size());
  for (const auto& [datacenter, factor] : replication_)
    place(datacenter, factor, replicas_by_range);
  std::map<std::vector<std::size_t>, Group> known;
  for (std::size_t range = 0; range < ranges_.size(); ++range) {
    std::vector<std::size_t>& found = replicas_by_range[range];
    std::ranges::sort(found);
    const auto [entry, is_new] = known.try_emplace(found, groups_.size());
    if (is_new) groups_.push_back(found);
    ranges_[range].group = entry->second;
  }
  if (groups_.empty()) groups_.emplace_back();
}

// Chooses each range's replicas in one datacenter as Cassandra does. It walks the ring from the
// range, and repeats a rack only if there are fewer racks than replicas.
void Ring::place(const std::string& datacenter, std::size_t factor,
                 std::vector<std::vector<std::size_t>>& replicas_by_range) const {
  const auto rack_of = [&](const Node& node) {
    return datacenter == anywhere ? std::string_view() : std::string_view(node.rack);
  };
  std::size_t members = 0;
  std::set<std::string_view> all_racks;
  for (const Node& node : nodes_) {
    if (!is_in(node, datacenter) || node.tokens.empty()) continue;
    ++members;
    all_racks.insert(rack_of(node));
  }
  for (std::size_t start = 0; start < ranges_.size(); ++start) {
    std::vector<std::size_t>& chosen = replicas_by_range[start];
    const std::size_t wanted = chosen.size() + std::min(factor, members);
    std::size_t repeats = factor - std::min(factor, all_racks.size());
    std::set<std::string_view> racks;
    for (std::size_t step = 0; step < ranges_.size() && chosen.size() < wanted; ++step) {
      const std::size_t owner = ranges_[(start + step) % ranges_.size()].owner;
      if (!is_in(nodes_[owner], datacenter) || std::ranges::count(chosen, owner) > 0) continue;
      if (!racks.insert(rack_of(nodes_[owner])).second) {
        if (repeats == 0) continue;
        --repeats;
      }
      chosen.push_back(owner);
    }
  }
}

Ring::Group Ring::group_of(Token token) const {
  if (ranges_.empty()) return 0;
  const auto found = std::ranges::lower_bound(ranges_, token, {}, &Range::last);
  return (found == ranges_.end() ? ranges_.front() : *found).group;
}

Replication Ring::needs(Consistency consistency, const std::string& datacenter) const {
  std::size_t total = 0;
  Replication quorums;
  for (const auto& [name, factor] : replication_) {
    total += factor;
    if (factor > 0) quorums[name] = quorum_of(factor);
  }
  switch (consistency) {
    case Consistency::quorum:
      return {{anywhere, quorum_of(total)}};
    case Consistency::all:
      return {{anywhere, total}};
    case Consistency::each_quorum:
      return quorums;
    case Consistency::local_one:
      return {{datacenter, 1}};
    case Consistency::local_quorum: {
      const auto own = quorums.find(quorums.contains(anywhere) ? anywhere : datacenter);
      return {{datacenter, own == quorums.end() ? 1 : own->second}};
    }
    default:
      return {{anywhere, static_cast<std::size_t>(consistency)}};
  }
}

std::optional<Ring::Shortfall> Ring::shortfall(Consistency consistency,
                                               const std::string& datacenter,
                                               const std::vector<bool>& alive) const {
  if (ranges_.empty()) return std::nullopt;
  for (const auto& need : needs(consistency, datacenter)) {
    for (const std::vector<std::size_t>& group : groups_) {
      const auto answering = static_cast<std::size_t>(std::ranges::count_if(
          group, [&](std::size_t node) { return alive[node] && is_in(nodes_[node], need.first); }));
      if (answering < need.second) return Shortfall{need.second, answering, need.first};
    }
  }
  return std::nullopt;
}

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
