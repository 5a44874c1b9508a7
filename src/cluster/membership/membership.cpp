#include "cluster/membership/membership.h"

#include <xxhash.h>

#include <algorithm>

namespace rowtide::cluster {

int share_of_pipeline(const std::string& name) {
  return static_cast<int>(XXH3_64bits(name.data(), name.size()) % share_count);
}

int share_of_lane(std::uint64_t number) {
  // Near the golden section of the count, and with no factor in common. Any run of numbers then
  // spreads evenly, whether the group deals shares out in blocks or in turns.
  constexpr std::uint64_t stride = 47;
  return static_cast<int>(number * stride % share_count);
}

Membership Membership::read(StoreSession& session, Stop stop) {
  Membership membership;
  // A member that is cut off from Kafka lists its shares for a while yet, so the latest list wins.
  for (
      const auto row : session.ask(
          R"(SELECT id, name, url, extract(epoch FROM started)::int8, expires > now(), is_leaving, shares
              FROM hubs ORDER BY shares_changed)",
          {}, stop)) {
    Member& member = membership.members.emplace_back(Member{
        row.text(0), row.text(1), row.text(2),
        hub::Time(std::chrono::seconds(row.number<std::int64_t>(3))), row.flag(4), row.flag(5)});
    if (!member.is_alive) continue;
    for (const char share : bytes_in(row, 6)) membership.owners[share] = member.id;
  }
  for (Member& member : membership.members) {
    for (const auto& [share, owner] : membership.owners) {
      if (owner == member.id) member.shares.push_back(share);
    }
  }
  for (const auto row : session.ask(
           "SELECT pipeline, hub FROM claims WHERE entity = '' AND hub IS NOT NULL", {}, stop)) {
    if (membership.is_alive(row.text(1))) membership.leads[row.text(0)] = row.text(1);
  }
  return membership;
}

bool Membership::is_alive(const std::string& id) const {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found != members.end() && found->is_alive;
}

bool Membership::is_lost(const std::string& id) const {
  return std::ranges::count(members, id, &Member::id) > 0 && !is_alive(id);
}

std::string Membership::owner_of(int share) const {
  return owners.contains(share) ? owners.at(share) : "";
}

std::string Membership::lead_of(const std::string& pipeline) const {
  return leads.contains(pipeline) ? leads.at(pipeline) : "";
}

bool Membership::has_lost_member() const {
  return !std::ranges::all_of(members, &Member::is_alive);
}

}  // namespace rowtide::cluster
