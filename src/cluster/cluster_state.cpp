#include "cluster/cluster_state.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "base/random_id.h"
#include "cluster/lanes/dispatcher.h"

namespace rowtide::cluster {
namespace {

std::optional<std::string> saved_topic(Database& database, const std::string& pipeline) {
  const auto rows = database.ask("SELECT topic FROM journals WHERE pipeline = $1", {pipeline});
  return rows.empty() ? std::nullopt : std::optional(rows.front().text(0));
}

}  // namespace

std::string journal_topic(Database& database, PostgresStore& store, const std::string& pipeline) {
  if (const auto topic = saved_topic(database, pipeline)) return *topic;
  std::string topic = fmt::format("rowtide-{}.journal.{}.{}", database.cluster_id(), pipeline,
                                  random_id().substr(0, 8));
  store.write({"INSERT INTO journals VALUES ($1, $4)"}, topic);
  return topic;
}

ClusterState::ClusterState(Database& database, std::string pipeline, std::filesystem::path scratch,
                           std::function<std::shared_ptr<ClusterSession>()> current_session)
    : database_(database),
      pipeline_(std::move(pipeline)),
      scratch_(std::move(scratch)),
      current_session_(std::move(current_session)),
      store_(database, pipeline_, [this] { return held()->claim->stamp(); }),
      clock_(store_) {}

void ClusterState::adopt(std::shared_ptr<ClusterSession> session, std::unique_ptr<Claim> claim) {
  const Lock lock(mutex_);
  on_lapse_.emplace(session->lease.lapsed(), [this] { interrupt(); });
  held_ = std::make_shared<const Held>(std::move(session), std::move(claim));
}

std::shared_ptr<const ClusterState::Held> ClusterState::held() const {
  const Lock lock(mutex_);
  if (!held_) throw Error(fenced());
  return held_;
}

bool ClusterState::has_claim() const {
  const Lock lock(mutex_);
  return held_ != nullptr;
}

bool ClusterState::leads() const {
  const Lock lock(mutex_);
  return held_ && held_->claim->holds() && !interrupted_.stop_requested();
}

void ClusterState::give_up() {
  std::shared_ptr<const Held> ending;  // Destroyed after the lock, since that calls the store.
  const Lock lock(mutex_);
  ending = std::move(held_);
  interrupt();
}

bool ClusterState::try_lock() {
  if (has_claim() || interrupted_.stop_requested()) return has_claim();
  std::shared_ptr<ClusterSession> session = current_session_();
  std::unique_ptr<Claim> claim = Claim::on_pipeline(session->lease, session->releaser, pipeline_);
  if (claim) adopt(std::move(session), std::move(claim));
  return has_claim();
}

void ClusterState::lock() {
  if (!try_lock()) throw Error(fenced());
}

void ClusterState::confirm_lock() { held()->claim->confirm(); }

bool ClusterState::was_seized() const { return held()->claim->was_seized(); }

std::unique_ptr<Journal> ClusterState::open_journal() {
  return std::make_unique<KafkaJournal>(
      held()->session->brokers, journal_topic(database_, store_, pipeline_), held()->session->vault,
      [this] { confirm_lock(); }, interrupted_.get_token());
}

std::unique_ptr<Placement> ClusterState::open_placement(Journal& journal, Retention& retention,
                                                        Capture& capture) {
  return std::make_unique<Dispatcher>(held()->session, pipeline_, store_, clock_,
                                      dynamic_cast<KafkaJournal&>(journal), retention, capture);
}

void ClusterState::remove() {
  store_.remove_pipeline();
  const std::optional<std::string> topic = saved_topic(database_, pipeline_);
  store_.write({"DELETE FROM journals WHERE pipeline = $1"});
  if (!topic) return;
  try {
    JournalClient(RD_KAFKA_CONSUMER, held()->session->brokers, {})
        .delete_topic(*topic, interrupted_.get_token());
  } catch (const Error& error) {
    log::warn(pipeline_, {.code = "cluster.topic_left",
                          .summary = fmt::format("The journal's topic {} is left behind.", *topic),
                          .cause = error.problem().cause,
                          .fix = "Delete it by hand."});
  }
}

}  // namespace rowtide::cluster
