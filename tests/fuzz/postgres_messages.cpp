// Whatever PostgreSQL sends is either read or refused: pgoutput, COPY's rows, log positions,
// partitions' bounds and a publication's comment.

#include <memory>
#include <string>
#include <vector>

#include "clients/pg/copy_text.h"
#include "connectors/postgres/source/chunk_reader.h"
#include "connectors/postgres/source/names.h"
#include "connectors/postgres/source/parts.h"
#include "connectors/postgres/source/pgoutput.h"
#include "fuzzing.h"
#include "model/packing.h"

namespace rowtide::postgres {
namespace {

class EvenRelations final : public Router {
 public:
  Route route(std::uint32_t relation, const TableName& /*logged_name*/, const Layout& layout,
              std::uint32_t /*transaction*/, Stop /*stop*/) override {
    if (relation % 2 != 0) return {};
    Placement placement{.table = relation % 3, .root = relation};
    if (relation % 4 == 0 && !layout.empty()) placement.columns = {layout.back().name};
    return {.placements = {placement}};
  }
  bool covers_table(std::uint32_t /*root*/, std::span<const std::uint32_t> relations,
                    Stop /*stop*/) override {
    return relations.size() > 1;
  }
};

// Holds the decoder to what the journal relies on.
class StrictSink final : public ChangeSink {
 public:
  void begin(const Transaction& /*transaction*/) override { require(!std::exchange(open_, true)); }
  void commit() override { require(std::exchange(open_, false)); }

  void change(std::size_t /*table*/, const std::shared_ptr<const Layout>& layout,
              const Change& change) override {
    const std::size_t width = layout->size();
    require(open_);
    require(change.after.size() == (change.operation == Operation::remove ? 0 : width));
    if (change.operation != Operation::update || !change.before.empty()) {
      require(change.before.size() == (change.operation == Operation::insert ? 0 : width));
    }
    // Reads every byte, for the sanitizer.
    packed(change.before);
    packed(change.after);
  }
  void truncate(std::size_t /*table*/) override { require(open_); }
  void invalidate(std::size_t /*table*/, std::string_view /*reason*/) override { require(open_); }
  void watermark(std::string_view /*token*/) override { require(open_); }

 private:
  bool open_ = false;
};

void decode_log(Input& input) {
  EvenRelations router;
  StrictSink sink;
  PgoutputDecoder decoder(router, "rowtide");
  accepts([&] {
    while (!input.done()) {
      // In a block of its own, so that the sanitizer sees a read past its end.
      const std::string_view bytes = input.until('|');
      const std::vector<char> message(bytes.begin(), bytes.end());
      decoder.decode({message.data(), message.size()}, "place", sink, {});
    }
  });
}

void decode_and_encode_row(Input& input) {
  std::vector<Cell> cells(1U + input.byte() % 4U);
  std::string line(input.rest());
  if (!accepts([&] { decode_copy_row(line, cells); })) return;
  std::string encoded;
  encode_copy_row(cells, encoded);
  require(encoded.find_first_of("\r\n") == encoded.size() - 1);
  std::vector<Cell> again(cells.size());
  decode_copy_row(encoded, again);
  require(again == cells);
}

void decode_position(Input& input) {
  LogPosition position;
  if (!accepts<Gap>([&] { position = decode({std::string(input.until('|'))}); })) return;
  require(decode(encode(position)) == position);
  accepts([&] { history_includes(input.rest(), position); });
}

void read_catalog_text(Input& input) {
  const Column column{.type = {.kind = input.byte() % 2 == 0 ? Kind::int32 : Kind::text}};
  const std::string_view text = input.rest();
  if (const auto bounds = parse_partition_bound(text, column)) {
    require(bounds->values.empty() == (bounds->least || bounds->end));
  }
  require(PublicationNote::parse(text).handovers.size() <= text.size());
  accepts([&] { require(!Chunk::parse(std::string(text)).text().empty()); });
}

}  // namespace
}  // namespace rowtide::postgres

void rowtide::fuzz(Input& input) {
  using namespace postgres;
  constexpr std::array readers{decode_log, decode_and_encode_row, decode_position,
                               read_catalog_text};
  input.one_of(readers)(input);
}
