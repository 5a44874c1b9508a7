#include "connectors/redshift/widening.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "connectors/redshift/ddl.h"

namespace rowtide::redshift {

namespace {

UnfitRows too_long(const WriteBatch& batch, std::size_t column, const Field& field,
                   const ColumnType& wider, std::string_view obstacle) {
  UnfitRows::Reasons reasons;
  std::size_t number = 0;
  for (const Rows* rows : {&batch.inserts, &batch.upserts}) {
    for (std::size_t row = 0; row < rows->size(); ++row, ++number) {
      const std::size_t bytes = (*rows)[row][column].value().size();
      if (bytes <= field.type.bytes) continue;
      Problem& problem = reasons[number] = refused_value(
          field.name, fmt::format("has {} bytes, and its column is {}", bytes, field.type.name));
      problem.cause += obstacle;
      problem.fix = fmt::format("Make the column {}, or correct the source's row.", wider.name);
    }
  }
  return UnfitRows(std::move(reasons));
}

}  // namespace

void Widener::make_room(const WriteBatch& batch, std::span<const std::size_t> longest, Stop stop) {
  if (too_narrow(longest).empty()) return;
  if (std::exchange(obstacles_at_, session_.commits()) != session_.commits()) obstacles_.clear();
  // Another writer, or the user, may have widened the columns already.
  note_widths(session_.look_up(table_.name, stop));
  if (std::ranges::any_of(too_narrow(longest), [&](std::size_t at) { return may_widen(at); })) {
    const bool loses_work = session_.is_atomic() && session_.holds_work();
    session_.suspend(stop);
    const Warehouse::Turn turn = warehouse_.take_turn(table_.name, stop);
    const Warehouse::Lease connection = warehouse_.lease(stop);
    note_widths(read_table(*connection, table_.name, stop));
    for (const std::size_t column : too_narrow(longest)) {
      if (may_widen(column)) widen(*connection, column, longest[column], stop);
    }
    if (loses_work) {
      throw TransactionLost(
          {.code = "redshift.busy",
           .summary = fmt::format("A transaction was undone to widen a column of {}.",
                                  to_string(table_.name)),
           .fix = "Rowtide tries again.",
           .retry = Retry::with_backoff});
    }
  }
  const std::vector<std::size_t> narrow = too_narrow(longest);
  if (narrow.empty()) return;
  const std::size_t column = narrow.front();
  const auto obstacle = obstacles_.find(column);
  throw too_long(
      batch, column, table_.fields[column], varchar(std::bit_ceil(longest[column])),
      obstacle == obstacles_.end() ? "" : " It could not be widened: " + obstacle->second);
}

std::vector<std::size_t> Widener::too_narrow(std::span<const std::size_t> longest) const {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < longest.size(); ++column) {
    const ColumnType& type = table_.fields[column].type;
    if (type.kind == Kind::text && longest[column] > type.bytes) columns.push_back(column);
  }
  return columns;
}

void Widener::note_widths(const std::optional<CatalogTable>& found) {
  if (!found) return;
  for (Field& field : table_.fields) {
    const CatalogColumn* const column = found->column(field.name);
    if (column != nullptr && column->type.kind == Kind::text && field.type.kind == Kind::text) {
      field.type = column->type;
    }
  }
}

bool Widener::may_widen(std::size_t column) const {
  return table_.fields[column].type.is_varchar() && warehouse_.settings().flag("widen_columns") &&
         !obstacles_.contains(column);
}

void Widener::widen(Connection& connection, std::size_t column, std::size_t bytes, Stop stop) {
  Field& field = table_.fields[column];
  const ColumnType wider = varchar(std::bit_ceil(bytes));
  // It must outwait the table's readers, or on a busy table it would never get its lock.
  LockWatch watch(warehouse_.endpoint(), connection, table_.name);
  watch.limit_lock_waits(session_.patient_limit());
  try {
    watch.run(resize_column(table_.name, field.name, wider), stop);
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    obstacles_[column] = error.problem().cause;
    return;
  }
  const ColumnType narrower = std::exchange(field.type, wider);
  session_.warn({{.code = "redshift.column_widened",
                  .summary = fmt::format("Column `{}` of {} was widened from {} to {}.", field.name,
                                         to_string(table_.name), narrower.name, wider.name),
                  .fix = "To refuse longer values instead, set widen_columns to false."}});
}

}  // namespace rowtide::redshift
