#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "hub/pipelines/reports.h"

// A command's result is one JSON object. Its text form is made from that, so both tell the same.

namespace rowtide::cli {

std::string to_text(const Json& json);
void print_json(const Json& result);

// Writes to standard output, with control characters made harmless.
void print_line(std::string_view line);

// The summary, and then the cause and the fix on lines of their own.
std::string describe(const Problem& problem, std::string_view indent);

// Names the entity of an object that has "table", "target" and "to".
std::string entity_label(const Json& entity);

// Prints the problems that ended a command, and returns its status.
Exit report_failure(std::span<const Problem> problems, bool json);

// Prints what `run` and `resync` end with: an object with "ok" and "entities".
Exit report_statuses(const Json& result, bool json);

}  // namespace rowtide::cli
