#pragma once

#include <optional>
#include <string>

#include "base/shared.h"
#include "state/store/records.h"

// The questions that an entity asks before a drastic step, and a person's answers. These functions
// change a record only in memory; EntityState saves it.

namespace rowtide {

// The entity can do nothing until a person has answered.
class NeedsApproval : public Error {
 public:
  using Error::Error;
};

// What a person says to the questions that are open.
struct Consent {
  Approval::Answer answer = Approval::Answer::go_ahead;
  // A repair deletes the extra rows itself, and answers for the sweep only afterwards.
  bool covers_sweep = true;
};

// The problem "entity.needs_approval". `summary` says what would happen to how many rows.
Problem approval_problem(Approval::Step step, std::string summary, std::string cause);

// For what shows a problem, since a question looks different from a failure.
bool is_approval_problem(const Shared<Problem>& problem);

// Null unless the entity has asked about this step, for this subject.
const Approval* find_approval(const EntityRecord& record, Approval::Step step,
                              const std::string& subject);
Approval::Answer answer_to(const EntityRecord& record, Approval::Step step,
                           const std::string& subject);

// Replaces any earlier question about the same step.
void put_approval(EntityRecord& record, Approval approval);
void drop_approval(EntityRecord& record, Approval::Step step);

// All that it has asked and nobody has answered, as one problem.
std::optional<Problem> open_questions(const EntityRecord& record);

// Answers the open questions, and returns those that took the answer. Only rows and values can be
// kept, so the other steps do not take `keep`. A question that is asked later stays open.
std::optional<Problem> give_consent(EntityRecord& record, Consent consent);

}  // namespace rowtide
