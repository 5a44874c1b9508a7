#include "engine/events/event_sender.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/random_id.h"
#include "engine/failpoint.h"
#include "engine/lane/signals.h"
#include "engine/mirror/row_writer.h"
#include "model/packing.h"
#include "model/type_mismatch.h"

namespace rowtide {
namespace {

Rows one_row(Row row) {
  Rows rows(row.size());
  rows.append(row);
  return rows;
}

}  // namespace

Transaction read_now(Transaction transaction) {
  transaction.committed_at =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  return transaction;
}

EventSender::EventSender(OpenTable& table, const Mapping& mapping, Stop stop)
    : table_(table),
      mapping_(mapping),
      mapper_(mapping),
      session_(table.entity.target->events()->open_session()),
      writer_(session_->open_writer(mapping.target, stop)),
      refills_(mapping.selection.columns.size()),
      is_tested_(mapper_.tested_columns()),
      has_parked_(!table.quarantine.empty()),
      sent_keys_(std::max<std::size_t>(1, mapping.selection.key.size())) {
  for (std::size_t output = 0; output < mapping.origins.size(); ++output) {
    if (const auto input = mapping.origins[output].input)
      refills_[*input] = writer_->refill(output);
  }
  for (std::size_t input = 0; input < refills_.size(); ++input) {
    refills_[input].unchanged |= is_tested_[input];
  }
}

void EventSender::send(const Event& event, Mode mode, Stop stop) {
  std::optional<Event> kept = filtered(event);
  if (!kept) return;
  std::optional<Problem> refusal;
  try {
    MappedRows before;
    MappedRows after;
    // The update that corrects a row must not be refused for the value that it replaces.
    std::vector<Cell> old_row;
    if (std::ranges::any_of(kept->before, is_type_mismatch)) {
      old_row.assign(kept->before.begin(), kept->before.end());
      for (std::size_t input = 0; input < old_row.size(); ++input) {
        const bool is_key = std::ranges::count(mapping_.selection.key, input) > 0;
        if (is_type_mismatch(old_row[input]) && !is_key) old_row[input] = Cell::unchanged();
      }
      kept->before = old_row;
    }
    kept->before = mapped(kept->before, before, Mode::rehearse);
    kept->after = mapped(kept->after, after, mode);
    if (mode == Mode::send) {
      writer_->send(*kept, stop);
    } else {
      writer_->rehearse(*kept);
    }
  } catch (const Error& error) {
    if (error.problem().retry != Retry::without_row) throw;
    refusal = error.problem();
  }
  if (!refusal && (!has_parked_ || mode != Mode::send)) return;
  // A change of key also owes consumers the old key's delete.
  const bool has_key = !mapping_.selection.key.empty();
  if (!event.before.empty() && (has_key || event.after.empty()))
    account(event.before, refusal, stop);
  if (!event.after.empty()) account(event.after, refusal, stop);
}

std::optional<Event> EventSender::filtered(const Event& event) {
  if (mapping_.where.empty() || event.action == Event::Action::truncate) return event;
  const auto may_pass = [&](Row row) {
    for (std::size_t input = 0; input < row.size(); ++input) {
      if (is_tested_[input] && row[input].is_unchanged()) return true;
    }
    return mapper_.passes_filter(row);
  };
  const bool is_change =
      event.action == Event::Action::update || event.action == Event::Action::remove;
  const bool was_in = is_change && (event.before.empty() || may_pass(event.before));
  const bool is_in = !event.after.empty() && may_pass(event.after);
  if (!was_in && !is_in) return std::nullopt;

  Event kept = event;
  if (!was_in && is_change) {
    kept.action = Event::Action::create;
    kept.before = {};
  } else if (!is_in) {
    kept.action = Event::Action::remove;
    kept.after = {};
    // The new row is one that the filter keeps from the target, so only its key may show.
    if (event.before.empty()) kept.before = key_alone(event.after);
  }
  return kept;
}

Row EventSender::key_alone(Row row) {
  key_alone_.assign(row.size(), Cell::unchanged());
  for (const std::size_t input : mapping_.selection.key) key_alone_[input] = row[input];
  return key_alone_;
}

Row EventSender::mapped(Row row, MappedRows& storage, Mode mode) {
  if (row.empty() || mapper_.changes_nothing()) return row;
  storage = mapper_.map_unfiltered(one_row(row));
  if (!storage.refused.empty()) throw Error(storage.refused.front().problem);
  if (mode == Mode::send) table_.count_adjustments(mapping_.target, storage);
  return storage.rows[0];
}

void EventSender::account(Row row, const std::optional<Problem>& refusal, Stop stop) {
  std::vector<Cell> key;
  for (const std::size_t input : mapping_.selection.key) key.push_back(row[input]);
  if (!refusal) {
    if (key.empty()) return;
    refused_.erase(packed(key));
    sent_keys_.append_copy(key);
    return;
  }
  // A value that does not fit may be the first sign of a schema change.
  if (refused_.empty()) table_.confirm_schema(stop);
  Problem problem = row_refused(table_, key, *refusal);
  if (table_.entity.config.on_bad_row == OnBadRow::stop) throw RowRefused(std::move(problem));
  const std::string name = key.empty() ? random_id() : packed(key);
  refused_[name] = {name, table_.mapper.describe_key(key), std::move(problem)};
  has_parked_ = true;
  if (refused_.size() > Quarantine::capacity) flush(stop);
}

void EventSender::refresh(const Rows& keys, Stop stop) {
  const Selection& selection = mapping_.selection;
  const Transaction now = read_now();
  std::set<std::string> found;
  const auto send_rows = [&](const Rows& rows) {
    table_.confirm_rules(stop);
    for (const Row key : rows.project(selection.key)) found.insert(packed(key));
    for (const Row row : rows) send({.after = row, .transaction = now}, Mode::send, stop);
  };
  table_.entity.source->reader().lookup(selection, keys, table_.recent_transactions,
                                        table_.entity.config.copy.batch, send_rows, stop);
  send_deletes(keys, found, stop);
}

void EventSender::delete_missing(const Rows& keys, Stop stop) {
  std::set<std::string> found;
  const auto note = [&](const Rows& present) {
    for (const Row key : present) found.insert(packed(key));
  };
  table_.entity.source->reader().lookup(table_.key_selection(), keys, table_.recent_transactions,
                                        table_.entity.config.copy.batch, note, stop);
  send_deletes(keys, found, stop);
}

void EventSender::send_deletes(const Rows& keys, const std::set<std::string>& found, Stop stop) {
  const Selection& selection = mapping_.selection;
  const Transaction now = read_now();
  for (const Row key : keys) {
    if (found.contains(packed(key))) continue;
    std::vector<Cell> row(selection.columns.size(), Cell::unchanged());
    for (std::size_t part = 0; part < key.size(); ++part) row[selection.key[part]] = key[part];
    send({.action = Event::Action::remove, .before = row, .transaction = now}, Mode::send, stop);
  }
  flush(stop);
}

void EventSender::flush(Stop stop) {
  failpoint::around("write", table_.entity.id, [&] {
    for (const Problem& warning : session_->commit(stop)) table_.add_warning(warning);
  });
  std::vector<QuarantinedRow> refused;
  for (auto& [key, row] : std::exchange(refused_, {})) refused.push_back(std::move(row));
  table_.quarantine.update(refused, std::exchange(sent_keys_, Rows(sent_keys_.width())));
  table_.log_parked(refused);
  has_parked_ = !table_.quarantine.empty();
}

}  // namespace rowtide
