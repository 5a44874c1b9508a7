#include "engine/safety/forecast.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/safety/exposure.h"
#include "engine/safety/safeguards.h"
#include "engine/schema/cure.h"

namespace rowtide {
namespace {

class Forecaster {
 public:
  Forecaster(const Entity& entity, const TablePlan& table_plan, const EntityRecord& record,
             bool follows, Store* store, const RowCounter& counter)
      : entity_(entity),
        table_plan_(table_plan),
        record_(record),
        follows_(follows),
        store_(store),
        counter_(counter) {}

  std::vector<Check> run(Stop stop) && {
    const Ends ends = identify_ends(entity_, stop);
    table_ = recognize(entity_, table_plan_, record_, ends, store_);
    if (const auto earlier = other_databases(ends)) {
      waits(ask_about_databases(entity_, record_, *earlier, ends, store_, counter_, stop));
    } else if (!table_plan_.usable()) {
      return {};
    } else if (table_plan_.replaces_table) {
      waits(replacement_question(entity_, table_plan_, count(Sweep::none, stop)));
    } else {
      foresee_copy(stop);
      const auto exposed = exposed_columns(table_.ownership.columns, table_plan_);
      if (!exposed.empty() && exposed != record_.clearing) {
        waits(clearing_question(entity_, exposed, count(Sweep::none, stop)));
      }
    }
    return std::move(checks_);
  }

 private:
  std::optional<Databases> other_databases(const Ends& ends) const {
    const auto covers_these = [&](const Approval& approval) {
      return approval.step == Approval::Step::change_database &&
             approval.answer == Approval::Answer::go_ahead &&
             ends.continue_from(approval.databases);
    };
    if (std::ranges::any_of(record_.approvals, covers_these)) return std::nullopt;
    Databases earlier = record_.databases.value_or(Databases{});
    if (earlier.source.empty() && store_ != nullptr) {
      earlier.source = store_->pipeline().value_or(PipelineRecord{}).source_database;
    }
    if (ends.continue_from(earlier) && table_.is_new_to_entity) {
      earlier = {.source = table_.ownership.databases.source};
    }
    return ends.continue_from(earlier) ? std::nullopt : std::optional(earlier);
  }

  bool has_new_restart() const {
    return entity_.desired.restart && entity_.desired.restart->id != record_.order;
  }

  // The copy that is coming, if one is, as the lane and its Safeguards will decide.
  Cure coming_copy() const {
    const EntityConfig& config = entity_.config;
    if (!follows_) return {"a copy was asked for"};
    const bool is_starting = record_.phase == EntityRecord::Phase::starting;
    if (has_new_restart() && entity_.desired.restart.value_or(RestartRequest{}).is_resync) {
      return {"a resync was asked for", Sweep::requested};
    }
    Cure cure;
    if (!is_starting && (!has_new_restart() || config.start != Start::now)) {
      cure.add({table_plan_.resync_reason, table_plan_.sweep});
      if (has_new_restart()) cure.add({"a full copy was asked for"});
      if (!cure.reason.empty()) cure.sweep = wider(cure.sweep, record_.sweep);
      return cure;
    }
    if (is_starting && !has_new_restart()) cure.add({record_.resync_reason, Sweep::missed});
    if (config.start == Start::full_copy) cure.add({"it starts with a full copy", Sweep::missed});
    if (table_.is_known() && has_new_mask(table_.ownership.columns, table_plan_)) {
      cure.add({"its target table has rows from before a mask", Sweep::missed});
    }
    return cure;
  }

  void foresee_copy(Stop stop) {
    Cure cure = coming_copy();
    const bool has_rows =
        entity_.keeps_rows() && table_plan_.table &&
        (!table_plan_.alterations.empty() || !cure.reason.empty() || table_.is_new_to_entity) &&
        target_has_rows(entity_, table_plan_, stop);
    if (cure.reason.empty()) {
      if (has_rows && table_.is_new_to_entity) tell_of_rows(std::nullopt, false);
      const Approval* sweep = find_approval(record_, Approval::Step::sweep, "");
      if (sweep != nullptr && sweep->answer == Approval::Answer::none) waits(sweep->problem);
      return;
    }
    if (!has_rows && table_.is_new_to_entity) return;

    const bool is_first = !follows_ || !record_.shape || has_new_restart();
    const bool wants_empty = entity_.config.existing == Existing::empty;
    const bool empties = has_rows && wants_empty && is_first && cure.sweep != Sweep::requested &&
                         (record_.resync_reason.empty() || has_new_restart() || !follows_);
    if (!table_.is_known() && !wants_empty && cure.sweep != Sweep::requested)
      cure.sweep = Sweep::none;
    if (!has_rows) cure.sweep = Sweep::none;
    const std::optional<RowCounts> counts = count(cure.sweep, stop);
    if (empties) return tell_of_emptying(counts);
    if (table_.is_new_to_entity) {
      tell_of_rows(counts, true);
    } else {
      tell_of_copy(cure, counts);
    }
    if (cure.sweep != Sweep::none && (!counts || counts->deletable > 0))
      tell_of_sweep(cure, counts);
  }

  std::optional<RowCounts> count(Sweep sweep, Stop stop) const {
    const bool spares = store_ != nullptr && sweep != Sweep::requested;
    return counter_.count(entity_, table_plan_,
                          spares ? Ownership(*store_, table_.ownership) : Ownership(), sweep, stop);
  }

  void tell_of_rows(const std::optional<RowCounts>& counts, bool copies) {
    if (table_plan_.mapping.is_reloaded && (follows_ || table_plan_.mapping.target.key.empty())) {
      return warn("the target table is empty",
                  {.code = "entity.target_has_rows",
                   .summary = fmt::format("{} already has rows, and a copy replaces them all.",
                                          table_in_words(entity_)),
                   .fix = "If the source lacks any of them, that waits for `rowtide approve`."});
    }
    std::string summary = fmt::format("{} already has {}.", table_in_words(entity_),
                                      counts ? rows_in_words(counts->target) : "rows");
    const bool overwrites = entity_.config.on_duplicate_key == OnDuplicateKey::upsert;
    if (counts) {
      summary +=
          fmt::format(" The source has the keys of {}{}, and {} others stay.", counts->overwritten,
                      overwrites ? ", which the copy overwrites" : "", counts->kept());
    } else if (overwrites) {
      summary += fmt::format(" {} those whose keys the source has.",
                             copies ? "The copy overwrites" : "Changes overwrite");
    }
    warn("the target table is empty",
         {.code = "entity.target_has_rows",
          .summary = std::move(summary),
          .fix = "If that is not meant, name another table with `to`."});
  }

  void tell_of_copy(const Cure& cure, const std::optional<RowCounts>& counts) {
    std::string summary =
        fmt::format("It will copy {} to {} again",
                    counts ? rows_in_words(counts->source) : "every row", table_in_words(entity_));
    if (counts && entity_.keeps_rows()) {
      summary += fmt::format(", and overwrite {} there", counts->overwritten);
    }
    warn("nothing is copied again", {.code = "entity.will_copy",
                                     .summary = summary + '.',
                                     .cause = fmt::format("That is because {}.", cure.reason),
                                     .fix = "Go on if that is meant."});
  }

  void tell_of_emptying(const std::optional<RowCounts>& counts) {
    warn("nothing is deleted",
         {.code = "entity.will_delete",
          .summary =
              fmt::format("It will empty {1}, which has {0}, before it copies.",
                          counts ? rows_in_words(counts->target) : "rows", table_in_words(entity_)),
          .fix = "To keep them, choose `existing: merge`."});
  }

  void tell_of_sweep(const Cure& cure, const std::optional<RowCounts>& counts) {
    Problem problem{.code = "entity.will_delete",
                    .summary = fmt::format("It will delete the rows of {} that the source lacks or "
                                           "`where` leaves out, other than foreign ones.",
                                           table_in_words(entity_)),
                    .fix = "Go on if that is meant."};
    if (counts) {
      problem.summary = fmt::format(
          "It will delete {} of the {} of {}, which the source lacks or `where` leaves out.",
          counts->deletable, rows_in_words(counts->target), table_in_words(entity_));
      const std::uint64_t after_copy = counts->target + counts->source - counts->overwritten;
      problem.cause = why_sweep_waits(entity_, cure.sweep, table_.ownership.rows, counts->deletable,
                                      after_copy);
      if (!problem.cause.empty()) problem.fix = "That delete will wait for `rowtide approve`.";
    }
    warn("nothing is deleted", std::move(problem));
  }

  void waits(Problem question) { warn("it needs no approval", std::move(question)); }
  void warn(std::string name, Problem problem) {
    checks_.push_back(Check::warning(std::move(name), std::move(problem)));
  }

  const Entity& entity_;
  const TablePlan& table_plan_;
  const EntityRecord& record_;
  const bool follows_;
  Store* const store_;
  const RowCounter& counter_;
  Recognition table_;
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> forecast(const Entity& entity, const TablePlan& table_plan,
                            const EntityRecord& record, bool follows, Store* store,
                            const RowCounter& counter, Stop stop) {
  return Forecaster(entity, table_plan, record, follows, store, counter).run(stop);
}

}  // namespace rowtide
