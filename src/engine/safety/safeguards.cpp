#include "engine/safety/safeguards.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/safety/exposure.h"
#include "engine/safety/target_watch.h"
#include "engine/schema/cure.h"

namespace rowtide {
namespace {

using Answer = Approval::Answer;
using Step = Approval::Step;

constexpr const char* being_cleared = "a hidden column is being cleared";
// How long a question may take to count the rows that it concerns.
constexpr std::chrono::seconds counting_patience{20};

// An approval of other databases holds only for the rules that the person saw.
std::string database_subject(const Entity& entity) { return fingerprint(entity.config.rules); }

// The rules decide how many rows are cleared, so an edit has the entity count and ask again.
std::string clearing_subject(const Entity& entity, const std::vector<std::string>& columns) {
  return fingerprint(entity.config.rules) + absl::StrJoin(columns, "\n");
}

}  // namespace

Safeguards::Safeguards(const Entity& entity, EntityState& state, Store& store,
                       std::filesystem::path scratch, bool is_requested)
    : entity_(entity),
      state_(state),
      record_(state.record()),
      store_(store),
      scratch_(std::move(scratch)),
      counter_(scratch_, counting_patience),
      is_requested_(is_requested) {}

void Safeguards::confirm_databases(Stop stop, const Ends* known) {
  migrate_ownership(entity_, state_, store_);
  ends_ = known != nullptr ? *known : identify_ends(entity_, stop);
  Databases earlier = record_.databases.value_or(Databases{});
  if (!record_.databases)
    earlier.source = store_.pipeline().value_or(PipelineRecord{}).source_database;
  if (earlier.source.empty() && is_replaced_since_first_release(stop))
    earlier.source = unrecorded_database;

  const Approval* asked = find_approval(record_, Step::change_database, database_subject(entity_));
  if (asked == nullptr || !ends_.continue_from(asked->databases)) {
    state_.withdraw_question(Step::change_database);
  }
  const bool are_same = ends_.continue_from(earlier);
  if (!are_same) require_database_approval(earlier, stop);
  if (are_same && !record_.shape) return;

  state_.move_to_databases(ends_.replacing(earlier), !ends_.source.continues(earlier.source),
                           !ends_.target.continues(earlier.target));
}

// The first release did not record its source, so another table by the same name is the only sign.
bool Safeguards::is_replaced_since_first_release(Stop stop) const {
  return record_.shape && describe_source_table(entity_, stop).revision.identity !=
                              record_.shape->source.revision.identity;
}

void Safeguards::require_database_approval(const Databases& earlier, Stop stop) {
  require(Step::change_database, database_subject(entity_), [&] {
    return ask_about_databases(entity_, record_, earlier, ends_, &store_, counter_, stop);
  });
}

void Safeguards::confirm_table(const TablePlan& table_plan, Stop stop) {
  entity_.target_watch->require(ends_.target.id, stop);  // The plan may be of another server.
  table_ = recognize(entity_, table_plan, record_, ends_, &store_);
  const Databases filled_from{.source = table_.ownership.databases.source};
  if (table_.is_new_to_entity && !ends_.continue_from(filled_from)) {
    require_database_approval(filled_from, stop);
  } else if (answer_to(record_, Step::change_database, database_subject(entity_)) == Answer::none) {
    state_.withdraw_question(Step::change_database);
  }
  if (table_plan.replaces_table) {
    require(Step::replace_table,
            table_plan.saved_schema.target_identity + absl::StrJoin(table_plan.target.ddl, "\n"),
            [&] {
              return replacement_question(
                  entity_, table_plan, counter_.count(entity_, table_plan, {}, Sweep::none, stop));
            });
  } else {
    // After a restart, the document that needs another table may be yet to be read again. The lane
    // drops such an answer once it has caught up.
    const bool may_be_needed =
        table_plan.saved_schema.source.holds_documents &&
        std::ranges::any_of(record_.approvals, [](const Approval& one) {
          return one.step == Step::replace_table && one.answer == Answer::go_ahead;
        });
    if (!may_be_needed) state_.withdraw_question(Step::replace_table);
    exposed_ = exposed_columns(table_.ownership.columns, table_plan);
  }
}

void Safeguards::require(Step step, const std::string& subject,
                         const std::function<Problem()>& question) {
  if (answer_to(record_, step, subject) == Answer::go_ahead) return;
  const Databases databases = ends_.replacing({});
  if (is_requested_) return state_.stage_approval({step, subject, {}, Answer::go_ahead, databases});
  if (const Approval* asked = find_approval(record_, step, subject)) {
    throw NeedsApproval(asked->problem);
  }
  Problem problem = question();
  state_.ask({step, subject, problem, Answer::none, databases});
  throw NeedsApproval(std::move(problem));
}

void Safeguards::plan_copy(const TablePlan& table_plan, Stop stop) {
  state_.stage_databases(ends_.replacing(record_.databases.value_or(Databases{})));
  if (!entity_.keeps_rows() || !table_plan.table) return;
  if (begins_clearing(table_plan)) {
    const std::string& reason = record_.resync_reason;
    state_.stage_copy(false, record_.sweep, reason.empty() ? being_cleared : reason);
  }
  if (record_.phase != EntityRecord::Phase::starting || record_.sweep == Sweep::requested) return;

  const EntityConfig& config = entity_.config;
  std::string reason = record_.resync_reason;
  if (!table_.is_known()) {
    // An edit may have named the table by mistake, so `existing: empty` sweeps it, within limits.
    const bool sweeps = config.existing == Existing::empty && !reason.empty();
    if (sweeps) table_.ownership.rows = Ownership::State::own;
    return state_.stage_copy(!sweeps, sweeps ? Sweep::missed : Sweep::none, reason);
  }

  const bool has_stale_values = has_new_mask(table_.ownership.columns, table_plan);
  const bool has_stale_rows = table_.is_new_to_entity && config.start == Start::full_copy;
  const bool empties = config.existing == Existing::empty && config.start == Start::full_copy;
  if (!reason.empty() || empties || (!has_stale_values && !has_stale_rows) ||
      !target_has_rows(entity_, table_plan, stop)) {
    return state_.stage_copy(false, record_.sweep, reason);
  }
  if (has_stale_rows && config.on_duplicate_key == OnDuplicateKey::upsert) {
    reason = "its target table has rows from an earlier run";
  } else if (has_stale_values) {
    reason = "its target table has rows from before a mask";
  }
  state_.stage_copy(false, wider(record_.sweep, Sweep::missed), reason);
}

// If this copy is cut short, a lane that follows must still make one before it ends the clearing.
void Safeguards::plan_copy_alone(const TablePlan& table_plan) {
  state_.stage_databases(ends_.replacing(record_.databases.value_or(Databases{})));
  begins_clearing(table_plan);
}

// Acts on the answer about the exposed columns. Returns whether more are now to be cleared.
bool Safeguards::begins_clearing(const TablePlan& table_plan) {
  const Answer answer =
      is_requested_ ? Answer::go_ahead
                    : answer_to(record_, Step::clear_columns, clearing_subject(entity_, exposed_));
  const auto is_exposed = [&](const std::string& name) {
    return std::ranges::count(exposed_, name) > 0;
  };
  if (answer == Answer::keep) {
    std::erase_if(table_.ownership.columns, [&](const auto& one) { return is_exposed(one.name); });
    exposed_ = exposed_columns(table_.ownership.columns, table_plan);
  }
  std::vector<std::string> clearing = record_.clearing;
  std::erase_if(clearing, std::not_fn(is_exposed));
  const bool begins = answer == Answer::go_ahead && clearing != exposed_;
  state_.stage_clearing(begins ? exposed_ : clearing, begins ? being_cleared : "");
  return begins;
}

// Unasked, a table is emptied only if the copy brings back all that it holds, but for an old key.
FittingTerms Safeguards::terms(const TablePlan& table_plan) const {
  const auto comes_back = [&](const TargetTable::Column& column) {
    const auto is_in_old_key = [&](const Alteration& step) {
      return std::ranges::count(step.old_key, column.name) > 0;
    };
    return column.computed ||
           std::ranges::count(table_plan.saved_schema.columns, column.name,
                              &SavedSchema::Written::name) > 0 ||
           std::ranges::any_of(table_plan.alterations, is_in_old_key);
  };
  const bool loses_nothing = entity_.may_empty && !entity_.conflict_winner &&
                             table_.ownership.rows == Ownership::State::own && table_plan.table &&
                             table_plan.table->columns &&
                             std::ranges::all_of(*table_plan.table->columns, comes_back);
  return {table_signature(entity_, table_plan.mapping.target, ends_),
          is_requested_ || loses_nothing};
}

std::shared_ptr<OpenTable> Safeguards::open_table(const TablePlan& table_plan,
                                                  const std::string& table_identity,
                                                  SharedStatus& status, Stop stop) {
  if (!entity_.keeps_rows()) return make_open_table(table_plan, {}, status, stop);
  // Some databases are identified by their tables, so making or altering one can change the
  // identity.
  if (!table_plan.table || table_plan.replaces_table || !table_plan.alterations.empty()) {
    ends_.target = entity_.target_watch->ask(stop);
  }
  const OwnershipRecord ownership =
      updated_ownership(table_.ownership, entity_, table_plan, table_identity, ends_);
  if (table_.saved_ownership != ownership) store_.save_ownership(ownership);
  if (!table_plan.table || table_plan.replaces_table) state_.stage_clearing({});

  auto table = make_open_table(table_plan, record_.clearing, status, stop);
  table->ownership = Ownership(store_, ownership.id, ownership.rows);
  table->has_made_table = !table_plan.table;
  state_.move_to_databases(ends_.replacing(record_.databases.value_or(Databases{})), false, false);
  if (record_.clearing == exposed_) {
    state_.withdraw_question(Step::clear_columns);
    return table;
  }
  table->with_exposed_columns = make_open_table(table_plan, exposed_, status, stop);
  const std::string subject = clearing_subject(entity_, exposed_);
  if (find_approval(record_, Step::clear_columns, subject) == nullptr) {
    const auto counts = counter_.count(entity_, table_plan, {}, Sweep::none, stop);
    state_.ask({Step::clear_columns, subject, clearing_question(entity_, exposed_, counts)});
  }
  return table;
}

std::shared_ptr<OpenTable> Safeguards::reopen_table(const OpenTable& table,
                                                    const TablePlan& table_plan, Stop stop) const {
  auto wider_table = make_open_table(table_plan, record_.clearing, table.status, stop);
  wider_table->ownership = table.ownership;
  return wider_table;
}

std::shared_ptr<OpenTable> Safeguards::open_table_to_compare(const TablePlan& table_plan,
                                                             SharedStatus& status, Stop stop) {
  auto table = make_open_table(table_plan, {}, status, stop);
  if (!table_.ownership.id.empty()) table->ownership = Ownership(store_, table_.ownership);
  if (!exposed_.empty())
    table->with_exposed_columns = make_open_table(table_plan, exposed_, status, stop);
  return table;
}

std::shared_ptr<OpenTable> Safeguards::make_open_table(const TablePlan& table_plan,
                                                       std::span<const std::string> nulls,
                                                       SharedStatus& status, Stop stop) const {
  Mapping mapping = with_null_columns(table_plan.mapping, nulls, table_plan, *entity_.target, stop);
  mapping.selection.database = ends_.source.id;
  if (failpoint::is_planted("refill_forgets_masks")) {
    for (Mapping::Origin& origin : mapping.origins)
      origin.rule.update([](ColumnRule& rule) { rule.mask.reset(); });
  }
  // Once the plan's schema has been saved, the record holds this very description.
  const TableSchema& source = table_plan.saved_schema.source;
  const bool is_saved = record_.shape && !source.columns.empty() &&
                        record_.shape->source.columns.data() == source.columns.data();
  auto table = std::make_shared<OpenTable>(
      entity_, is_saved ? record_.shape.share(record_.shape->source) : source, std::move(mapping),
      store_, status);
  table->scratch = scratch_;
  table->references = table_plan.target.references;
  table->target_database = ends_.target.id;
  return table;
}

Problem ask_about_databases(const Entity& entity, EntityRecord record, const Databases& earlier,
                            const Ends& ends, Store* store, const RowCounter& counter, Stop stop) {
  if (!ends.target.continues(earlier.target)) forget_target_table(record);
  bool deletes = entity.keeps_rows();
  std::optional<RowCounts> counts;
  try {
    const TablePlan table_plan =
        plan_table(entity, describe_source_table(entity, stop), record.shape, stop);
    const Recognition table = recognize(entity, table_plan, record, ends, store);
    deletes &= table.is_known() || entity.config.existing == Existing::empty;
    counts = counter.count(entity, table_plan,
                           store == nullptr ? Ownership() : Ownership(*store, table.ownership),
                           deletes ? Sweep::missed : Sweep::none, stop);
  } catch (const Error& error) {
    // A wrong database often lacks the table, and that must not hide why it does.
    if (error.problem().retry == Retry::with_backoff) throw;
    log::debug(entity.id, error.what());
  }
  return database_question(entity, earlier, ends, counts, deletes);
}

bool has_approved_databases(const EntityRecord& record) {
  return std::ranges::any_of(record.approvals, [](const Approval& approval) {
    return approval.step == Step::change_database && approval.answer == Answer::go_ahead;
  });
}

// A table that has yet to be altered cannot be read by the new mapping, and has been filled.
bool target_has_rows(const Entity& entity, const TablePlan& table_plan, Stop stop) {
  return !table_plan.alterations.empty() ||
         !entity.target->tables()->open_reader(table_plan.mapping.target, stop)->is_empty(stop);
}

}  // namespace rowtide
