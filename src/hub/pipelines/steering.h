#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "hub/pipelines/draft.h"

// What users tell entities to do, as changes to a draft.

namespace rowtide::supervisor {

struct StartOptions {
  enum class From : std::uint8_t {
    where_stopped,  // An entity that has never run begins as its settings say.
    full_copy,
    now,
  };

  From from = From::where_stopped;
  Existing existing = Existing::merge;  // For a full copy.
};

void start(Draft& draft, const Chosen& chosen, const StartOptions& options);
// Starts the entities that are on hold as "new".
void start_new(Draft& draft);
void pause(Draft& draft, const Chosen& chosen);
// Also starts the entities that are on hold.
void resync(Draft& draft, const Chosen& chosen);

// Sets keys such as "copy.readers". An entity that has those values already keeps its entry.
void set_speed(Draft& draft, const Chosen& chosen, const std::map<std::string, std::string>& speed);
// Merges `patch` into each entity's entry, where a null removes a key.
void patch_entries(Draft& draft, const Chosen& chosen, const Json& patch, Variables given);
// A wildcard that stays is told to exclude their tables.
void remove_entries(Draft& draft, const Selectors& selectors);

}  // namespace rowtide::supervisor
