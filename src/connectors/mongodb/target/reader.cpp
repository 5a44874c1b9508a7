#include "connectors/mongodb/target/reader.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/target/documents.h"

namespace rowtide::mongodb {
namespace {

Cell keep_tagged(Arena& arena, BsonView value) {
  const std::span<char> tagged = arena.allocate(1 + value.bytes.size());
  tagged.front() = static_cast<char>(value.type);
  std::ranges::copy(value.bytes, tagged.begin() + 1);
  return Cell({tagged.data(), tagged.size()});
}

// Turns documents into batches in stored form.
class StoredDocuments {
 public:
  StoredDocuments(const DocumentShape& shape, Reader::Detail detail, BatchLimit limit,
                  const RowSink& sink)
      : fields_(detail == Reader::Detail::rows ? std::span(shape.fields) : decltype(fields_)()),
        is_whole_(shape.is_whole),
        limit_(limit),
        sink_(sink),
        cells_(1 + fields_.size()),
        batch_(cells_.size()) {}

  void add(BsonView found) {
    std::ranges::fill(cells_, Cell::null());
    cells_.front() = keep_tagged(batch_.arena(), found["_id"]);
    if (!fields_.empty() && is_whole_) {
      cells_[1 + document_column] = Cell(batch_.arena().keep(found.bytes));
    } else if (!fields_.empty()) {
      found.for_each_field([this](std::string_view name, BsonView value) { take(name, value); });
    }
    batch_.append(cells_);
    if (limit_.reached_by(batch_)) flush();
  }

  void flush() {
    if (!batch_.empty()) sink_(std::exchange(batch_, Rows(cells_.size())));
  }

 private:
  void take(std::string_view name, BsonView value) {
    if (name == "_id") return;
    // Fields mostly come in the mapping's order.
    if (next_ == fields_.size()) next_ = 0;
    if (fields_[next_].name != name) {
      const auto found = std::ranges::find(fields_, name, &DocumentShape::Field::name);
      if (found == fields_.end()) return;
      next_ = static_cast<std::size_t>(found - fields_.begin());
    }
    // Documents from before a column was widened still have ints, which count as equal to longs.
    const bool widened =
        value.type == BsonType::int32 && fields_[next_].type.stored == BsonType::int64;
    const Bson as_long = widened ? Bson(value.integer()) : Bson();
    if (widened) value = as_long.view();
    cells_[1 + next_++] = keep_tagged(batch_.arena(), value);
  }

  std::span<const DocumentShape::Field> fields_;
  bool is_whole_;
  BatchLimit limit_;
  const RowSink& sink_;
  std::vector<Cell> cells_;
  Rows batch_;
  std::size_t next_ = 0;
};

// An address is the tagged `_id`. A cell is the field's tagged value, or NULL if it is missing.
class CollectionReader final : public Reader {
 public:
  CollectionReader(Collection collection, const TableMapping& mapping, const Server& server)
      : collection_(std::move(collection)), shape_(mapping, server), scope_(scope_of(mapping)) {}

  Rows stored_form(const Rows& rows, Stop /*stop*/) override {
    DocumentEncoder encoder(shape_);
    Rows stored(1 + shape_.fields.size());
    stored.reserve(rows.size());
    for (const Row row : rows) {
      stored.push_copy(Cell(encoder.address_of_row(row)));
      if (shape_.is_whole) {
        stored.push(Cell::null());
        stored.push(row[document_column]);
        continue;
      }
      for (std::size_t field = 0; field < row.size(); ++field) {
        // A refused value gets the tag `missing`, which no stored one has.
        stored.push(keep_tagged(stored.arena(), encoder.value_of(field, row[field])));
      }
    }
    return stored;
  }

  Rows addresses(const Rows& keys, Stop /*stop*/) override {
    DocumentEncoder encoder(shape_);
    Rows found(1);
    found.reserve(keys.size());
    for (const Row key : keys) found.push_copy(Cell(encoder.address_of_key(key)));
    return found;
  }

  std::string describe(std::string_view address) const override {
    const BsonView id = BsonView::from_tagged(address);
    return "_id=" + (id.type == BsonType::string ? std::string(id.text()) : to_json(id));
  }

  bool is_empty(Stop stop) override {
    bool empty = true;
    const auto look = [&](BsonView found) { empty = empty && !is_in_scope(found); };
    Bson last;
    std::size_t most = 1;
    do {
      last = collection_.scan_page(last, most, projection_for(Detail::addresses), look, stop);
      most = SIZE_MAX;
    } while (empty && last.view().exists());
    return empty;
  }

  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override {
    StoredDocuments stored(shape_, detail, limit, sink);
    const Bson projection = projection_for(detail);
    const auto add = [&](BsonView found) {
      if (is_in_scope(found)) stored.add(found);
    };
    Bson last;
    do {
      last = collection_.scan_page(last, limit.rows, projection, add, stop);
    } while (last.view().exists());
    stored.flush();
  }

  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override {
    StoredDocuments stored(shape_, detail, limit, sink);
    collection_.fetch(
        addresses, projection_for(detail), [&](BsonView found) { stored.add(found); }, stop);
    stored.flush();
  }

 private:
  bool is_in_scope(BsonView found) const {
    bool matches = true;
    scope_.view().for_each_field(
        [&](std::string_view name, BsonView value) { matches = matches && found[name] == value; });
    return matches;
  }

  Bson projection_for(Detail detail) const {
    bool needs_whole_documents = detail == Detail::rows;
    DocumentBuilder projection;
    projection.add({{"_id", 1}});
    scope_.view().for_each_field([&](std::string_view name, BsonView) {
      needs_whole_documents = needs_whole_documents || !is_plain_name(name);
      projection.add({{name, 1}});
    });
    return needs_whole_documents ? Bson() : projection.finish();
  }

  Collection collection_;
  DocumentShape shape_;
  // The constant fields that mark the entity's documents. The reader tests them itself, because a
  // filter on the server could run out of time in a long stretch of other entities' documents.
  Bson scope_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(Collection collection, const TableMapping& mapping,
                                    const Server& server) {
  return std::make_unique<CollectionReader>(std::move(collection), mapping, server);
}

void scan_addresses(Reader& reader, const RowSink& sink, Stop stop) {
  reader.scan(Reader::Detail::addresses, {.rows = 10'000, .bytes = std::size_t{1} << 20}, sink,
              stop);
}

}  // namespace rowtide::mongodb
