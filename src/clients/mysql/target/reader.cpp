#include "clients/mysql/target/reader.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "clients/mysql/target/statements.h"
#include "model/packing.h"
#include "sdk/batcher.h"
#include "sdk/sql/bounds.h"
#include "sdk/sql/former.h"

namespace rowtide::mysql {
namespace {

constexpr std::size_t keys_per_fetch = 500;

using Former = sql::Former<Destination>;

class StoredRows final : public Reader {
 public:
  StoredRows(Cluster& cluster, Destination table) : cluster_(cluster), table_(std::move(table)) {}

  Rows stored_form(const Rows& rows, Stop /*stop*/) override {
    return Former(table_, Detail::rows).of_mapped(rows);
  }
  Rows addresses(const Rows& keys, Stop /*stop*/) override {
    return Former(table_, Detail::addresses).of_mapped(keys);
  }

  std::string describe(std::string_view address) const override {
    Rows key(table_.key.size());
    Unpacker(address).row(key);
    std::string shown;
    for (std::size_t i = 0; i < key.width(); ++i) {
      const Cell cell = key[0][i];
      pack_cell(shown,
                cell.has_value() ? Cell(table_.fields[table_.key[i]].show(cell.value())) : cell);
    }
    return sql::describe_address(shown, key.width());
  }

  bool is_empty(Stop stop) override {
    const std::string any_row = fmt::format("SELECT 1 {} LIMIT 1", from_scope(table_));
    return cluster_.lease(stop)->query(any_row, stop).empty();
  }

  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override {
    Former former(table_, detail);
    Batcher batches(former.width(), limit, sink);
    cluster_.lease_for_scan(stop)->visit(
        former.select() + ' ' + from_scope(table_) + narrowing_,
        [&](Row row) { batches.add(former.of_selected(row)); }, stop);
    batches.flush();
  }

  // A column's collation may take different strings for equal.
  bool narrow(std::span<const Bounds> regions) override {
    const auto compare = [&](std::size_t column, std::string_view by,
                             std::string_view value) -> std::optional<std::string> {
      const Field& field = table_.fields[column];
      std::string scratch;
      const Encoded encoded = field.encode(value, scratch);
      if (!encoded.refusal.empty() || !sql::is_number_or_date(field.column().type.holds.kind))
        return std::nullopt;
      std::string test = fmt::format("{} {} ", quote(field.column().name), by);
      append_literal(test, field.spelling(), encoded.value);
      return test;
    };
    const std::optional<std::string> condition = sql::within(regions, compare);
    if (condition) narrowing_ = (table_.scope.empty() ? " WHERE " : " AND ") + *condition;
    return condition.has_value();
  }

  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override {
    Former former(table_, detail);
    Batcher batches(former.width(), limit, sink);
    const Cluster::Lease connection = cluster_.lease(stop);
    const auto read = [&](const std::string& query) {
      connection->visit(
          query, [&](Row row) { batches.add(former.of_selected(row)); }, stop);
    };
    keyed_statements(table_, former.select() + " FROM " + quote_table(table_.name),
                     sql::keys_at(addresses, table_.key.size()),
                     {keys_per_fetch, connection->largest_statement()}, read);
    batches.flush();
  }

 private:
  Cluster& cluster_;
  Destination table_;
  std::string narrowing_;  // Ends a scan.
};

}  // namespace

std::unique_ptr<Reader> make_reader(Cluster& cluster, const TableMapping& mapping, Stop stop) {
  return std::make_unique<StoredRows>(cluster,
                                      read_destination(*cluster.lease(stop), mapping, stop));
}

}  // namespace rowtide::mysql
