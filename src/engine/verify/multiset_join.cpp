#include "engine/verify/multiset_join.h"

#include <absl/container/flat_hash_map.h>

#include <array>
#include <utility>

#include "base/threads.h"
#include "engine/verify/digest_join.h"
#include "model/packing.h"

namespace rowtide {

MultisetJoin::MultisetJoin(const OpenTable& table, const std::filesystem::path& scratch, Stop stop)
    : table_(table), lane_reader_(table.open_reader(stop)), spill_(scratch) {}

// Equal rows of a batch become one record, so that a table of one row repeated stays small.
void MultisetJoin::add(const Rows& stored, Side side) {
  absl::flat_hash_map<std::string, std::uint64_t> copies;
  std::string digests;
  for (const Row row : stored) {
    std::array<std::uint64_t, 2> halves{0, 1};
    for (const Cell cell : row.subspan(1)) {
      for (std::uint64_t& half : halves) half = digest(cell, half);
    }
    digests.clear();
    for (const std::uint64_t half : halves) pack_number(digests, half);
    ++copies[digests];
  }
  std::string value;
  const Lock lock(mutex_);
  for (const auto& [row, count] : copies) {
    value.clear();
    pack_number(value, std::to_underlying(side));
    pack_number(value, count);
    spill_.add({row, value});
  }
}

void MultisetJoin::writing(const Rows& rows, Stop stop) {
  if (!rows.empty()) add(lane_reader_->stored_form(rows, stop), Side::written);
}

void MultisetJoin::scan(Stop stop) {
  const BatchLimit limit = table_.entity.config.copy.batch;
  // In one snapshot, no row can be missed or met twice because another was updated.
  const auto snapshot = table_.entity.source->reader().open_snapshot(Consistency::shared, stop);
  ThreadGroup sides(stop);
  sides.start([&](Stop side_stop) {
    table_.open_reader(side_stop)->scan(
        Reader::Detail::rows, limit, [&](const Rows& rows) { add(rows, Side::target); }, side_stop);
  });
  sides.start([&](Stop side_stop) {
    const auto reader = table_.open_reader(side_stop);
    const auto enter = [&](const Rows& rows) {
      const MappedRows mapped = table_.mapper.map(rows);
      refused_ += mapped.refused.size();
      if (!mapped.rows.empty()) add(reader->stored_form(mapped.rows, side_stop), Side::source);
    };
    const Selection& selection = table_.mapping.selection;
    for (const std::string& chunk : snapshot->split(selection.table, side_stop))
      snapshot->read(selection, chunk, limit, enter, side_stop);
  });
  sides.join();
}

MultisetJoin::Counts MultisetJoin::counts() const {
  constexpr std::size_t group_bytes = std::size_t{4} << 20;
  Counts counts{.source = refused_, .missing = refused_};
  const Lock lock(mutex_);
  spill_.read_groups(group_bytes, [&](const std::vector<Spill::Record>& records) {
    absl::flat_hash_map<std::string_view, std::array<std::uint64_t, 3>> by_row;
    for (const auto& [row, value] : records) {
      Unpacker in(value);
      const std::uint64_t side = in.number();
      by_row[row].at(side) += in.number();
    }
    for (const auto& [row, copies] : by_row) {
      const auto [on_source, on_target, written] = copies;
      counts.source += on_source;
      counts.target += on_target;
      if (written > 0) continue;
      counts.missing += on_source - std::min(on_source, on_target);
      counts.extra += on_target - std::min(on_source, on_target);
    }
  });
  return counts;
}

}  // namespace rowtide
