#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "hub/json.h"
#include "state/store/postgres/database.h"

namespace rowtide::cluster {

// All work is divided into this many shares, which are the partitions of one topic. The hubs are a
// consumer group of that topic, so Kafka decides who has which.
inline constexpr int share_count = 120;

int share_of_pipeline(const std::string& name);
// Lanes are numbered as entities are added, and consecutive numbers get shares that are far apart.
int share_of_lane(std::uint64_t number);

// Who is in the cluster and what they hold, as the store had it at one moment.
struct Membership {
  // One lease of a hub. A hub that loses its lease comes back as another member.
  struct Member {
    std::string id;
    std::string name;
    std::string url;
    hub::Time started;
    bool is_alive = false;
    bool is_leaving = false;
    std::vector<int> shares;
  };

  static Membership read(StoreSession& session, Stop stop);

  bool is_alive(const std::string& id) const;
  // A hub that is not listed is neither alive nor lost, since it may have only just joined.
  bool is_lost(const std::string& id) const;
  // Both return a live member's id, or empty.
  std::string owner_of(int share) const;
  std::string lead_of(const std::string& pipeline) const;
  // Whether a member went silent within the last minutes, and may yet come back.
  bool has_lost_member() const;

  std::vector<Member> members;
  std::map<int, std::string> owners;         // By share.
  std::map<std::string, std::string> leads;  // By pipeline.
};

}  // namespace rowtide::cluster
