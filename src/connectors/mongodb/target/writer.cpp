#include "connectors/mongodb/target/writer.h"

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/random_id.h"
#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/documents.h"
#include "connectors/mongodb/target/reader.h"

namespace rowtide::mongodb {
namespace {

// Returns the fields of `whole`, followed by those that only `old` has.
Bson with_other_fields(BsonView whole, BsonView old) {
  DocumentBuilder merged;
  merged.add_fields_of(whole);
  old.for_each_field([&](std::string_view name, BsonView value) {
    if (!whole[name].exists()) merged.add({{name, value}});
  });
  return merged.finish();
}

class CollectionWriter final : public TableWriter {
 public:
  CollectionWriter(const Collection& collection, const TableMapping& mapping, const Server& server)
      : collection_(collection),
        shape_(mapping, server),
        reader_(make_reader(collection, mapping, server)) {}

  void write(const WriteBatch& batch, WriteMethod method, Stop stop) override {
    erase(reader_->addresses(batch.deletes, stop), stop);

    DocumentEncoder encoder(shape_);
    std::vector<Row> rows;
    rows.reserve(batch.upserts.size());
    for (const Row row : batch.upserts) rows.push_back(row);
    // Marked writes use only upserts, because an insert of an existing id would abort the
    // transaction.
    if (method == WriteMethod::standard || collection_.marks_writes()) {
      for (const Row row : batch.inserts) rows.push_back(row);
    } else {
      // An insert costs the server less than half of what an upsert does.
      const auto append_document = [&](std::string& out, std::size_t index) {
        out += encoder.document_of(batch.inserts[index]).bytes;
      };
      const Collection::Conflicts conflicts =
          collection_.write(Collection::Verb::insert, batch.inserts.size(), append_document, stop);
      for (const std::size_t index : conflicts.statements) rows.push_back(batch.inserts[index]);
    }

    upsert(rows, encoder, stop);
    // Try the refused rows again. A later row of the batch, or another writer of the same key, may
    // have been in their way.
    const Problem problem = upsert(rows, encoder, stop);
    if (rows.size() == 1) throw Error(problem);
    if (rows.size() > 1) exchange_unique_values(rows, encoder, stop);
  }

  void erase(const Rows& addresses, Stop stop) override { collection_.remove(addresses, stop); }

  void truncate(Stop stop) override {
    scan_addresses(
        *reader_, [&](const Rows& addresses) { erase(addresses, stop); }, stop);
  }

 private:
  // Removes from `rows` all that were written, and returns the problem of the first that remains.
  Problem upsert(std::vector<Row>& rows, DocumentEncoder& encoder, Stop stop) {
    const auto append_statement = [&](std::string& out, std::size_t index) {
      append_upsert(out, encoder.document_of(rows[index]), shape_.update);
    };
    const Collection::Conflicts conflicts =
        collection_.write(Collection::Verb::update, rows.size(), append_statement, stop);
    std::vector<Row> remaining;
    remaining.reserve(conflicts.statements.size());
    for (const std::size_t index : conflicts.statements) remaining.push_back(rows[index]);
    rows = std::move(remaining);
    return conflicts.first;
  }

  // Writes rows that a unique index refused, each of which may need a value that another of them
  // still holds, as when two rows swap values. It frees the old values first, and then writes the
  // rows.
  void exchange_unique_values(std::span<const Row> rows, DocumentEncoder& encoder, Stop stop) {
    Rows addresses(1);
    for (const Row row : rows) addresses.push_copy(Cell(encoder.address_of_row(row)));
    absl::flat_hash_map<std::string, Bson> old;
    const auto remember = [&](BsonView found) {
      std::string address;
      found["_id"].append_tagged(address);
      old.emplace(std::move(address), found);
    };
    collection_.fetch(addresses, {}, remember, stop);
    const auto old_document = [&](std::size_t index) {
      const auto found = old.find(std::string(addresses[index][0].value()));
      return found == old.end() ? BsonView() : found->second.view();
    };

    std::vector<std::pair<BsonView, Bson>> changes;
    bool has_other_fields = false;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const BsonView whole = encoder.document_of(rows[index]);
      const BsonView kept = shape_.keeps_other_fields() ? old_document(index) : BsonView();
      changes.emplace_back(old_document(index), with_other_fields(whole, kept));
      has_other_fields |= changes.back().second.view().bytes.size() > whole.bytes.size();
    }

    // If the documents are deleted below, fields that others added exist only in this process until
    // they are written back. So a stop is ignored from here on.
    const std::stop_token to_the_end = has_other_fields ? std::stop_token() : stop;
    const bool are_set_aside = has_other_fields && set_aside(changes, to_the_end);
    if (!are_set_aside) collection_.remove(addresses, to_the_end);
    const auto append_new = [&](std::string& out, std::size_t index) {
      if (are_set_aside) return append_upsert(out, encoder.document_of(rows[index]), shape_.update);
      append_upsert(out, changes[index].second.view(), shape_.update);
    };
    const Collection::Conflicts refused =
        collection_.write(Collection::Verb::update, rows.size(), append_new, to_the_end);
    if (refused.statements.empty()) return;

    // A row that is refused keeps its old document, unless another row has taken its old value.
    std::vector<BsonView> restored;
    for (const std::size_t index : refused.statements) {
      if (old_document(index).exists()) restored.push_back(old_document(index));
    }
    const auto append_old = [&](std::string& out, std::size_t index) {
      append_upsert(out, restored[index], shape_.update);
    };
    collection_.write(Collection::Verb::update, restored.size(), append_old, to_the_end);
    throw Error(refused.first);
  }

  // Frees unique values by overwriting the fields that will change with placeholders. Each of
  // `changes` is a document and its next version. Returns false if the collection refuses the
  // placeholders. No document is deleted, so a crash loses no field, and the replayed batch
  // overwrites the placeholders.
  bool set_aside(std::span<const std::pair<BsonView, Bson>> changes, Stop stop) {
    std::vector<Bson> placeholders;
    for (const auto& change : changes) {
      const BsonView old = change.first;
      if (!old.exists()) continue;
      const std::string placeholder = "rowtide:" + random_id();
      DocumentBuilder changed;
      changed.add({{"_id", old["_id"]}});
      change.second.view().for_each_field([&](std::string_view name, BsonView value) {
        if (value != old[name]) changed.add({{name, placeholder}});
      });
      placeholders.push_back(changed.finish());
    }
    const auto append_placeholder = [&](std::string& out, std::size_t index) {
      append_upsert(out, placeholders[index].view(), shape_.update);
    };
    try {
      return collection_
          .write(Collection::Verb::update, placeholders.size(), append_placeholder, stop)
          .statements.empty();
    } catch (const Error& error) {
      if (error.problem().retry != Retry::without_row) throw;
      return false;
    }
  }

  Collection collection_;
  DocumentShape shape_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace

std::unique_ptr<TableWriter> make_keyed_writer(const Collection& collection,
                                               const TableMapping& mapping, const Server& server) {
  return std::make_unique<CollectionWriter>(collection, mapping, server);
}

}  // namespace rowtide::mongodb
