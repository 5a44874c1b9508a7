#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/lane/entity_state.h"
#include "engine/lane/open_table.h"
#include "engine/safety/approval.h"
#include "engine/safety/impact.h"
#include "engine/schema/target_fitting.h"

namespace rowtide {

// What an entity settles each time that it opens its tables, before it writes a row: that they are
// in the databases that it knows, whose rows the target table holds, and whether a person must
// agree first. Call the methods in their order, once each. It borrows its arguments.
class Safeguards {
 public:
  // `is_requested`: a user has asked for a resync or a repair, which approves every step.
  Safeguards(const Entity& entity, EntityState& state, Store& store, std::filesystem::path scratch,
             bool is_requested);

  // Throws NeedsApproval if the source or the target is another database. Once that is approved,
  // it saves that the entity starts over.
  // It asks the servers unless they are `known` from a moment ago.
  void confirm_databases(Stop stop, const Ends* known = nullptr);
  // Throws NeedsApproval if the table was filled from another database, or is to be dropped.
  void confirm_table(const TablePlan& table_plan, Stop stop);
  // Stages the copy that is needed if the table has rows of an earlier run, or values to be hidden.
  void plan_copy(const TablePlan& table_plan, Stop stop);
  // In its place, for a copy that follows no changes and so sweeps nothing.
  void plan_copy_alone(const TablePlan& table_plan);
  // What fitting the target table may do.
  FittingTerms terms(const TablePlan& table_plan) const;
  // Once the target table fits, and has this identity: saves what is about to be written to it, and
  // asks about any values that are to be cleared.
  std::shared_ptr<OpenTable> open_table(const TablePlan& table_plan,
                                        const std::string& table_identity, SharedStatus& status,
                                        Stop stop);
  // After open_table(): the same table, under a plan that has more columns.
  std::shared_ptr<OpenTable> reopen_table(const OpenTable& table, const TablePlan& table_plan,
                                          Stop stop) const;
  // In place of all after confirm_table(), for a lane that only compares. It saves nothing.
  std::shared_ptr<OpenTable> open_table_to_compare(const TablePlan& table_plan,
                                                   SharedStatus& status, Stop stop);

 private:
  std::shared_ptr<OpenTable> make_open_table(const TablePlan& table_plan,
                                             std::span<const std::string> nulls,
                                             SharedStatus& status, Stop stop) const;
  void require(Approval::Step step, const std::string& subject,
               const std::function<Problem()>& question);
  void require_database_approval(const Databases& earlier, Stop stop);
  bool is_replaced_since_first_release(Stop stop) const;
  bool begins_clearing(const TablePlan& table_plan);

  const Entity& entity_;
  EntityState& state_;
  const EntityRecord& record_;
  Store& store_;
  const std::filesystem::path scratch_;
  const RowCounter counter_;
  const bool is_requested_;
  Ends ends_;
  Recognition table_;
  std::vector<std::string> exposed_;
};

// The question for an entity whose databases are no longer `earlier`. `store` may be null.
Problem ask_about_databases(const Entity& entity, EntityRecord record, const Databases& earlier,
                            const Ends& ends, Store* store, const RowCounter& counter, Stop stop);

// Whether the person who approved another database was told of the deletes that follow.
bool has_approved_databases(const EntityRecord& record);

// For a plan whose target table exists and keeps rows.
bool target_has_rows(const Entity& entity, const TablePlan& table_plan, Stop stop);

}  // namespace rowtide
