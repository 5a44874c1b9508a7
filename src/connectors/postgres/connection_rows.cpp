// Moving many rows through a Connection.

#include <fmt/core.h>
#include <poll.h>

#include <utility>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/copy_text.h"

namespace rowtide::postgres {
namespace {

// What is handed to libpq at once. Its buffer never shrinks.
constexpr std::size_t send_bytes = std::size_t{64} * 1024;
constexpr std::size_t most_prepared = 256;

}  // namespace

void Connection::visit_rows(const std::string& query, Row parameters, const RowVisitor& visit,
                            Stop stop) {
  const auto read = [&] {
    send_query(query, parameters, stop);
    visit_results(visit, stop);
  };
  with_settings(read, stop);
}

bool Connection::take_copy_message(CopyMessage& message) {
  char* data = nullptr;
  const int size = PQgetCopyData(handle(), &data, /*async=*/1);
  require(size >= -1 ? 1 : 0);
  message.owner.reset(data);
  message.bytes = {data, size > 0 ? static_cast<std::size_t>(size) : 0};
  return size >= 0;
}

Result Connection::copy_out(const std::string& statements, const RowVisitor& visit, Stop stop) {
  const Result started = run(statements, stop);
  std::vector<Cell> cells(static_cast<std::size_t>(PQnfields(started.get())));
  for (CopyMessage line; take_copy_message(line);) {
    if (line) {
      decode_copy_row(line.bytes, cells);
      visit(cells);
    } else {
      await(POLLIN, stop);
    }
  }
  return last_result(stop);
}

void Connection::copy_in(const std::string& destination, const Rows& rows, Stop stop) {
  run(fmt::format("COPY {} FROM STDIN", destination), stop);
  std::string lines;
  for (const Row row : rows) {
    encode_copy_row(row, lines);
    if (lines.size() < send_bytes) continue;
    send_message(lines, stop);
    lines.clear();
  }
  send_message(lines, stop);
  require(PQputCopyEnd(handle(), nullptr));
  flush(stop);
  last_result(stop);
}

CopyMessage Connection::next_message(Stop stop) {
  CopyMessage message;
  if (take_copy_message(message)) return message;
  last_result(stop);
  throw Error(connection_lost("The server ended the stream.", server()));
}

void Connection::send_message(std::string_view bytes, Stop stop) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, 2 * send_bytes);
    require(PQputCopyData(handle(), piece.data(), static_cast<int>(piece.size())));
    flush(stop);
    bytes.remove_prefix(piece.size());
  }
}

void Connection::queue_message(std::string_view bytes) {
  require(PQputCopyData(handle(), bytes.data(), static_cast<int>(bytes.size())));
}

std::string Connection::prepared(const std::string& sql, Stop stop) {
  if (const auto found = prepared_names_.find(sql); found != prepared_names_.end()) {
    return found->second;
  }
  if (prepared_names_.size() == most_prepared) {
    run("DEALLOCATE ALL", stop);
    prepared_names_.clear();
  }
  std::string name = is_behind_pooler_ ? "" : fmt::format("rowtide_{}", prepared_names_.size());
  require(PQsendPrepare(handle(), name.c_str(), sql.c_str(), 0, nullptr));
  flush(stop);
  last_result(stop);
  if (!name.empty()) prepared_names_.emplace(sql, name);
  return name;
}

// Waits for all that was sent, and returns the failure if there was one.
Result Connection::await_pipeline(Stop stop) {
  require(PQpipelineSync(handle()));
  flush(stop);
  Result failure;
  while (true) {
    Result result = next_result(stop);
    require(PQstatus(handle()) == CONNECTION_OK ? 1 : 0);
    if (!result) continue;  // Between two statements.
    if (result.status() == PGRES_PIPELINE_SYNC) return failure;
    if (result.status() == PGRES_FATAL_ERROR) failure = std::move(result);
  }
}

void Connection::run_for_each(const std::string& sql, const Rows& rows, Stop stop) {
  const std::string name = prepared(sql, stop);
  require(PQenterPipelineMode(handle()));
  Result failure;
  for (auto next = rows.begin(); next != rows.end() && !failure;) {
    for (std::size_t bytes = 0; next != rows.end() && bytes < send_bytes; ++next) {
      send_prepared(name, *next);
      for (const Cell cell : *next) bytes += sizeof cell + cell.value().size();
    }
    failure = await_pipeline(stop);
  }
  require(PQexitPipelineMode(handle()));
  if (failure) throw_failure(failure);
}

}  // namespace rowtide::postgres
