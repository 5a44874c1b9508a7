#include "engine/safety/approval.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace rowtide {
namespace {

constexpr const char* approval_code = "entity.needs_approval";

const char* choices_at(Approval::Step step) {
  switch (step) {
    case Approval::Step::change_database:
      return "If the URLs are right, run `rowtide approve`. If not, mend them: the entity then "
             "goes on where it stopped.";
    case Approval::Step::replace_table:
      return "Run `rowtide approve`, and then give the table's grants again. To keep the table, "
             "name another with `to`.";
    case Approval::Step::sweep:
      return "Run `rowtide approve` to delete them, or `rowtide approve --keep` if they are to "
             "stay for good. If the pipeline is wrong, mend it instead.";
    case Approval::Step::clear_columns:
      break;
  }
  return "Run `rowtide approve` to clear the values, or `rowtide approve --keep` to leave them.";
}

void join(std::optional<Problem>& all, const Problem& next) {
  if (!all) {
    all = next;
    return;
  }
  all->summary += ' ' + next.summary;
  all->cause += '\n' + next.cause;
  all->fix += '\n' + next.fix;
}

bool takes(const Approval& approval, Consent consent) {
  using enum Approval::Step;
  if (approval.answer != Approval::Answer::none) return false;
  if (approval.step == sweep) return consent.covers_sweep;
  return approval.step == clear_columns || consent.answer != Approval::Answer::keep;
}

}  // namespace

Problem approval_problem(Approval::Step step, std::string summary, std::string cause) {
  return {.code = approval_code,
          .summary = std::move(summary),
          .cause = std::move(cause),
          .fix = choices_at(step)};
}

bool is_approval_problem(const Shared<Problem>& problem) {
  return problem && problem->code == approval_code;
}

const Approval* find_approval(const EntityRecord& record, Approval::Step step,
                              const std::string& subject) {
  const auto found = std::ranges::find(record.approvals, step, &Approval::step);
  return found != record.approvals.end() && found->subject == subject ? &*found : nullptr;
}

Approval::Answer answer_to(const EntityRecord& record, Approval::Step step,
                           const std::string& subject) {
  const Approval* asked = find_approval(record, step, subject);
  return asked == nullptr ? Approval::Answer::none : asked->answer;
}

void put_approval(EntityRecord& record, Approval approval) {
  drop_approval(record, approval.step);
  record.approvals.push_back(std::move(approval));
}

void drop_approval(EntityRecord& record, Approval::Step step) {
  std::erase_if(record.approvals, [step](const Approval& one) { return one.step == step; });
}

std::optional<Problem> open_questions(const EntityRecord& record) {
  std::optional<Problem> all;
  for (const Approval& approval : record.approvals) {
    if (approval.answer == Approval::Answer::none) join(all, approval.problem);
  }
  return all;
}

std::optional<Problem> give_consent(EntityRecord& record, Consent consent) {
  // While a question that holds the entity is open, it is the only one that the entity shows.
  const auto holds = [](const Approval& one) {
    return one.answer == Approval::Answer::none && (one.step == Approval::Step::change_database ||
                                                    one.step == Approval::Step::replace_table);
  };
  const bool is_held = std::ranges::any_of(record.approvals, holds);
  std::optional<Problem> answered;
  for (Approval& approval : record.approvals) {
    if (!takes(approval, consent) || (is_held && !holds(approval))) continue;
    approval.answer = consent.answer;
    join(answered, approval.problem);
  }
  return answered;
}

}  // namespace rowtide
