#include "connectors/postgres/target/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"
#include "sdk/batcher.h"
#include "sdk/sql/address.h"
#include "sdk/sql/bounds.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// Appends to `printed` each of `values`, which has one column, as the server prints it in `type`. A
// value that the server refuses is found by halving, and gives sql::unstorable.
void print_as(Connection& connection, const std::string& type, const Rows& values, Rows& printed,
              Stop stop) {
  const std::size_t done = printed.size();
  const std::string query =
      fmt::format("SELECT CAST(s.c1 AS {}) FROM {}", type, dialect().staged_rows(1));
  try {
    stage(values, [&](Row parameters) {
      for (const Record row : connection.query(query, parameters, stop)) {
        printed.push_copy(row.cell(0));
      }
    });
  } catch (const ServerError& error) {
    if (!error.blames_a_value()) throw;
    printed.truncate(done);
    if (values.size() == 1) return printed.push(sql::unstorable);
    const std::size_t half = values.size() / 2;
    print_as(connection, type, values.slice(0, half), printed, stop);
    print_as(connection, type, values.slice(half, values.size() - half), printed, stop);
  }
}

class TargetReader final : public Reader {
 public:
  TargetReader(ConnectionPool& work, ConnectionPool& scans, const TableMapping& mapping,
               const Destination& destination)
      : work_(work),
        scans_(scans),
        table_(destination.table),
        keys_(sql::key_columns(table_)),
        from_(sql::from_scope(dialect(), table_, mapping.scope)),
        has_scope_(!mapping.scope.empty()) {
    for (std::size_t column = 0; column < mapping.columns.size(); ++column) {
      const Type& type = destination.types[column];
      compares_exactly_.push_back(
          !destination.facts->relation.attribute(mapping.columns[column].name)->loose_collation &&
          std::ranges::count(type.user_types, UserType::Form::extension, &UserType::form) == 0);
      const Type& given = *mapping.columns[column].value_type;
      const std::string& stored = destination.types[column].native;
      const bool same = stored == "text" || (given.system == system_name && given.native == stored);
      conversions_.push_back(same ? "" : stored);
    }
  }

  Rows stored_form(const Rows& rows, Stop stop) override {
    return in_stored_form(rows, sql::first_indexes(table_.columns.size()), Detail::rows, stop);
  }

  Rows addresses(const Rows& keys, Stop stop) override {
    return in_stored_form(keys, table_.key, Detail::addresses, stop);
  }

  std::string describe(std::string_view address) const override {
    std::vector<std::string> names;
    for (const sql::Column& column : keys_.columns) names.push_back(column.name);
    return sql::describe_address(address, names);
  }

  bool is_empty(Stop stop) override {
    return work_.lease(stop)->run(fmt::format("SELECT 1 {} LIMIT 1", from_), stop).empty();
  }

  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override {
    const std::string query =
        fmt::format("COPY (SELECT {} {}{}) TO STDOUT",
                    sql::column_names(dialect(), columns_for(detail)), from_, narrowing_);
    deliver(detail, limit, sink,
            [&](const RowVisitor& visit) { scans_.lease(stop)->copy_out(query, visit, stop); });
  }

  bool narrow(std::span<const Bounds> regions) override {
    const auto compare = [&](std::size_t index, std::string_view by,
                             std::string_view value) -> std::optional<std::string> {
      if (!compares_exactly_[index]) return std::nullopt;
      const sql::Column& column = table_.columns[index];
      // A bound need not be a label of the target's enum.
      if (column.cast.contains('.'))
        return fmt::format("{}::text {} {}", quote(column.name), by, literal(value));
      return fmt::format("{} {} CAST({} AS {})", quote(column.name), by, literal(value),
                         column.cast);
    };
    const std::optional<std::string> condition = sql::within(regions, compare);
    if (condition) narrowing_ = (has_scope_ ? " AND " : " WHERE ") + *condition;
    return condition.has_value();
  }

  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override {
    const std::string query = sql::select_by_key(dialect(), columns_for(detail));
    deliver(detail, limit, sink, [&](const RowVisitor& visit) {
      stage(sql::keys_at(addresses, keys_.columns.size()),
            [&](Row parameters) { work_.lease(stop)->visit_rows(query, parameters, visit, stop); });
    });
  }

 private:
  // The columns that must be read for this much detail.
  const sql::Table& columns_for(Detail detail) const {
    return detail == Detail::rows || table_.key.empty() ? table_ : keys_;
  }
  std::size_t width(Detail detail) const {
    return detail == Detail::rows ? 1 + table_.columns.size() : 1;
  }

  void deliver(Detail detail, BatchLimit limit, const RowSink& sink,
               const std::function<void(const RowVisitor&)>& read) const {
    Batcher batcher(width(detail), limit, sink);
    sql::Addresser addressed(columns_for(detail).key, detail == Detail::rows);
    read([&](Row row) { batcher.add(addressed(row)); });
    batcher.flush();
  }

  // `columns` says which of the table's columns each of the rows' cells belongs to.
  Rows in_stored_form(const Rows& rows, std::span<const std::size_t> columns, Detail detail,
                      Stop stop) {
    std::vector<Rows> converted(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::string& type = conversions_[columns[i]];
      if (type.empty() || rows.empty()) continue;
      print_as(*work_.lease(stop), type, rows.project({&i, 1}), converted[i], stop);
    }

    Rows stored(width(detail));
    stored.reserve(rows.size());
    sql::Addresser addressed(columns_for(detail).key, /*keeps_cells=*/false);
    std::vector<Cell> cells(columns.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = converted[i].empty() ? rows[row][i] : converted[i][row].front();
      }
      stored.append_copy(addressed(cells));
      for (std::size_t i = 0; i + 1 < stored.width(); ++i) {
        converted[i].empty() ? stored.push(cells[i]) : stored.push_copy(cells[i]);
      }
    }
    return stored;
  }

  ConnectionPool& work_;
  ConnectionPool& scans_;
  sql::Table table_;
  sql::Table keys_;
  std::string from_;
  bool has_scope_;
  std::string narrowing_;  // Follows `from_` in a scan.
  std::vector<bool> compares_exactly_;
  // For each column, the type that the server must convert a value to, to learn its stored form.
  // Empty where the value is stored as it is given.
  std::vector<std::string> conversions_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(ConnectionPool& work, ConnectionPool& scans,
                                    const TableMapping& mapping, const Destination& destination) {
  return std::make_unique<TargetReader>(work, scans, mapping, destination);
}

}  // namespace rowtide::postgres
