#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "hub/pipelines/reports.h"

// A command's result is one JSON object. The text form is made from that object, so the two agree.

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

// Of an entity's status. One that is not active is out of step as a matter of course.
bool is_out_of_step(const Json& entity);

// Prints what `run` and `resync` end with: an object with "ok" and "entities".
Exit report_statuses(const Json& result, bool json);

// Prints what `drop` and `delete` end with: an object with "removed" and "left".
void report_removal(const Json& result, bool json);

// Replaces control characters, except line ends and tabs, so that a name or value from a database
// cannot steer the terminal.
std::string printable(std::string_view text);

// As "1,234,567".
std::string grouped(std::uint64_t number);
// As "2.4 MB".
std::string size_text(std::uint64_t bytes);
// In quotes, if a shell would read it as anything but itself.
std::string shell_word(const std::string& word);

}  // namespace rowtide::cli
