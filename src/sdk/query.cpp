#include "sdk/query.h"

#include <algorithm>
#include <utility>

namespace rowtide {

QueryResult::QueryResult(const Query& query, std::vector<Column> columns)
    : columns_(std::move(columns)),
      rows_(std::max<std::size_t>(columns_.size(), 1)),
      most_rows_(query.most_rows),
      bytes_left_(query.most_bytes) {}

bool QueryResult::add(Row row) {
  std::size_t bytes = 0;
  for (const Cell cell : row) bytes += sizeof cell + cell.value().size();
  if (cut_ == Cut::none && rows_.size() == most_rows_) cut_ = Cut::rows;
  if (bytes > bytes_left_) cut_by_size();
  if (cut_ != Cut::none) return false;
  bytes_left_ -= bytes;
  rows_.append_copy(row);
  return true;
}

void QueryResult::cut_by_size() {
  if (cut_ == Cut::none) cut_ = Cut::bytes;
}

Error not_read_only(std::string cause, std::string fix) {
  return Error({.code = "query.not_read_only",
                .summary = "The query was refused, because it could change something.",
                .cause = std::move(cause),
                .fix = std::move(fix)});
}

Error invalid_query(std::string cause, std::string fix) {
  return Error({.code = "query.invalid",
                .summary = "The query cannot be read.",
                .cause = std::move(cause),
                .fix = std::move(fix)});
}

Error failed_query(std::string cause, std::string hint) {
  return Error({.code = "query.failed",
                .summary = "The server could not run the query.",
                .cause = std::move(cause),
                .fix = hint.empty() ? "Correct it, and run it again." : std::move(hint)});
}

}  // namespace rowtide
