#include "connectors/singlestore/source/replay.h"

#include <array>
#include <vector>

#include "clients/sqlite/database.h"
#include "connectors/singlestore/source/observe.h"
#include "model/packing.h"

namespace rowtide::singlestore {
namespace {

// A row takes the place of one with its id or its key, however REPLACE and key changes show.
constexpr std::array replay_schema{
    "CREATE TABLE rows (id BLOB NOT NULL UNIQUE, key BLOB UNIQUE, cells BLOB NOT NULL)"};

}  // namespace

void replay_table(Connection& connection, const TableSchema& table,
                  const std::function<bool(Row)>& wanted, const std::function<void(Row)>& visit,
                  Stop stop) {
  std::vector<std::size_t> key_columns;
  for (const std::string& name : table.key) {
    key_columns.push_back(static_cast<std::size_t>(table.column(name) - table.columns.data()));
  }

  sqlite::Database file("", {"replay", replay_schema});
  std::string key;
  const auto apply = [&](const Record& record) {
    if (record.kind != Record::Kind::change) return;
    key.clear();
    for (const std::size_t column : key_columns) pack_cell(key, record.row[column]);
    const sqlite::Blob id{record.internal_id};
    if (record.operation == Operation::remove || !wanted(record.row)) {
      file.run("DELETE FROM rows WHERE id = ? OR key = ?", id, sqlite::Blob{key});
    } else {
      file.run("REPLACE INTO rows VALUES (?, ?, ?)", id, sqlite::Blob{key},
               sqlite::Blob{packed(record.row)});
    }
  };
  const Offsets from_snapshot(read_tail(connection, table.name.schema, stop).offsets.size());
  file.transaction([&] { observe(connection, table, from_snapshot, Until::tail, apply, stop); });

  std::vector<Cell> cells(table.columns.size());
  for (sqlite::Query rows = file.query("SELECT cells FROM rows"); rows.next();) {
    throw_if_stopped(stop);
    Unpacker in(rows.bytes(0));
    for (Cell& cell : cells) cell = in.cell();
    visit(cells);
  }
}

}  // namespace rowtide::singlestore
