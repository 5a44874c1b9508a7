#include "cluster/lanes/outposts.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "cluster/lanes/crew.h"
#include "cluster/lanes/relay.h"
#include "cluster/wire.h"
#include "engine/log.h"
#include "engine/rule_keeper.h"
#include "hub/route.h"

namespace rowtide::cluster {
namespace {

constexpr std::chrono::seconds longest_silence{15};
// A hub that has only just taken the lead takes this long to be on every roll.
constexpr std::chrono::seconds time_to_be_known{1};

}  // namespace

// One run of one pipeline.
class Outposts::Outpost {
 public:
  using Clock = std::chrono::steady_clock;

  Outpost(Outposts& all, const Briefing& first)
      : all_(all),
        pipeline_(first.pipeline),
        run_(first.run),
        lead_(first.lead),
        store_(all.term_.lease.database(), pipeline_, []() -> Stamp { throw Error(fenced()); }),
        clock_(store_),
        loaded_(load_draft().loaded()),
        systems_(loaded_->config, clock_),
        relay_(all.term_, first, ending_.get_token()),
        resources_(resources_for(loaded_->config)),
        crew_(all.term_, pipeline_, clock_, std::bind_front(&Outpost::equip, this)) {}

  ~Outpost() {
    ending_.request_stop();
    crew_.follow({});
  }
  Outpost(const Outpost&) = delete;
  Outpost& operator=(const Outpost&) = delete;

  std::uint64_t run() const { return run_; }

  bool is_orphan(const Roll& roll) const {
    const Clock::duration silence = Clock::now() - briefed_at_.load();
    return silence > longest_silence ||
           (silence > time_to_be_known && roll.lead_of(pipeline_) != lead_);
  }

  Debriefing take(const Briefing& briefing) {
    const std::lock_guard one_at_a_time(mutex_);
    briefed_at_ = Clock::now();
    const Relay::News news = relay_.take(briefing);
    const auto any = [](const std::string&) { return true; };
    if (news.has_changed) crew_.tell(Cue::changed, any);
    if (news.has_passed_ticket) crew_.tell(Cue::passed_ticket, any);
    crew_.tell(Cue::appended,
               [&](const std::string& stream) { return news.appended.contains(stream); });

    if (briefing.wants_reports) follow_rules();
    if (briefing.duties) duties_ = *briefing.duties;
    if (briefing.duties || briefing.wants_reports) crew_.follow(duties_);
    briefed_at_ = Clock::now();
    if (!briefing.wants_reports) return {};
    Debriefing answer{.reports = crew_.reports()};
    for (auto& [id, report] : answer.reports) report.hold = relay_.hold_of(id);
    return answer;
  }

 private:
  supervisor::Draft load_draft() {
    const std::optional<hub::SavedPipeline> saved = all_.hub_.pipelines.find(pipeline_);
    if (!saved) throw hub::not_found("pipeline", pipeline_);
    return {supervisor::recipe_of(*saved), all_.supervisor_.machine(), {}, {}};
  }

  // A lane may inherit the rules of an entity that runs on another hub.
  void follow_rules() {
    const std::optional<hub::SavedPipeline> saved = all_.hub_.pipelines.find(pipeline_);
    if (!saved || saved->definition == definition_) return;
    systems_.rules().use_entries(load_draft().config());
    definition_ = saved->definition;
  }

  // The lead saves a change before it gives the duties that follow from it.
  void resolve() {
    const std::vector<EntityRecord> records = store_.entities();
    std::set<TableName> tables;
    for (const EntityRecord& record : records) tables.insert(record.table);
    for (const auto& [id, duty] : duties_) tables.insert(duty.table);
    entities_.clear();
    for (Entity& entity : resolve_entities(load_draft().config(), systems_, records, tables)) {
      entities_.emplace(std::string(entity.id), std::move(entity));
    }
    for (const auto& [id, duty] : duties_) resolved_for_[id] = duty.number;
  }

  std::optional<Crew::Equipment> equip(const std::string& id, const Duty& duty) {
    if (resolved_for_[id] != duty.number) resolve();
    if (!entities_.contains(id) || entities_.at(id).is_held()) return std::nullopt;
    Entity entity = entities_.at(id);
    if (duty.starts_with_copy) entity.config.start = Start::full_copy;
    relay_.release(id);  // Of an earlier lane.
    TargetResources& resources = resources_.at(entity.config.target);
    return Crew::Equipment{
        std::move(entity),
        {store_, relay_, relay_, relay_, resources.budget, resources.scheduler, all_.hub_.state}};
  }

  Outposts& all_;
  const std::string pipeline_;
  const std::uint64_t run_;
  const std::string lead_;
  std::stop_source ending_;
  PostgresStore store_;  // Only lanes write, each through its own.
  SavedClock clock_;
  const std::shared_ptr<const supervisor::Loaded> loaded_;
  const Systems systems_;
  Relay relay_;
  std::map<std::string, TargetResources> resources_;
  std::atomic<Clock::time_point> briefed_at_ = Clock::now();

  std::mutex mutex_;
  std::string definition_;  // That of the pipeline, when its rules were last read.
  Duties duties_;
  std::map<std::string, Entity> entities_;
  std::map<std::string, std::uint64_t> resolved_for_;  // The duty that each was last resolved for.
  Crew crew_;
};

Outposts::Outposts(Term& term, hub::Hub& hub, const supervisor::Supervisor& supervisor)
    : term_(term),
      hub_(hub),
      supervisor_(supervisor),
      line_(term.switchboard.serve(outposts_address, [this](const std::string& request, Stop) {
        return to_wire(take(from_wire<Briefing>(request)));
      })) {}

Outposts::~Outposts() { line_.reset(); }

Debriefing Outposts::take(const Briefing& briefing) {
  log::set_pipeline(briefing.pipeline);
  std::unique_lock lock(mutex_);
  const auto found = outposts_.find(briefing.pipeline);
  std::shared_ptr<Outpost> outpost = found == outposts_.end() ? nullptr : found->second;
  if (outpost && outpost->run() > briefing.run) throw Error(fenced());
  const bool is_dismissal = briefing.duties && briefing.duties->empty();
  if (outpost && (outpost->run() < briefing.run || is_dismissal)) {
    outposts_.erase(found);
    lock.unlock();
    outpost.reset();
  } else {
    lock.unlock();
  }
  if (is_dismissal) return {.needs_whole = true};
  if (!outpost) {
    if (!briefing.is_whole) return {.needs_whole = true};
    outpost = std::make_shared<Outpost>(*this, briefing);
    const std::lock_guard adding(mutex_);
    if (!outposts_.emplace(briefing.pipeline, outpost).second) return {.needs_whole = true};
  }
  return outpost->take(briefing);
}

void Outposts::drop_orphans() {
  const std::shared_ptr<const Roll> roll = term_.lease.roll();
  std::vector<std::shared_ptr<Outpost>> ending;  // Destroyed once the lock is free.
  const std::lock_guard lock(mutex_);
  std::erase_if(outposts_, [&](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->is_orphan(*roll)) return false;
    ending.push_back(entry.second);
    return true;
  });
}

}  // namespace rowtide::cluster
