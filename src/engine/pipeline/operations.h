#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "engine/pipeline/pipeline_state.h"
#include "engine/safety/approval.h"
#include "engine/verify/comparison.h"

// What users can ask of a pipeline besides running it.

namespace rowtide {

// Access to a pipeline's entities, whether or not it is running, for the operations below. Safe to
// call from several threads.
class Control {
 public:
  virtual ~Control() = default;

  // The entities live as long as this object, unless the pipeline is revised.
  virtual std::vector<const Entity*> entities() const = 0;

  // See WhenCaughtUp. Throws the entity's problem if it has one.
  virtual void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) = 0;

  // Answers what the entity has asked, before any later job runs.
  virtual void approve(const Entity& entity, Consent consent, Stop stop) = 0;

  // Makes the entity read its quarantine and its tables' schemas again.
  virtual void reload(const Entity& entity) = 0;
};

// Whether a name that a user typed takes the table. It may lack its schema, or be a wildcard.
bool is_named(const TableName& table, const TableName& pattern);

// The entities of these source tables, or all if none is named. A name may lack its schema, or be
// a wildcard. Throws Error "config.unknown_table" for one that matches nothing.
std::vector<const Entity*> choose_entities(const Control& control,
                                           std::span<const TableName> tables);

// The outcome of comparing one entity.
struct Verification {
  const Entity* entity = nullptr;
  Differences differences;
  std::optional<Problem> problem;  // Why it could not be compared.
};

// Compares each entity, and skips those that send events unless all do.
std::vector<Verification> verify(Control& control, std::span<const Entity* const> entities,
                                 CompareMode mode, const std::filesystem::path& scratch, Stop stop);

// An entity's question that a consent answers.
struct Answered {
  EntityKey entity;
  Problem question;
};

// The open questions of these source tables that would take `consent`. Needs no server.
std::vector<Answered> list_questions(Store& store, std::span<const TableName> tables,
                                     Consent consent);
// Saves the answers, for entities that have no lane. Each acts on its answer when it next runs.
void answer_in_store(Store& store, std::span<const Answered> questions, Consent consent);

// A quarantined row, with the entity that it belongs to.
struct QuarantineEntry {
  TableName table;
  std::string target;
  QuarantinedRow row;
};

// Needs no server.
std::vector<QuarantineEntry> list_quarantine(Store& store, std::span<const TableName> tables);

// Writes the quarantined rows as the source has them now. Rows that are refused again stay.
void retry_quarantine(Control& control, Store& store, std::span<const Entity* const> entities,
                      Stop stop);

// Forgets the quarantined rows. The target goes on lacking them, or keeps their older versions.
void discard_quarantine(Control& control, Store& store, std::span<const Entity* const> entities);

}  // namespace rowtide
