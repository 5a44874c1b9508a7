#pragma once

#include <cstddef>
#include <string>
#include <vector>

// Standard error: log lines and, on a terminal, a block of live lines that stays below them.

namespace rowtide::cli::terminal {

// Sends the log here.
void start_logging(bool verbose);

bool is_interactive();
bool is_verbose();

// The height of the terminal.
std::size_t rows();

// Replaces the live lines.
void show(const std::vector<std::string>& lines);

// Makes each line of the log one JSON object. Call it before any thread starts.
void log_as_json();

}  // namespace rowtide::cli::terminal
