#include "connectors/postgres/source/position.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <utility>
#include <vector>

#include "clients/pg/errors.h"
#include "clients/pg/result.h"
#include "sdk/change_log.h"

namespace rowtide::postgres {

std::string lsn_text(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xFFFF'FFFF); }

Lsn parse_lsn(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) pg::throw_malformed("A log position was expected.");
  return Lsn{pg::parse_number<std::uint32_t>(text.substr(0, slash), 16)} << 32 |
         pg::parse_number<std::uint32_t>(text.substr(slash + 1), 16);
}

Position encode(const LogPosition& position) {
  return {fmt::format("{}:{}{}:{}:{}", position.system_id, position.timeline,
                      position.reads_inserts ? "i" : "", lsn_text(position.lsn),
                      position.database)};
}

LogPosition decode(const Position& position) {
  std::vector<std::string> fields = absl::StrSplit(position.encoded, absl::MaxSplits(':', 3));
  fields.resize(4);
  const bool reads_inserts = fields[1].ends_with('i');
  if (reads_inserts) fields[1].pop_back();
  try {
    return {.system_id = pg::parse_number<std::uint64_t>(fields[0]),
            .timeline = pg::parse_number<std::uint32_t>(fields[1]),
            .lsn = parse_lsn(fields[2]),
            .database = fields[3],
            .reads_inserts = reads_inserts};
  } catch (const Error&) {
    throw_gap("The saved position is not one of PostgreSQL's.");
  }
}

// Each line holds an earlier timeline, the position where the server left it, and a reason.
bool history_includes(std::string_view history, const LogPosition& position) {
  const std::vector<std::string> lines = absl::StrSplit(std::string(history), '\n');
  for (const std::string& line : lines) {
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    if (fields.size() >= 2 && fields[0] == std::to_string(position.timeline)) {
      return position.lsn <= parse_lsn(fields[1]);
    }
  }
  return false;
}

void throw_gap(std::string cause) {
  throw Gap({.code = "postgres.gap",
             .summary = "The replication slot cannot continue from where Rowtide stopped.",
             .cause = std::move(cause),
             .fix = "Rowtide makes a new replication slot and resyncs the tables."});
}

}  // namespace rowtide::postgres
