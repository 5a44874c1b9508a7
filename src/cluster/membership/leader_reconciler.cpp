#include "cluster/membership/leader_reconciler.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/threads.h"
#include "clients/pg/text_array.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using supervisor::ManagedPipeline;

constexpr std::size_t pipelines_stopped_at_once = 8;

ClusterState& state_of(ManagedPipeline& pipeline) {
  return dynamic_cast<ClusterState&>(pipeline.stored.state());
}

bool has_running_job(const ManagedPipeline& pipeline) {
  return std::ranges::count(pipeline.view.recent_jobs(), supervisor::Job::State::running,
                            &supervisor::Job::state) > 0;
}

}  // namespace

Problem no_lead() {
  return {.code = "cluster.no_lead",
          .summary = "No hub is running this pipeline.",
          .cause = "Its hub has stopped or was lost, and no other has taken over yet.",
          .fix = "That takes some seconds. If it lasts, check that the hubs can reach Kafka.",
          .retry = Retry::with_backoff};
}

LeaderReconciler::LeaderReconciler(Database& database, hub::Hub& hub,
                                   supervisor::Supervisor& supervisor)
    : database_(database), hub_(hub), supervisor_(supervisor) {}

bool LeaderReconciler::leads(const std::string& pipeline) const {
  const Pipeline found = supervisor_.find(pipeline);
  return found && state_of(*found).leads();
}

void LeaderReconciler::settle(const std::shared_ptr<ClusterSession>& session) {
  const std::shared_ptr<const Membership> membership = session->lease.membership();
  const std::string& here = session->lease.id();
  std::vector<Pipeline> leaving;
  for (const Pipeline& pipeline : supervisor_.all()) {
    const ClusterState& state = state_of(*pipeline);
    const std::string owner = membership->owner_of(share_of_pipeline(pipeline->stored.name()));
    if (!state.has_claim()) {
      if (owner == here && membership->lead_of(pipeline->stored.name()).empty())
        take_lead(session, pipeline->stored.name());
      continue;
    }
    // A job would not survive the move, so the move waits for it unless this hub is leaving.
    const bool must_wait = !session->lease.is_leaving() && has_running_job(*pipeline);
    if (!state.leads() || (!owner.empty() && owner != here && !must_wait))
      leaving.push_back(pipeline);
  }
  give_up(leaving);
}

void LeaderReconciler::take_lead(const std::shared_ptr<ClusterSession>& session,
                                 const std::string& name) {
  const Lock lock(mutex_);
  std::unique_ptr<Claim> claim = Claim::on_pipeline(session->lease, session->releaser, name);
  if (!claim) return;
  // The spec is read after the claim, which keeps other hubs from changing it.
  const std::optional<hub::SavedPipeline> saved = hub_.pipelines.find(name);
  if (!saved) return;
  log::info(name, "This hub leads it now.");
  supervisor_.put(supervisor_.open(*saved), [&](ManagedPipeline& pipeline) {
    state_of(pipeline).adopt(session, std::move(claim));
    pipeline.host.restart({});
  });
  shown_.erase(name);
}

void LeaderReconciler::give_up_all() {
  std::vector<Pipeline> led = supervisor_.all();
  std::erase_if(led, [](const Pipeline& pipeline) { return !state_of(*pipeline).has_claim(); });
  give_up(led);
}

void LeaderReconciler::give_up(const std::vector<Pipeline>& pipelines) {
  for (const Pipeline& pipeline : pipelines) state_of(*pipeline).interrupt();
  const auto retire = [&](std::size_t index, Stop) {
    ManagedPipeline& pipeline = *pipelines[index];
    pipeline.host.retire();
    state_of(pipeline).give_up();
    log::info(pipeline.stored.name(), "This hub no longer leads it.");
  };
  for_each_in_parallel(pipelines.size(), pipelines_stopped_at_once, retire, {});
  const Lock lock(describing_);
  for (const Pipeline& pipeline : pipelines) described_.erase(pipeline->stored.name());
}

void LeaderReconciler::describe() {
  for (const Pipeline& pipeline : supervisor_.all()) describe(pipeline->stored.name());
}

void LeaderReconciler::describe(const std::string& name) {
  const Lock lock(describing_);
  const Pipeline pipeline = supervisor_.find(name);
  if (!pipeline) {
    described_.erase(name);
    database_.ask(R"(DELETE FROM glimpses WHERE pipeline = $1 AND NOT EXISTS (
                       SELECT FROM records WHERE collection = 'pipelines' AND key = $2))",
                  {name, name});
  }
  if (!pipeline || !state_of(*pipeline).leads()) return;
  const std::string body = to_wire(pipeline->view.snapshot());
  const std::size_t hash = std::hash<std::string>()(body);
  if (described_[name] == hash) return;
  database_.ask(R"(INSERT INTO glimpses VALUES ($1, nextval('epochs'), $3::text::int4, $2)
                   ON CONFLICT (pipeline) DO UPDATE
                   SET version = excluded.version, protocol = excluded.protocol, body = $2)",
                {name, body, std::to_string(protocol)});
  described_[name] = hash;
}

void LeaderReconciler::look(const Membership& membership) {
  const Lock lock(mutex_);
  // Listed before the saved specs are, so that a pipeline made in between is not taken for deleted.
  const std::vector<Pipeline> known = supervisor_.all();
  std::map<std::string, std::string> saved;
  for (auto& [name, spec] : hub_.store->list("pipelines")) saved[name] = std::move(spec);
  for (const Pipeline& pipeline : known) {
    if (!saved.contains(pipeline->stored.name()) && !state_of(*pipeline).has_claim())
      supervisor_.forget(pipeline);
  }
  std::erase_if(shown_, [&](const auto& entry) { return !saved.contains(entry.first); });
  std::erase_if(saved, [&](const auto& entry) {
    if (supervisor_.is_making(entry.first)) return true;
    const Pipeline pipeline = supervisor_.find(entry.first);
    return pipeline && state_of(*pipeline).has_claim();
  });

  for (const auto& [name, spec] : saved) shown_.try_emplace(name);
  fetch_snapshots();
  for (const auto& [name, spec] : saved) show(name, spec, membership);
}

void LeaderReconciler::fetch_snapshots() {
  using postgres::TextArray;
  const std::string names = TextArray::of(shown_, [](const auto& entry) { return entry.first; });
  const std::string versions =
      TextArray::of(shown_, [](const auto& entry) { return std::to_string(entry.second.version); });
  for (const auto row : database_.ask(
           R"(SELECT pipeline, version, body FROM glimpses
              JOIN unnest($1::text[], $2::text[]) known (pipeline, seen) USING (pipeline)
              WHERE version <> seen::int8 AND protocol = $3::text::int4)",
           {names, versions, std::to_string(protocol)})) {
    Shown& shown = shown_.at(row.text(0));
    shown.version = row.number<std::uint64_t>(1);
    shown.snapshot = from_wire<supervisor::StatusSnapshot>(bytes_in(row, 2));
  }
}

void LeaderReconciler::show(const std::string& name, const std::string& spec,
                            const Membership& membership) {
  Shown& shown = shown_.at(name);
  supervisor::StatusSnapshot snapshot = shown.snapshot;
  if (membership.lead_of(name).empty()) snapshot.metrics.mark_outdated(no_lead());
  const auto display = [&](ManagedPipeline& pipeline) {
    pipeline.stored.turns().close(supervisor::Turns::Status::moving);
    pipeline.view.show(std::move(snapshot));
  };
  if (const Pipeline found = supervisor_.find(name); found && shown.spec == spec) {
    display(*found);
  } else if (const auto latest = hub_.pipelines.find(name)) {
    supervisor_.put(supervisor_.open(*latest), display);
    shown.spec = spec;
  }
}

}  // namespace rowtide::cluster
