#include "engine/capture/capture.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "base/random_id.h"
#include "engine/failpoint.h"
#include "engine/wait_reporter.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

// With nothing to append, the position is saved and confirmed this often.
constexpr auto idle_confirm_interval = 1s;
constexpr auto idle_wait = 250ms;
// An append costs about as much for each table as for ten changes. So in a backlog, one that was
// for many tables is followed by a rest, in which the next gathers more for each.
std::chrono::milliseconds rest_after(std::size_t tables, const ChangeBuffer& buffer) {
  constexpr std::size_t tables_per_millisecond = 8;
  if (std::chrono::system_clock::now() - buffer.latest_commit() < 1s) return 0ms;
  return std::min(std::chrono::milliseconds(tables / tables_per_millisecond), 125ms);
}

// A full journal gets this long to shrink before anything is done about it.
constexpr auto full_journal_grace = 2s;

// Capture waits for the lanes to make room. This does not count as a failure of the source.
class JournalFull : public Error {
 public:
  using Error::Error;
};

void save_hold(Store& store, const std::string& name) {
  PipelineRecord record = store.pipeline().value_or(PipelineRecord());
  record.log_hold = name;
  store.save_pipeline(record);
}

}  // namespace

LogHold saved_hold(Store& store, Journal* journal) {
  const std::optional<PipelineRecord> record = store.pipeline();
  if (!record) return {};
  const auto tail = journal != nullptr ? journal->tail() : std::nullopt;
  return {record->log_hold, tail ? std::optional(tail->position) : std::nullopt};
}

Capture::Capture(Source& source, Store& store, SourceMonitor& monitor, Journal& journal,
                 Retention& retention, PipelineConfig::Journal limits, RetryPolicy retry,
                 Listener& listener)
    : source_(source),
      monitor_(monitor),
      store_(store),
      journal_(journal),
      retention_(retention),
      limits_(limits),
      listener_(listener),
      token_prefix_(random_id() + ':'),
      backoff_(retry),
      redactor_(source, store) {
  // Only an allowance lets the journal grow this far.
  if (journal.size() > limits.max_size + 2 * ChangeBuffer::full_at) allowance_ = journal.size();
}

void Capture::set_entity(const Entity& entity, const std::optional<EntityRecord>& record,
                         bool needs_changes) {
  redactor_.set_entity(entity, record ? record->shape : std::nullopt, needs_changes);
  if (record && record->shape) source_.log().recall(record->shape->source);
  // A resync can restore a table that has missed changes, but nothing can restore missed events.
  if (!entity.keeps_rows() && limits_.on_full != OnJournalFull::resync) {
    retention_.protect(entity.id);
  }
  if (entity.applies_whole_transactions()) feeds_transactions_ = true;
  if (!needs_changes) return;
  if (record && record->shape && record->shape->is_reloaded) note_reloaded(entity.config.table);
  const TableName& table = entity.config.table;
  const Lock lock(mutex_);
  if (followed_.insert(table).second) tables_.push_back(table);
}

void Capture::note_reloaded(const TableName& table) {
  const Lock lock(mutex_);
  reloaded_.insert(table);
  feeds_transactions_ = true;
}

std::vector<TableName> Capture::tables() const {
  const Lock lock(mutex_);
  return tables_;
}

void Capture::publish(const std::optional<TableName>& reloaded, Stop stop) {
  if (reloaded) note_reloaded(*reloaded);
  const Lock one_at_a_time(publishing_);
  owes_publishing_ = true;
  monitor_.require_admitted(stop);
  Lock lock(mutex_);
  const std::set<TableName> all_reloaded = reloaded_;
  lock.unlock();
  owes_publishing_ = !source_.log().publish(tables(), all_reloaded, stop);
}

void Capture::claim(Stop stop) {
  ReplicationSlot* slot = source_.log().slot();
  if (slot == nullptr) return;
  LogHold hold = saved_hold(store_, &journal_);
  // A saved name proves that the slot is ours. If the slot has moved on, the stream reports that as
  // a gap.
  if (hold.name) hold.reached.reset();
  const std::optional<std::string> name = slot->claim(hold, stop);
  if (name && name != hold.name) save_hold(store_, *name);
}

void Capture::attach(Stop stop) {
  publish(stop);
  failpoint::before("attach");
  const auto show = [this](std::optional<Problem> wait) {
    const Lock lock(mutex_);
    wait_ = std::move(wait);
  };
  const absl::Cleanup is_over = [&] { show(std::nullopt); };
  const LogHold hold =
      source_.log().attach(saved_hold(store_, &journal_), wait_reporter("source", show), stop);
  save_hold(store_, hold.name.value());
  failpoint::after("attach");
  journal_.restart(hold.reached.value());
  // Watermarks that are still awaited may lie before the new position, and would never arrive.
  {
    const Lock lock(mutex_);
    waiting_.clear();
    progressed_.notify_all();
  }
  listener_.passed_watermark();
}

void Capture::run(Stop stop) {
  std::optional<Position> gap_at;
  try {
    for (bool has_gap = !journal_.tail();;) {
      try {
        while (!monitor_.admits(stop)) sleep_for(500ms, stop);
        if (has_gap) {
          attach(stop);
          has_gap = false;
          listener_.changed();
        } else if (!progress().has_read) {
          claim(stop);  // The start skips this if the source was another database at that time.
        }
        follow(stop);
      } catch (const Cancelled&) {
        throw;
      } catch (const Gap& gap) {
        // The address may lead to another database since the monitor last asked, and a gap in that
        // database's log says nothing about ours. So a gap counts only when it comes twice.
        // Only the position tells, since each try that idles before the gap moves the horizon.
        const std::optional<Position> place =
            journal_.tail().transform([](const Journal::Tail& tail) { return tail.position; });
        if (std::exchange(gap_at, place) != place) continue;
        log::warn("source", gap.problem());
        has_gap = true;
        {
          const Lock lock(mutex_);
          gap_reason_ = gap.problem().summary;
        }
        sleep_for(backoff_.next(), stop);
      } catch (const StaleOffset& stale) {
        return give_up(stale.problem());
      } catch (const JournalFull& full) {
        wait_to_retry(full.problem(), stop);
      } catch (const std::exception& failure) {
        if (backoff_.is_spent()) return give_up(backoff_.giving_up(problem_of(failure)));
        wait_to_retry(problem_of(failure), stop);
      }
    }
  } catch (const Cancelled&) {
    log::debug("source", "Capture has stopped.");
  }
}

void Capture::wait_to_retry(const Problem& problem, Stop stop) {
  if (std::exchange(has_appended_, false)) {
    const Position place = journal_.tail().value_or(Journal::Tail{}).position;
    is_stuck_ = std::exchange(failed_at_, place) == place;
  }
  const auto delay = backoff_.next();
  if (delay > 0ms || is_stuck_) set_problem(problem);
  sleep_for(delay, stop);
}

void Capture::give_up(const Problem& problem) {
  set_problem(problem);
  const Lock lock(mutex_);
  has_given_up_ = true;
  progressed_.notify_all();
}

void Capture::note_opened(const TableName& table, const std::string& digest, Stop /*stop*/) {
  const Lock lock(mutex_);
  opened_.emplace(table, digest);
}

Capture::OpenedTables Capture::take_opened() {
  const Lock lock(mutex_);
  return std::exchange(opened_, {});
}

void Capture::wait_until_sole_reader(Stop stop) {
  Lock lock(mutex_);
  const auto is_over = [this]() REQUIRES(mutex_) { return has_read_ || problem_; };
  if (!progressed_.wait(lock, stop, is_over)) throw Cancelled{};
  if (!has_read_ && problem_) throw Error(*problem_);
}

Problem Capture::wait_until_given_up(Stop stop) {
  Lock lock(mutex_);
  const auto is_over = [this]() REQUIRES(mutex_) { return has_given_up_; };
  if (!progressed_.wait(lock, stop, is_over)) throw Cancelled{};
  return problem_.value_or(Problem{});
}

// One connection to the log, and what has come through it.
struct Capture::Reading {
  std::span<const TableName> tables;
  ChangeStream& stream;
  ChangeBuffer& buffer;
  CutCounter counter;
  std::set<std::size_t> in_open_cut;  // The tables that have entries at the horizon.
};

void Capture::follow(Stop stop) {
  using Clock = std::chrono::steady_clock;
  const std::uint64_t moves = monitor_.moves();
  // Lanes wait until capture has read, so before then none could make room.
  if (progress().has_read) make_room(stop);
  const std::vector<TableName> followed = tables();
  const Journal::Tail tail = journal_.tail().value();
  const auto stream = source_.log().open_stream(followed, tail.position, stop);
  stream->confirm(tail.position, stop);
  {
    const Lock lock(mutex_);
    has_read_ = true;
    progressed_.notify_all();
  }
  listener_.advanced(tail.horizon);
  listener_.passed_watermark();  // This is how lanes in other processes learn that capture reads.
  // A stuck stream must get past something to count as working, and an idle source logs nothing.
  if (is_stuck_ && !followed.empty()) issue_watermark(followed.front(), stop);
  RedactingBuffer buffer(followed, redactor_, source_.documents(), stop);
  if (tail.unfinished) buffer.restart();
  Reading reading{followed, *stream, buffer, CutCounter(tail.horizon, followed.size())};
  // An earlier stream may have left entries at the horizon, in any table that has some.
  for (std::size_t table = 0; table < followed.size(); ++table) {
    const Journal::Range held = journal_.range(to_string(followed[table]));
    if (held.first < held.end) reading.in_open_cut.insert(table);
  }

  const auto has_same_tables = [&] {
    const Lock lock(mutex_);
    return tables_.size() == followed.size();
  };
  auto appended_at = Clock::now();
  std::chrono::milliseconds rest{};
  while (true) {
    const auto rest_left =
        std::chrono::ceil<std::chrono::milliseconds>(appended_at + rest - Clock::now());
    const auto usual_wait = buffer.has_committed() ? 0ms : idle_wait;
    const bool more = stream->read(buffer, rest_left > 0ms ? rest_left : usual_wait, stop);
    // Reopen the stream if a table has been added, before a watermark can pass without its changes.
    if (!has_same_tables()) return;
    // A stream may stay connected to the old server after its address has moved, but watermarks are
    // written to the new one.
    if (monitor_.moves() != moves) return;
    const auto waited = Clock::now() - appended_at;
    const bool due = buffer.has_committed() ? !more || waited >= limits_.gather
                                            : waited >= idle_confirm_interval;
    const bool can_close = !more && !reading.in_open_cut.empty();
    const bool may_wait = waited < rest || (!due && !can_close);
    if (may_wait && !buffer.is_full() && !stream->has_ended()) continue;
    rest = rest_after(append(reading, stop), buffer);
    monitor_.lag().note_append(stream->position(), buffer.latest_commit(),
                               /*is_drained=*/!more && !stream->is_catching_up(),
                               std::chrono::system_clock::now());
    if (stream->has_ended()) return;
    appended_at = Clock::now();
  }
}

// Returns the number of entries.
std::size_t Capture::append(Reading& reading, Stop stop) {
  ChangeStream& stream = reading.stream;
  const std::span<const TableName> followed = reading.tables;
  const ChangeBuffer::Taken taken = reading.buffer.take(reading.counter);
  const bool is_closed = !taken.unfinished && !stream.is_within_transaction();
  if (is_closed) reading.counter.close();
  if (feeds_transactions_ && reading.counter.bytes_in_cut() > 2 * ChangeBuffer::full_at) {
    allowance_ = std::max<std::uint64_t>(allowance_, reading.counter.bytes_in_cut());
  }
  const Journal::Tail tail{stream.position(), taken.unfinished || stream.is_ahead_of_position(),
                           reading.counter.horizon()};
  const bool has_moved = !taken.entries.empty() || tail != journal_.tail();
  if (has_moved) {
    make_room(stop);
    const bool is_small = reading.counter.bytes_in_cut() <= 2 * ChangeBuffer::full_at;
    if (is_closed && is_small && journal_.size() < limits_.max_size) allowance_ = 0;
    std::vector<std::string> streams;
    std::vector<Journal::Append> appends;
    streams.reserve(taken.entries.size());
    appends.reserve(taken.entries.size());
    for (const auto& [table, entry] : taken.entries) {
      appends.push_back({streams.emplace_back(to_string(followed[table])), entry});
    }
    if (failpoint::is_planted("confirm_before_journal")) stream.confirm(tail.position, stop);
    failpoint::before("journal_append");
    journal_.append(appends, tail);
  }
  announce(reading, taken, is_closed);
  // An open transaction may still hold values that were redacted under the earlier rules.
  if (!reading.buffer.has_open() && !tail.unfinished) {
    for (const TableName& table : redactor_.take_newly_hidden()) {
      retention_.wipe_when_trimmed(to_string(table));
    }
  }
  has_appended_ = true;
  is_stuck_ &= failed_at_ == tail.position && taken.watermarks.empty() && !followed.empty();
  if (!is_stuck_) set_problem(std::nullopt);
  // Pass watermarks before anything else can fail, because the source does not resend what the
  // journal has.
  pass(taken.watermarks);
  if (has_moved) failpoint::after("journal_append");
  if (has_moved || !taken.watermarks.empty()) {
    failpoint::around("confirm", {}, [&] { stream.confirm(tail.position, stop); });
  }
  if (!is_stuck_) backoff_.reset();
  return taken.entries.size();
}

// A table's entries are announced again once their transaction is whole.
void Capture::announce(Reading& reading, const ChangeBuffer::Taken& taken, bool is_closed) {
  for (const auto& [table, entry] : taken.entries) {
    listener_.appended(reading.tables[table]);
    if (!is_closed) reading.in_open_cut.insert(table);
  }
  if (is_closed) {
    for (const std::size_t table : std::exchange(reading.in_open_cut, {}))
      listener_.appended(reading.tables[table]);
  }
  listener_.advanced(reading.counter.horizon());
}

void Capture::make_room(Stop stop) {
  const auto give_up_at = std::chrono::steady_clock::now() + full_journal_grace;
  const auto is_full = [this] { return journal_.size() >= limits_.max_size + allowance_; };
  while (is_full()) {
    retention_.trim();
    if (!is_full()) return;
    if (std::chrono::steady_clock::now() < give_up_at) {
      sleep_for(20ms, stop);
    } else if (limits_.on_full == OnJournalFull::wait ||
               retention_.protected_bytes() >= limits_.max_size) {
      throw JournalFull(journal_full());
    } else if (const auto entity = retention_.release_furthest_behind()) {
      listener_.lost_place(*entity);
    }
  }
}

Problem Capture::journal_full() const {
  std::string cause = fmt::format("It holds {} bytes.", journal_.size());
  if (const auto entity = retention_.furthest_protected()) {
    cause += fmt::format(" {} has yet to send its events.", *entity);
  }
  return {.code = "journal.full",
          .summary = "The journal is full, so capture waits and the source keeps its log.",
          .cause = std::move(cause),
          .fix = "Mend, resume or remove the entity that is behind, or raise journal.max_size.",
          .retry = Retry::with_backoff};
}

Capture::WatermarkId Capture::issue_watermark(const TableName& table, Stop stop) {
  Lock lock(mutex_);
  const WatermarkId watermark = ++issued_;
  waiting_[watermark] = table;
  lock.unlock();
  absl::Cleanup forget = [&] {
    const Lock forgetting(mutex_);
    waiting_.erase(watermark);
  };
  source_.log().emit_watermark(table, token_prefix_ + std::to_string(watermark), stop);
  std::move(forget).Cancel();
  return watermark;
}

void Capture::pass(std::span<const std::string> tokens) {
  if (tokens.empty()) return;
  const bool covers_all = source_.traits().has_one_log;
  Lock lock(mutex_);
  for (const std::string& token : tokens) {
    if (!token.starts_with(token_prefix_)) continue;
    const auto found = waiting_.find(std::stoull(token.substr(token_prefix_.size())));
    if (found == waiting_.end()) continue;
    // A watermark also passes the earlier ones that it covers, which may have been lost.
    for (auto earlier = waiting_.begin(); earlier != found;) {
      const bool is_covered = covers_all || earlier->second == found->second;
      earlier = is_covered ? waiting_.erase(earlier) : std::next(earlier);
    }
    waiting_.erase(found);
  }
  progressed_.notify_all();
  lock.unlock();
  listener_.passed_watermark();
}

bool Capture::has_passed(WatermarkId watermark) const {
  const Lock lock(mutex_);
  return !waiting_.contains(watermark);
}

void Capture::wait_for(WatermarkId watermark, Stop stop) {
  Lock lock(mutex_);
  const auto is_over = [&]() REQUIRES(mutex_) { return !waiting_.contains(watermark) || problem_; };
  if (!progressed_.wait(lock, stop, is_over)) throw Cancelled{};
  if (waiting_.contains(watermark) && problem_) throw Error(*problem_);
}

void Capture::set_problem(std::optional<Problem> problem) {
  {
    const Lock lock(mutex_);
    if (problem == problem_) return;
    if (problem) {
      log::error("source", *problem);
    } else {
      log::info("source", "Changes are arriving again.");
    }
    problem_ = std::move(problem);
    progressed_.notify_all();
  }
  listener_.changed();
}

std::optional<Problem> Capture::problem() const {
  const Lock lock(mutex_);
  return problem_;
}

std::optional<Problem> Capture::wait() const {
  const Lock lock(mutex_);
  return wait_;
}

std::string Capture::gap_reason() const {
  const Lock lock(mutex_);
  return gap_reason_;
}

Capture::Progress Capture::progress() const {
  const Lock lock(mutex_);
  Progress now{has_read_, problem_, gap_reason_, issued_};
  for (const auto& [watermark, table] : waiting_) now.waiting.push_back(watermark);
  return now;
}

}  // namespace rowtide
