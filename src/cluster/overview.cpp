#include "cluster/overview.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace rowtide::cluster {
namespace {

std::string state_in_words(const Membership::Member& member) {
  if (!member.is_alive) return "lost";
  return member.is_leaving ? "leaving" : "up";
}

// A hub that rejoins is listed under a new id. The overview hides its earlier, lost entries.
bool has_come_back(const Membership::Member& member, const Membership& membership) {
  return !member.is_alive &&
         std::ranges::any_of(membership.members, [&](const Membership::Member& other) {
           return other.name == member.name && other.url == member.url &&
                  std::tie(other.is_alive, other.started, other.id) >
                      std::tie(member.is_alive, member.started, member.id);
         });
}

// By hub, and then by pipeline.
std::map<std::string, std::map<std::string, Json>> work_by_hub(Database& database, Stop stop) {
  std::map<std::string, std::map<std::string, Json>> work;
  for (const auto row : database.ask(R"(SELECT hub, pipeline, entity FROM claims
                                        WHERE hub IS NOT NULL AND pipeline <> $1 ORDER BY entity)",
                                     {api::keeper}, stop)) {
    Json& part = work[row.text(0)][row.text(1)];
    if (part.is_null())
      part = {{"pipeline", row.text(1)}, {"leads", false}, {"lanes", Json::array()}};
    if (row.text(2).empty()) {
      part["leads"] = true;
    } else {
      part["lanes"].push_back(row.text(2));
    }
  }
  return work;
}

Json overview_of(Node& node, Stop stop) {
  const std::shared_ptr<ClusterSession> session = node.session();
  const std::shared_ptr<const Membership> membership = node.fresh_membership();
  auto work = work_by_hub(session->lease.database(), stop);
  std::vector<Membership::Member> members = membership->members;
  std::ranges::sort(members, {},
                    [](const Membership::Member& one) { return std::tie(one.name, one.url); });
  Json hubs = Json::array();
  for (const Membership::Member& member : members) {
    if (has_come_back(member, *membership)) continue;
    Json runs = Json::array();
    for (auto& [pipeline, part] : work[member.id]) {
      if (member.is_alive) runs.push_back(std::move(part));
    }
    hubs.push_back({{"name", member.name},
                    {"url", member.url},
                    {"state", state_in_words(member)},
                    {"joined", hub::to_text(member.started)},
                    {"is_this", member.id == session->lease.id()},
                    {"is_keeper", member.id == membership->lead_of(api::keeper)},
                    {"shares", member.shares.size()},
                    {"runs", runs}});
  }
  return {{"is_cluster", true}, {"shares", share_count}, {"hubs", hubs}};
}

api::Schema overview_schema() {
  using namespace api::schema;
  const api::Schema part = object({{"pipeline", string()},
                                   {"leads", boolean(), "It runs the capture, jobs and schedules."},
                                   {"lanes", array(string()), "The entities that it writes."}});
  const api::Schema member = object({{"name", string()},
                                     {"url", string()},
                                     {"state", choice({"up", "leaving", "lost"})},
                                     {"joined", time()},
                                     {"is_this", boolean(), "It has answered this request."},
                                     {"is_keeper", boolean(), "It sends the notifications."},
                                     {"shares", integer(), "Those that Kafka has given it."},
                                     {"runs", array(part.named("ClusterWork"))}});
  return object({{"is_cluster", boolean(), "False for a hub on its own, which lists none."},
                 {"shares", integer()},
                 {"hubs", array(member.named("ClusterHub"))}})
      .named("Cluster");
}

}  // namespace

api::Route overview_route(Node* node) {
  return {
      .id = "get_cluster",
      .method = "GET",
      .path = "/api/v1/cluster",
      .tag = "Hub",
      .summary = "The hubs of the cluster, and what each runs",
      .role = hub::Role::viewer,
      .reply = overview_schema(),
      .handle = [node](api::Call& call) {
        if (node != nullptr) return api::Reply::json(overview_of(*node, call.stop));
        return api::Reply::json({{"is_cluster", false}, {"shares", 0}, {"hubs", Json::array()}});
      }};
}

}  // namespace rowtide::cluster
