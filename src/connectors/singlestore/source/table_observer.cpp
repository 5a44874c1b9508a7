#include "connectors/singlestore/source/table_observer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "connectors/singlestore/source/catalog.h"
#include "sdk/change_log.h"

namespace rowtide::singlestore {
namespace {

using mysql::ServerError;

constexpr std::size_t most_waiting_bytes = std::size_t{256} << 10;

// A commit can be in the log a moment before queries see it.
constexpr std::chrono::milliseconds time_to_show{250};

Error cut_short(const TableName& table) {
  return Error(
      {.code = "singlestore.cut_short",
       .summary = fmt::format("OBSERVE of {} ended inside a transaction.", to_string(table)),
       .fix = "Rowtide reads that transaction again.",
       .retry = Retry::with_backoff});
}

StaleOffset stale_offset(const TableName& table, const std::string& loss) {
  return StaleOffset(
      {.code = "singlestore.stale_offset",
       .summary = fmt::format("Changes of {} are lost, because {}.", to_string(table), loss),
       .fix = "Set `on_stale_offset: resync` (in a connector file, snapshot.mode="
              "when_needed) to copy it again. To keep more of the log, raise "
              "snapshots_to_keep or snapshot_trigger_size."});
}

}  // namespace

void StreamQueue::put(StreamItem item, Stop stop) {
  Lock lock(mutex_);
  const auto has_room = [this]() REQUIRES(mutex_) { return bytes_ < most_waiting_bytes; };
  if (!emptied_.wait(lock, stop, has_room)) throw Cancelled{};
  const TransactionPart* part = std::get_if<TransactionPart>(&item.content);
  bytes_ += sizeof(StreamItem) + (part == nullptr ? 0 : part->changes.size());
  items_.push_back(std::move(item));
  filled_.notify_one();
}

void StreamQueue::fail(std::exception_ptr failure) {
  const Lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  filled_.notify_one();
}

std::vector<StreamItem> StreamQueue::take(std::chrono::milliseconds wait, Stop stop) {
  Lock lock(mutex_);
  filled_.wait_for(lock, stop, wait,
                   [this]() REQUIRES(mutex_) { return !items_.empty() || failure_; });
  throw_if_stopped(stop);
  if (failure_) std::rethrow_exception(failure_);
  bytes_ = 0;
  emptied_.notify_all();
  return std::exchange(items_, {});
}

TableObserver::TableObserver(Server& server, StreamQueue& queue, std::size_t index, TableName name,
                             Place place)
    : server_(server),
      queue_(queue),
      index_(index),
      name_(std::move(name)),
      place_(std::move(place)) {}

void TableObserver::catch_up(Connection& connection, std::uint64_t epoch, Stop stop) {
  const bool is_poll = has_caught_up(epoch);
  epoch_ = epoch;
  try {
    table_ = describe_table(server_, connection, name_, stop);
    if (table_) read_to_tail(connection, stop);
    if (table_ && !is_poll && look_for_missing_rows(connection, stop)) {
      Progress truncation{.place = place_,
                          .loss = "rows went with no change in the log, as in a TRUNCATE",
                          .is_truncated = true};
      queue_.put({index_, std::move(truncation)}, stop);
    }
  } catch (const ServerError& error) {
    if (!error.is(error_number::no_such_table) && !error.is(error_number::table_denied)) throw;
    table_.reset();
  }
  is_steady_ = table_.has_value();
  // The table's entities report that it is missing or denied. The other tables go on.
  if (!table_ && !place_.offsets.empty()) {
    skip_to({}, "the table could not be read for a while", stop);
  }
  queue_.put({index_, Progress{.place = place_, .epoch = epoch}}, stop);
}

bool TableObserver::has_reached(const Offsets& tail) const {
  return std::ranges::equal(place_.offsets, tail, std::greater_equal());
}

void TableObserver::read_to_tail(Connection& connection, Stop stop) {
  const Place tail = read_tail(connection, name_.schema, stop);
  // A table with no place starts at the tail. The loss matters only to an entity that has a
  // checkpoint from an earlier time.
  if (place_.offsets.empty()) skip_to(tail, "the table was out of the log for a while", stop);

  std::string loss = why_unreachable(tail);
  TransactionAssembler assembler(*table_, tail.offsets.size(),
                                 [&](TransactionPart part) { deliver(std::move(part), stop); });
  try {
    if (loss.empty()) {
      observe(
          connection, *table_, Offsets(place_.offsets), Until::tail,
          [&](const Record& record) { assembler.add(record); }, stop);
    }
  } catch (const ServerError& error) {
    if (!error.is(error_number::stale_offset)) throw;
    loss = "the log no longer reaches back to its offsets";
  }
  if (!loss.empty()) {
    if (server_.settings().text("on_stale_offset") == "stop") throw stale_offset(name_, loss);
    skip_to(tail, std::move(loss), stop);
  } else if (assembler.has_open_transaction()) {
    throw cut_short(name_);
  }
  has_resumed_ = true;
  deletes_ = assembler.deletes();
  // Without this, the log would move past a quiet table's offsets as other tables are written.
  std::ranges::transform(place_.offsets, tail.offsets, place_.offsets.begin(), std::ranges::max);
  place_.midway.clear();
}

// The log has no record of a TRUNCATE. So this compares the table's row count with the rows that it
// had, plus the inserts and less the deletes since.
bool TableObserver::look_for_missing_rows(Connection& connection, Stop stop) {
  if (!server_.settings().flag("detect_truncate") || counted_at_ == place_.offsets) return false;
  const auto count = [&] {
    const Rows rows = connection.query("SELECT COUNT(*) FROM " + mysql::quote_table(name_), stop);
    return std::stoull(std::string(rows[0][0].value()));
  };
  const std::uint64_t expected = place_.least_rows;
  std::uint64_t rows = count();
  if (rows < expected) {
    sleep_for(time_to_show, stop);
    rows = count();
  }
  counted_at_ = place_.offsets;

  // Any of the deletes up to the new tail may have come before the count, or after it.
  read_to_tail(connection, stop);
  const bool are_missing = rows + deletes_ < expected;
  place_.least_rows =
      std::max(are_missing ? 0 : place_.least_rows, rows - std::min(rows, deletes_));
  return are_missing;
}

std::string TableObserver::why_unreachable(const Place& tail) const {
  if (place_.database_id != tail.database_id || place_.offsets.size() != tail.offsets.size()) {
    return "the database is another, or has other partitions";
  }
  if (!has_resumed_ && !std::ranges::equal(place_.offsets, tail.offsets, std::less_equal())) {
    return "the log ends before its offsets";
  }
  // The server might resume with a later snapshot, which leaves out the rows deleted in between.
  const auto is_in_snapshot = [&](std::uint32_t one) { return place_.offsets[one].empty(); };
  if (std::ranges::any_of(place_.midway, is_in_snapshot)) return "its snapshot was interrupted";
  return {};
}

void TableObserver::follow(Connection& connection, const Epochs::Epoch& epoch, Stop stop) {
  // A transaction that has been delivered in part is read to its end, so that no row comes twice.
  std::stop_source cut;
  std::atomic<bool> is_midway = false;
  const auto cut_if_due = [&] {
    if (epoch.over.stop_requested() && !is_midway) cut.request_stop();
  };
  const std::stop_callback on_epoch_over(epoch.over, cut_if_due);
  const std::stop_callback on_stop(stop, [&] { cut.request_stop(); });

  // By partition: left for the next epoch to read.
  std::vector<bool> is_left(place_.offsets.size());
  TransactionAssembler assembler(*table_, place_.offsets.size(), [&](TransactionPart part) {
    const std::uint32_t partition = part.transaction.partition;
    if (!part.commit_offset) is_midway = true;
    if (epoch.over.stop_requested() && std::ranges::count(place_.midway, partition) == 0) {
      is_left[partition] = true;
    }
    if (!is_left[partition]) deliver(std::move(part), stop);
    is_midway = !place_.midway.empty();
    cut_if_due();
  });
  try {
    observe(
        connection, *table_, Offsets(place_.offsets), Until::ended,
        [&](const Record& record) { assembler.add(record); }, cut.get_token());
    is_steady_ = false;
  } catch (const Cancelled&) {
    throw_if_stopped(stop);
  } catch (const Error&) {
    // DDL or an idle timeout ends the query too. Any worse failure comes again in catch_up().
    is_steady_ = false;
  }
  if (!place_.midway.empty()) throw cut_short(name_);
}

void TableObserver::skip_to(Place place, std::string loss, Stop stop) {
  place_ = std::move(place);
  queue_.put({index_, Progress{.place = place_, .loss = std::move(loss)}}, stop);
}

void TableObserver::deliver(TransactionPart part, Stop stop) {
  advance(place_, part);
  queue_.put({index_, std::move(part)}, stop);
}

}  // namespace rowtide::singlestore
