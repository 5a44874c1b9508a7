#include "connectors/redshift/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "connectors/redshift/quoting.h"
#include "connectors/redshift/statements.h"
#include "sdk/batcher.h"
#include "sdk/sql/bounds.h"
#include "sdk/sql/former.h"

namespace rowtide::redshift {
namespace {

constexpr std::size_t keys_per_fetch = 500;
constexpr std::size_t key_bytes_per_fetch = 4'000'000;

using Former = sql::Former<Destination>;

// How many keys, from `first` on, one query can name.
std::size_t fetchable(const Rows& keys, std::size_t first) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; bytes < key_bytes_per_fetch; ++count) {
    if (count == std::min(keys_per_fetch, keys.size() - first)) break;
    for (const Cell cell : keys[first + count]) bytes += cell.value().size();
  }
  return count;
}

class TableReader final : public Reader {
 public:
  TableReader(Warehouse& warehouse, const TableMapping& mapping)
      : warehouse_(warehouse), table_(mapping) {}

  Rows stored_form(const Rows& rows, Stop /*stop*/) override {
    return Former(table_, Detail::rows).of_mapped(rows);
  }
  Rows addresses(const Rows& keys, Stop /*stop*/) override {
    return Former(table_, Detail::addresses).of_mapped(keys);
  }
  std::string describe(std::string_view address) const override {
    return sql::describe_address(address, table_.key.size());
  }

  bool is_empty(Stop stop) override {
    const std::string any_row = fmt::format("SELECT 1 {} LIMIT 1", from_scope(table_));
    return warehouse_.lease(stop)->run(any_row, stop).empty();
  }

  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override {
    Former former(table_, detail);
    Batcher batches(former.width(), limit, sink);
    warehouse_.lease_for_scan(stop)->visit_rows(
        former.select() + ' ' + from_scope(table_) + narrowing_,
        [&](Row row) { batches.add(former.of_selected(row)); }, stop);
    batches.flush();
  }

  // Redshift takes strings that differ in trailing spaces for equal.
  bool narrow(std::span<const Bounds> regions) override {
    const auto compare = [&](std::size_t column, std::string_view by,
                             std::string_view value) -> std::optional<std::string> {
      const Field& field = table_.fields[column];
      std::string scratch;
      const Encoded encoded = field.encode(value, scratch);
      if (!encoded.refusal.empty() || !sql::is_number_or_date(field.type.kind)) return std::nullopt;
      return fmt::format("{} {} {}", quote(field.name), by, field.sql_value(encoded.value));
    };
    const std::optional<std::string> condition = sql::within(regions, compare);
    if (condition) narrowing_ = (table_.scope.empty() ? " WHERE " : " AND ") + *condition;
    return condition.has_value();
  }

  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override {
    Former former(table_, detail);
    Batcher batches(former.width(), limit, sink);
    const Rows keys = sql::keys_at(addresses, table_.key.size());
    for (std::size_t first = 0; first < keys.size();) {
      const Rows some = keys.slice(first, fetchable(keys, first));
      warehouse_.lease(stop)->visit_rows(
          former.select() + ' ' + from_keys(table_, some),
          [&](Row row) { batches.add(former.of_selected(row)); }, stop);
      first += some.size();
    }
    batches.flush();
  }

 private:
  Warehouse& warehouse_;
  Destination table_;
  std::string narrowing_;  // Ends a scan.
};

}  // namespace

std::unique_ptr<Reader> make_reader(Warehouse& warehouse, const TableMapping& mapping) {
  return std::make_unique<TableReader>(warehouse, mapping);
}

}  // namespace rowtide::redshift
