#include "engine/mirror/key_join.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "base/mutex.h"
#include "base/threads.h"
#include "mapping/row_mapper.h"
#include "sdk/source.h"

namespace rowtide {
namespace {

// A spilled record's value says which scan saw its address.
constexpr std::string_view on_target = "t";
constexpr std::string_view passes_filter = "s";
constexpr std::string_view fails_filter = "f";

constexpr std::size_t join_group_bytes = std::size_t{4} << 20;
constexpr std::size_t extras_per_visit = 10'000;

}  // namespace

KeyJoin::KeyJoin(const Entity& entity, const Mapping& mapping, std::filesystem::path scratch,
                 Stop stop, const std::optional<Vicinity>& vicinity)
    : spill_(std::move(scratch)) {
  Mutex spilling;  // The two scans take turns at the spill.
  const auto enter = [&](const Rows& addresses, std::string_view side) {
    const Lock lock(spilling);
    for (const Row address : addresses) spill_.add({address[0].value(), side});
  };
  const RowMapper mapper(mapping);
  const auto snapshot = entity.source->reader().open_snapshot(Consistency::per_chunk, stop);

  ThreadGroup sides(stop);
  sides.start([&](Stop side_stop) {
    const auto enter_stored = [&](const Rows& addresses) {
      target_rows_ += addresses.size();
      enter(addresses, on_target);
    };
    const auto reader = entity.target->tables()->open_reader(mapping.target, side_stop);
    if (vicinity && !reader->narrow(vicinity->regions)) throw SchemaChanged{};
    reader->scan(Reader::Detail::addresses, entity.config.copy.batch, enter_stored, side_stop);
  });
  sides.start([&](Stop side_stop) {
    const auto reader = entity.target->tables()->open_reader(mapping.target, side_stop);
    const auto enter_keys = [&](const Rows& keys, std::string_view side) {
      const MappedRows mapped = mapper.map_keys(keys);
      if (!mapped.rows.empty()) enter(reader->addresses(mapped.rows, side_stop), side);
    };
    const auto enter_both = [&](const Rows& passed, const Rows& filtered) {
      source_rows_ += passed.size();
      enter_keys(passed, passes_filter);
      enter_keys(filtered, fails_filter);
    };
    const TableName& table = mapping.selection.table;
    const std::vector<std::string> chunks =
        vicinity ? snapshot->split_parts(table, vicinity->parts, side_stop)
                 : snapshot->split(table, side_stop);
    scan_source_keys(entity, mapping, *snapshot, chunks, enter_both, side_stop);
  });
  sides.join();
}

void KeyJoin::visit(Extras which, const Visitor& visitor) const {
  struct Seen {
    bool stored = false;
    bool passed = false;
    bool filtered = false;
  };
  Rows extras;
  spill_.read_groups(join_group_bytes, [&](const std::vector<Spill::Record>& records) {
    absl::flat_hash_map<std::string_view, Seen> by_address(records.size() / 2);
    for (const auto& [address, side] : records) {
      Seen& seen = by_address[address];
      seen.stored |= side == on_target;
      seen.passed |= side == passes_filter;
      seen.filtered |= side == fails_filter;
    }
    for (const auto& [address, seen] : by_address) {
      if (!seen.stored || seen.passed || (which == Extras::filtered && !seen.filtered)) continue;
      extras.push_copy(Cell(address));
      if (extras.size() == extras_per_visit) visitor(std::exchange(extras, Rows()));
    }
  });
  if (!extras.empty()) visitor(extras);
}

void scan_source_keys(const Entity& entity, const Mapping& mapping, Snapshot& snapshot,
                      std::span<const std::string> chunks,
                      const std::function<void(const Rows& passed, const Rows& filtered)>& visit,
                      Stop stop) {
  const Selection& whole = mapping.selection;
  const bool filters = !mapping.where.empty();
  const RowMapper mapper(mapping);
  const auto pass_on = [&](const Rows& rows) {
    Rows failed(whole.key.size());
    if (!filters) return visit(rows, failed);
    const std::vector<std::size_t> filtered = mapper.map(rows).filtered;
    Rows passed(whole.key.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      (std::ranges::binary_search(filtered, row) ? failed : passed).append(rows[row], whole.key);
    }
    visit(passed, failed);
  };
  const Selection selection = filters ? whole : key_selection(mapping);
  for (const std::string& chunk : chunks) {
    snapshot.read(selection, chunk, entity.config.copy.batch, pass_on, stop);
  }
}

Selection key_selection(const Mapping& mapping) {
  Selection keys{.table = mapping.selection.table,
                 .identity = mapping.selection.identity,
                 .database = mapping.selection.database,
                 .omitted_parts = mapping.selection.omitted_parts};
  std::vector<Column> columns;
  for (const std::size_t column : mapping.selection.key) {
    keys.key.push_back(columns.size());
    columns.push_back(mapping.selection.columns[column]);
  }
  keys.columns = std::move(columns);
  return keys;
}

}  // namespace rowtide
