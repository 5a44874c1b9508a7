#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/change.h"

namespace rowtide::postgres {

// A byte offset in the write-ahead log.
using Lsn = std::uint64_t;

// As the server writes it: 16/B374D848
std::string lsn_text(Lsn lsn);
Lsn parse_lsn(std::string_view text);

// A position in one database's log. Transactions whose commit record starts at or after `lsn` are
// still to come.
struct LogPosition {
  std::uint64_t system_id = 0;
  std::uint32_t timeline = 0;
  Lsn lsn = 0;
  std::string database;
  // The publication of inserts may be named from here on. See InsertsSwitch.
  bool reads_inserts = false;

  bool operator==(const LogPosition&) const = default;
};

Position encode(const LogPosition& position);
// Throws Gap for a position that encode() did not make.
LogPosition decode(const Position& position);

// Whether a server with this timeline history file has all of the log that led up to `position`.
bool history_includes(std::string_view history, const LogPosition& position);

// Throws Gap "postgres.gap".
[[noreturn]] void throw_gap(std::string cause);

}  // namespace rowtide::postgres
