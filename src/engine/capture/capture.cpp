#include "engine/capture/capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "base/random_id.h"
#include "engine/capture/saved_hold.h"
#include "engine/failpoint.h"
#include "engine/redaction/redacting_sink.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

// With nothing to append, the position is saved and confirmed this often.
constexpr auto idle_confirm_interval = 1s;
constexpr auto idle_wait = 250ms;
// A full journal gets this long to shrink before anything is done about it.
constexpr auto full_journal_grace = 2s;

}  // namespace

Capture::Capture(Source& source, Store& store, SourceGuard& guard, Journal& journal,
                 Retention& retention, PipelineConfig::Journal limits, RetryPolicy retry,
                 Listener& listener)
    : source_(source),
      guard_(guard),
      store_(store),
      journal_(journal),
      retention_(retention),
      limits_(limits),
      listener_(listener),
      token_prefix_(random_id() + ':'),
      backoff_(retry),
      redactor_(source, store) {}

void Capture::serve(const Entity& entity, const std::optional<EntityRecord>& record,
                    bool needs_changes) {
  redactor_.set_entity(entity, record ? record->shape : std::nullopt, needs_changes);
  if (record && record->shape) source_.recall(record->shape->source);
  // A copy makes good what a table has missed, but nothing brings back an event.
  if (entity.takes_events() && limits_.on_full != OnJournalFull::resync) {
    retention_.protect(entity.id);
  }
  if (!needs_changes) return;
  const TableName& table = entity.config.table;
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(tables_, table) == tables_.end()) tables_.push_back(table);
}

std::vector<TableName> Capture::tables() const {
  const std::lock_guard lock(mutex_);
  return tables_;
}

void Capture::publish(Stop stop) {
  const std::lock_guard lock(publishing_);
  owes_publishing_ = true;
  guard_.require(stop);
  owes_publishing_ = !source_.publish(tables(), stop);
}

void Capture::claim(Stop stop) {
  LogHold hold = saved_hold(store_, &journal_);
  // Where the name settles it, a hold that has moved on is a gap, which the stream reports.
  if (hold.name) hold.reached.reset();
  const std::optional<std::string> name = source_.claim(hold, stop);
  if (name && name != hold.name) save_hold(store_, *name);
}

void Capture::attach(Stop stop) {
  publish(stop);
  failpoint::before("attach");
  const auto waiting = [](const Problem& wait) { log::warn("source", wait); };
  const LogHold hold = source_.attach(saved_hold(store_, &journal_), waiting, stop);
  save_hold(store_, hold.name.value());
  failpoint::after("attach");
  journal_.restart(hold.reached.value());
  // The watermarks of earlier watermarks may lie before the new position.
  {
    const std::lock_guard lock(mutex_);
    waiting_.clear();
    progressed_.notify_all();
  }
  listener_.passed_watermark();
}

void Capture::run(Stop stop) {
  std::optional<Journal::Tail> gap_at;
  try {
    for (bool has_gap = !journal_.tail();;) {
      try {
        guard_.await(stop);
        if (has_gap) {
          attach(stop);
          has_gap = false;
          listener_.changed();
        } else if (!has_read_) {
          claim(stop);  // The start leaves it out while the source is another database.
        }
        follow(stop);
      } catch (const Cancelled&) {
        throw;
      } catch (const Gap& gap) {
        // The address may have come to lead to another database since the guard asked, and a gap in
        // that one's log says nothing of ours. So a gap counts when it comes again after asking.
        const std::optional<Journal::Tail> place = journal_.tail();
        if (std::exchange(gap_at, place) != place) continue;
        log::warn("source", gap.problem());
        has_gap = true;
        {
          const std::lock_guard lock(mutex_);
          gap_reason_ = gap.problem().summary;
        }
        sleep_for(backoff_.next(), stop);
      } catch (const std::exception& failure) {
        if (!wait_to_retry(problem_of(failure), stop)) return;
      }
    }
  } catch (const Cancelled&) {
    log::debug("source", "Capture has stopped.");
  }
}

bool Capture::wait_to_retry(const Problem& problem, Stop stop) {
  if (std::exchange(has_appended_, false)) {
    const Position place = journal_.tail().value_or(Journal::Tail{}).position;
    is_stuck_ = std::exchange(failed_at_, place) == place;
  }
  const bool is_stale = problem.code.ends_with(".stale_offset");
  // A full journal is no failure of the source.
  if (is_stale || (backoff_.is_spent() && problem.code != "journal.full")) {
    set_problem(is_stale ? problem : backoff_.giving_up(problem));
    const std::lock_guard lock(mutex_);
    has_given_up_ = true;
    progressed_.notify_all();
    return false;
  }
  const auto delay = backoff_.next();
  if (delay > 0ms || is_stuck_) set_problem(problem);
  sleep_for(delay, stop);
  return true;
}

void Capture::note_opened(const TableName& table, const std::string& digest, Stop /*stop*/) {
  const std::lock_guard lock(mutex_);
  openings_.emplace(table, digest);
}

Capture::Openings Capture::take_openings() {
  const std::lock_guard lock(mutex_);
  return std::exchange(openings_, {});
}

void Capture::wait_until_sole_reader(Stop stop) {
  std::unique_lock lock(mutex_);
  if (!progressed_.wait(lock, stop, [this] { return has_read_ || problem_; })) throw Cancelled{};
  if (!has_read_ && problem_) throw Error(*problem_);
}

Problem Capture::wait_until_given_up(Stop stop) {
  std::unique_lock lock(mutex_);
  if (!progressed_.wait(lock, stop, [this] { return has_given_up_; })) throw Cancelled{};
  return problem_.value_or(Problem{});
}

void Capture::follow(Stop stop) {
  using Clock = std::chrono::steady_clock;
  const std::uint64_t moves = guard_.moves();
  if (has_read_) make_room(stop);  // Before that, no lane can help to make any.
  const std::vector<TableName> followed = tables();
  const Journal::Tail tail = journal_.tail().value();
  const auto stream = source_.open_stream(followed, tail.position, stop);
  stream->confirm(tail.position, stop);
  {
    const std::lock_guard lock(mutex_);
    has_read_ = true;
    progressed_.notify_all();
  }
  listener_.passed_watermark();  // Lanes in other processes hear of it so.
  // The log of an idle source would otherwise have nothing to get past.
  if (is_stuck_ && !followed.empty()) issue_watermark(followed.front(), stop);
  ChangeBuffer buffer(followed);
  if (tail.unfinished) buffer.restart();
  RedactingSink sink(redactor_, source_, followed, buffer, stop);

  const auto has_same_tables = [&] {
    const std::lock_guard lock(mutex_);
    return tables_.size() == followed.size();
  };
  auto appended_at = Clock::now();
  while (true) {
    const bool more = stream->read(sink, buffer.has_committed() ? 0ms : idle_wait, stop);
    // A watermark that was read just now must not pass without a table that was added before it.
    if (!has_same_tables()) return;
    // A stream may outlive the move of its address, but no watermark would reach it.
    if (guard_.moves() != moves) return;
    const auto waited = Clock::now() - appended_at;
    const bool due = buffer.has_committed() ? !more || waited >= limits_.gather
                                            : waited >= idle_confirm_interval;
    if (!due && !buffer.is_full()) continue;
    append(buffer, *stream, followed, stop);
    appended_at = Clock::now();
  }
}

void Capture::append(ChangeBuffer& buffer, ChangeStream& stream,
                     std::span<const TableName> followed, Stop stop) {
  const ChangeBuffer::Taken taken = buffer.take();
  const Journal::Tail tail{stream.position(), taken.unfinished || stream.is_ahead_of_position()};
  const bool has_moved = !taken.entries.empty() || tail != journal_.tail();
  if (has_moved) {
    make_room(stop);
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
    for (const auto& [table, entry] : taken.entries) listener_.appended(followed[table]);
  }
  // An open transaction may still have changes from before the new rules.
  if (!buffer.has_open() && !tail.unfinished) {
    for (const TableName& table : redactor_.take_newly_hidden()) {
      retention_.wipe_when_trimmed(to_string(table));
    }
  }
  has_appended_ = true;
  is_stuck_ &= failed_at_ == tail.position && taken.watermarks.empty() && !followed.empty();
  if (!is_stuck_) set_problem(std::nullopt);
  // Before anything else can fail, because a journalled watermark does not come again.
  for (const std::string& token : taken.watermarks) {
    if (token.starts_with(token_prefix_)) pass(std::stoull(token.substr(token_prefix_.size())));
  }
  if (has_moved) failpoint::after("journal_append");
  if (has_moved || !taken.watermarks.empty()) {
    failpoint::around("confirm", {}, [&] { stream.confirm(tail.position, stop); });
  }
  if (!is_stuck_) backoff_.reset();
}

void Capture::make_room(Stop stop) {
  const auto give_up_at = std::chrono::steady_clock::now() + full_journal_grace;
  const auto is_full = [this] { return journal_.size() >= limits_.max_size; };
  while (is_full()) {
    retention_.trim();
    if (!is_full()) return;
    if (std::chrono::steady_clock::now() < give_up_at) {
      sleep_for(20ms, stop);
    } else if (limits_.on_full == OnJournalFull::wait ||
               retention_.protected_bytes() >= limits_.max_size) {
      throw Error(journal_full());
    } else if (const auto entity = retention_.release_furthest_behind()) {
      listener_.cut_loose(*entity);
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
  std::unique_lock lock(mutex_);
  const WatermarkId watermark = ++issued_;
  waiting_[watermark] = table;
  lock.unlock();
  source_.emit_watermark(table, token_prefix_ + std::to_string(watermark), stop);
  return watermark;
}

void Capture::pass(WatermarkId watermark) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = waiting_.find(watermark);
    if (found == waiting_.end()) return;
    // Its watermark came after the table's earlier watermarks were issued, whatever became of
    // theirs.
    std::erase_if(waiting_, [watermark, table = found->second](const auto& other) {
      return other.first <= watermark && other.second == table;
    });
    progressed_.notify_all();
  }
  listener_.passed_watermark();
}

bool Capture::has_passed(WatermarkId watermark) const {
  const std::lock_guard lock(mutex_);
  return !waiting_.contains(watermark);
}

void Capture::wait_for(WatermarkId watermark, Stop stop) {
  std::unique_lock lock(mutex_);
  if (!progressed_.wait(lock, stop, [&] { return !waiting_.contains(watermark) || problem_; })) {
    throw Cancelled{};
  }
  if (waiting_.contains(watermark) && problem_) throw Error(*problem_);
}

void Capture::set_problem(std::optional<Problem> problem) {
  {
    const std::lock_guard lock(mutex_);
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
  const std::lock_guard lock(mutex_);
  return problem_;
}

std::string Capture::gap_reason() const {
  const std::lock_guard lock(mutex_);
  return gap_reason_;
}

Capture::Progress Capture::progress() const {
  const std::lock_guard lock(mutex_);
  Progress now{has_read_, problem_, gap_reason_, issued_};
  for (const auto& [watermark, table] : waiting_) now.waiting.push_back(watermark);
  return now;
}

}  // namespace rowtide
