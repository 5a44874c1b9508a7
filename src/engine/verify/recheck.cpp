#include "engine/verify/recheck.h"

#include <absl/container/flat_hash_map.h>

#include "engine/mirror/existing_keys.h"
#include "engine/verify/digest_join.h"

namespace rowtide {

Expected expect_rows(const OpenTable& table, Reader& reader, const Rows& rows, Stop stop) {
  const std::vector<std::size_t>& key = table.mapping.selection.key;
  const std::size_t width = 1 + table.mapping.target.columns.size();
  Expected expected{Rows(width), Rows(key.size()), Rows(key.size()), table.mapper.map(rows)};
  if (!expected.mapped.rows.empty()) {
    expected.stored = reader.stored_form(expected.mapped.rows, stop);
  }
  for (const std::size_t row : kept_rows(rows, expected.mapped)) {
    expected.source_keys.append(rows[row], key);
  }
  if (expected.mapped.refused.empty()) return expected;

  Rows refused_keys(key.size());
  for (const auto& refusal : expected.mapped.refused) refused_keys.append(rows[refusal.row], key);
  const MappedRows mapped_keys = table.mapper.map_keys(refused_keys);
  for (const auto& refusal : mapped_keys.refused) {
    expected.unfit_keys.append(refused_keys[refusal.row]);
  }
  if (mapped_keys.rows.empty()) return expected;
  const Rows addresses = reader.addresses(mapped_keys.rows, stop);
  std::size_t next = 0;
  for (const std::size_t row : kept_rows(refused_keys, mapped_keys)) {
    expected.stored.push_copy(addresses[next++][0]);
    for (std::size_t column = 1; column < width; ++column) expected.stored.push(Cell::unchanged());
    expected.source_keys.append(refused_keys[row]);
  }
  return expected;
}

std::vector<Finding> recheck(const OpenTable& table, Reader& reader, const Rows& addresses,
                             const Rows& source_keys, std::span<const std::uint64_t> transactions,
                             Stop stop) {
  const std::vector<MappedColumn>& columns = table.mapping.target.columns;
  const BatchLimit limit = table.entity.config.copy.batch;
  std::vector<Finding> findings(addresses.size());
  if (addresses.empty()) return findings;

  absl::flat_hash_map<std::string_view, std::size_t> index_of;
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    index_of[addresses[index][0].value()] = index;
  }
  // Digests stand in for the values, which may be large. Two that are equal cancel out.
  std::vector<std::uint64_t> digests(addresses.size() * columns.size());
  const auto note = [&](const Rows& stored, std::size_t Finding::*side) {
    for (const Row row : stored) {
      const auto found = index_of.find(row[0].value());
      if (found == index_of.end()) continue;
      ++(findings[found->second].*side);
      for (std::size_t column = 0; column < columns.size(); ++column) {
        digests[found->second * columns.size() + column] ^= digest(row[column + 1]);
      }
    }
  };
  const auto note_source = [&](const Rows& rows) {
    note(expect_rows(table, reader, rows, stop).stored, &Finding::on_source);
  };
  const auto note_target = [&](const Rows& stored) { note(stored, &Finding::on_target); };
  table.entity.source->reader().lookup(table.mapping.selection, source_keys, transactions, limit,
                                       note_source, stop);
  reader.fetch(addresses, Reader::Detail::rows, limit, note_target, stop);

  for (std::size_t index = 0; index < findings.size(); ++index) {
    Finding& finding = findings[index];
    if (finding.on_source != 1 || finding.on_target != 1) continue;
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (digests[index * columns.size() + column] != 0) {
        finding.columns.push_back(columns[column].name);
      }
    }
  }
  return findings;
}

}  // namespace rowtide
