// Whatever SingleStore sends or the journal holds is either read or refused.

#include <array>
#include <string>
#include <vector>

#include "clients/mysql/grants.h"
#include "connectors/singlestore/source/assembler.h"
#include "connectors/singlestore/source/observe.h"
#include "fuzzing.h"
#include "model/packing.h"
#include "sdk/change_log.h"

namespace rowtide::singlestore {
namespace {

constexpr std::size_t partitions = 2;

// The type of a column, and then rows: every change comes out once, in its partition's order.
void read_records(Input& input) {
  const TableSchema table{.columns = {{.name = "id", .type = source_type("int(11)")},
                                      {.name = "v", .type = source_type(input.until('|'))}},
                          .key = {"id"}};
  constexpr std::array<mysql::Connection::Heading, 9> names{{{"Offset"},
                                                             {"PartitionId"},
                                                             {"Type"},
                                                             {"Table"},
                                                             {"TxId"},
                                                             {"TxPartitions"},
                                                             {"InternalId"},
                                                             {"id"},
                                                             {"v"}}};
  RecordReader reader(table, partitions);
  reader.match_columns(names);

  std::array<std::string, partitions> sent;
  std::array<std::string, partitions> delivered;
  TransactionAssembler assembler(table, partitions, [&](const TransactionPart& part) {
    const std::uint32_t partition = part.transaction.partition;
    unpack_changes(part, [&](const Change& change) {
      delivered[partition] += packed(change.after.empty() ? change.before : change.after);
    });
    if (part.commit_offset) require(delivered[partition] == sent[partition]);
  });
  accepts([&] {
    while (!input.done()) {
      std::array<Cell, names.size()> row;
      for (Cell& cell : row) {
        if (const std::string_view text = input.until('|'); !text.empty()) cell = Cell(text);
      }
      const Record record = reader.read(row);
      sent[record.partition] += packed(record.row);
      assembler.add(record);
    }
  });
}

void read_position(Input& input) {
  Places places;
  if (!accepts<Gap>([&] { places = to_places({std::string(input.rest())}); })) return;
  require(to_places(to_position(places)) == places);
}

void read_offsets(Input& input) {
  Offsets offsets;
  if (!accepts([&] { offsets = parse_offsets(input.rest()); })) return;
  require(parse_offsets(format_offsets(offsets)) == offsets);
}

void read_grant(Input& input) {
  const std::array lines{std::string(input.rest())};
  mysql::Grants(lines).lacking({{"SELECT"}, {"my_shop", "t"}});
}

}  // namespace
}  // namespace rowtide::singlestore

void rowtide::fuzz(Input& input) {
  using namespace singlestore;
  constexpr std::array readers{read_records, read_position, read_offsets, read_grant};
  input.one_of(readers)(input);
}
