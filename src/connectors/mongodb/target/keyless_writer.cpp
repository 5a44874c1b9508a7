#include "connectors/mongodb/target/keyless_writer.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/random_id.h"

namespace rowtide::mongodb {
namespace {

// The bytes of the fields that follow `_id`.
std::string_view fields_after_id(BsonView whole) {
  const std::string_view id = whole["_id"].bytes;
  return {id.end(), whole.bytes.end() - 1};
}

// The digest is stored, so its hash must stay.
std::string stem_of(const DocumentShape& shape, std::string_view fields) {
  const XXH128_hash_t hash = XXH3_128bits(fields.data(), fields.size());
  return shape.key.stem(fmt::format("{:016x}{:016x}", hash.high64, hash.low64));
}

std::vector<Bson> tagged_documents(const DocumentShape& shape, const Rows& rows) {
  DocumentEncoder encoder(shape);
  const std::string tag = random_id().substr(0, 16);
  std::vector<Bson> documents;
  documents.reserve(rows.size());
  UnfitRows::Reasons unfit;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    try {
      const std::string_view fields = fields_after_id(encoder.document_of(rows[row]));
      const Bson id =
          fmt::format("{}{}{:x}{}", stem_of(shape, fields), tag, row, shape.key.ending());
      std::string bytes;
      const std::size_t start = begin_document(bytes);
      append_field(bytes, "_id", id.view());
      bytes += fields;
      end_document(bytes, start);
      documents.emplace_back(BsonType::document, std::move(bytes));
    } catch (const Error& error) {
      unfit.emplace(row, error.problem());
    }
  }
  if (!unfit.empty()) throw UnfitRows(std::move(unfit));
  return documents;
}

// The documents that are wanted of those whose ids lie strictly between two bounds.
struct EqualRows {
  std::string after;
  std::string before;
  std::size_t wanted = 0;
};

// In the order of the index.
std::vector<EqualRows> ranges_of(const DocumentShape& shape, const Rows& rows) {
  DocumentEncoder encoder(shape);
  std::map<std::string, std::size_t> copies;
  for (const Row row : rows) {
    try {
      ++copies[stem_of(shape, fields_after_id(encoder.document_of(row)))];
    } catch (const Error& error) {
      // A row that is refused was never written, and so needs no delete.
      if (error.problem().retry != Retry::without_row) throw;
    }
  }
  std::vector<EqualRows> ranges;
  ranges.reserve(copies.size());
  // A tag is in hex, so it sorts before "g".
  for (const auto& [stem, count] : copies) ranges.push_back({stem, stem + 'g', count});
  return ranges;
}

// Finds a document for each of `rows` that has one. A row with many copies can fill a whole reply,
// so each query asks for about as many ranges as the last one got through.
std::vector<Bson> find_equal(Collection& collection, const DocumentShape& shape, const Rows& rows,
                             Stop stop) {
  constexpr std::size_t most_ranges = 200;
  std::vector<EqualRows> ranges = ranges_of(shape, rows);
  std::vector<Bson> found;
  std::size_t width = most_ranges;
  for (std::size_t next = 0; next < ranges.size();) {
    const std::size_t first = next;
    const std::size_t end = std::min(first + width, ranges.size());
    std::vector<Bson> filters;
    std::size_t wanted = 0;
    for (const EqualRows& range : std::span(ranges).subspan(first, end - first)) {
      filters.push_back(
          document({{"_id", document({{"$gt", range.after}, {"$lt", range.before}})}}));
      wanted += range.wanted;
    }
    const Bson page =
        collection.first_matches(document({{"$or", array_of(filters)}}), 1, 2 * wanted, stop);
    page.view().for_each([&](BsonView stored) {
      const std::string_view id = stored["_id"].text();
      while (next + 1 < end && id >= ranges[next].before) ++next;
      if (ranges[next].wanted == 0) return;
      --ranges[next].wanted;
      ranges[next].after = id;
      found.emplace_back(stored);
    });
    if (!page["0"].exists()) {
      next = end;
    } else if (ranges[next].wanted == 0) {
      ++next;
    }
    width = std::clamp<std::size_t>(2 * (next - first), 1, most_ranges);
  }
  return found;
}

}  // namespace

void write_keyless(Collection& collection, const DocumentShape& shape, UndoLog* log,
                   const WriteBatch& batch, Stop stop) {
  const std::vector<Bson> documents = tagged_documents(shape, batch.inserts);
  Edit edit{.deleted = find_equal(collection, shape, batch.deletes, stop)};
  for (const Bson& added : documents) edit.inserted.emplace_back(added["_id"]);
  if (log != nullptr) log->note(edit, stop);

  Rows addresses(1);
  for (const Bson& old : edit.deleted) {
    std::string address;
    old["_id"].append_tagged(address);
    addresses.push_copy(Cell(address));
  }
  const auto append_document = [&](std::string& out, std::size_t index) {
    out += documents[index].view().bytes;
  };
  try {
    collection.remove(addresses, stop);
    const Collection::Conflicts conflicts =
        collection.write(Collection::Verb::insert, documents.size(), append_document, stop);
    if (!conflicts.statements.empty()) throw Error(conflicts.first);
  } catch (const Error& error) {
    // The lane sends the parts of this batch again, so none of it may stay.
    if (error.problem().retry != Retry::without_row || undo(edit, collection, stop)) throw;
    throw Error({.code = "mongodb.collection_changed",
                 .summary = "The collection refuses a document that it had a moment ago.",
                 .cause = "A validator or an index does not allow one of its older documents.",
                 .fix = "Rowtide loads it again.",
                 .retry = Retry::with_backoff});
  }
}

}  // namespace rowtide::mongodb
