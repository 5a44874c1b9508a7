#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/pipeline/control.h"
#include "engine/pipeline/pipeline_state.h"

// What users can ask of a pipeline besides running it.

namespace rowtide {

// The entities of these source tables, or all if none is named. A name may lack its schema, or be
// a wildcard. Throws Error "config.unknown_table" for one that matches nothing.
std::vector<const Entity*> choose_entities(const Control& control,
                                           std::span<const TableName> tables);

struct Verification {
  const Entity* entity = nullptr;
  Differences differences;
  std::optional<Problem> problem;  // Why it could not be compared.
};

std::vector<Verification> verify(Control& control, std::span<const Entity* const> entities,
                                 CompareMode mode, const std::filesystem::path& scratch, Stop stop);

// A question of an entity's that has been answered.
struct Answered {
  EntityKey entity;
  Problem question;
};

// The open questions of these source tables that would take `consent`. Needs no server.
std::vector<Answered> list_questions(Store& store, std::span<const TableName> tables,
                                     Consent consent);
// Answers them in the store, for entities that have no lane. They act on it when they next run.
void answer_in_store(Store& store, std::span<const Answered> questions, Consent consent);

struct ParkedRow {
  TableName table;
  std::string target;
  QuarantinedRow row;
};

// Needs no server.
std::vector<ParkedRow> list_quarantine(Store& store, std::span<const TableName> tables);

// Writes the parked rows as the source has them now. Those that are refused again stay.
void retry_quarantine(Control& control, Store& store, std::span<const Entity* const> entities,
                      Stop stop);

// Forgets the parked rows. The target goes on lacking them, or keeps their older versions.
void discard_quarantine(Control& control, Store& store, std::span<const Entity* const> entities);

// Removes what the pipeline made on the source, and its state.
Released drop_pipeline(const PipelineConfig& config, PipelineState& state, Stop stop);

}  // namespace rowtide
