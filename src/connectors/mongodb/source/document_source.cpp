#include "connectors/mongodb/source/document_source.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "clients/bson/bson.h"
#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/source/splitter.h"
#include "model/type_mismatch.h"

namespace rowtide::mongodb {
namespace {

// Returns the new value for an old one. Either may be missing.
using FieldEdit = std::function<Bson(BsonView)>;

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the server lets a document be.
Bson edited_at(BsonView parent, std::string_view path, const FieldEdit& edit) {
  // A field's own name can hold a dot.
  const std::size_t dot = parent[path].exists() ? std::string_view::npos : path.find('.');
  const std::string_view name = path.substr(0, dot);
  const BsonView old = parent[name];
  const Bson value =
      dot == std::string_view::npos ? edit(old) : edited_at(old, path.substr(dot + 1), edit);
  if (value.view() == old) return parent;

  if (std::size_t index = 0; parent.type == BsonType::array &&
                             absl::SimpleAtoi(std::string(name), &index) &&
                             index < largest_document / 8) {
    std::vector<Bson> elements = elements_of(parent);
    elements.resize(std::max(elements.size(), index + 1), nullptr);
    elements[index] = value.view().exists() ? value : nullptr;
    return array_of(elements);
  }
  DocumentBuilder fields;
  if (parent.type == BsonType::document) {
    parent.for_each_field([&](std::string_view other, BsonView kept) {
      fields.add({{other, other == name ? value : kept}});
    });
  }
  if (!old.exists()) fields.add({{name, value}});
  return fields.finish();
}

// Applies an event's `updateDescription` to `whole`, which need not be the version that the update
// was made on. Where a path leads through a value that is no document, a document replaces that
// value.
Bson apply_update(BsonView whole, BsonView description) {
  Bson result = whole;
  description["truncatedArrays"].for_each([&](BsonView cut) {
    result = edited_at(result.view(), cut["field"].text(), [&](BsonView old) -> Bson {
      if (old.type != BsonType::array) return old;
      std::vector<Bson> elements = elements_of(old);
      elements.resize(
          std::min(elements.size(), static_cast<std::size_t>(cut["newSize"].integer())));
      return array_of(elements);
    });
  });
  description["removedFields"].for_each([&](BsonView path) {
    result = edited_at(result.view(), path.text(), [](BsonView) { return Bson(); });
  });
  description["updatedFields"].for_each_field([&](std::string_view path, BsonView value) {
    result = edited_at(result.view(), path, [&](BsonView) { return Bson(value); });
  });
  return result;
}

Problem too_many_fields(const TableName& table) {
  return {.code = "mongodb.too_many_fields",
          .summary = fmt::format("The documents of {} have more than {} different fields.",
                                 to_string(table), most_columns),
          .cause = "Each top-level field becomes a column.",
          .fix =
              "Move such fields into a subdocument, or send the documents whole, to MongoDB or "
              "Kafka."};
}

class CollectionDocuments final : public DocumentSource {
 public:
  explicit CollectionDocuments(Deployment& deployment) : deployment_(deployment) {}

  std::vector<Column> infer_columns(const TableSchema& table, std::span<const Column> known,
                                    std::span<const std::string> wanted, Stop stop) override {
    const bool is_known = !known.empty() && form_of(known.front());
    Fields fields = is_known ? Fields(known) : sample(table.name, stop);
    fields.adopt(deployment_.discovered_fields().of(table));
    for (const std::string& name : wanted) {
      if (!fields.has(name)) look_for(name, table, fields, stop);
    }
    if (fields.is_overfull()) throw Error(too_many_fields(table.name));

    const std::vector<std::string> listed = deployment_.settings().list("json_fields");
    fields.make_json([&](const std::string& name) {
      const std::string path = table.name.name + '.' + name;
      return std::ranges::any_of(listed, [&](const std::string& item) {
        return item == path || item == table.name.schema + '.' + path;
      });
    });
    return fields.columns();
  }

  Rows split_documents(const Selection& selection, const Rows& logged) override {
    Splitter splitter(selection, deployment_.discovered_fields());
    Rows rows(selection.columns.size());
    rows.reserve(logged.size());
    for (const Row row : logged) {
      if (row[document_column].has_value()) {
        splitter.add_document(document_in(row), rows);
      } else {
        splitter.add_key(read_json(row[id_column].value()).view(), rows);
      }
    }
    splitter.require_no_new_fields();
    return rows;
  }

  std::optional<std::string> cut_fields(
      std::string_view bytes, std::span<const Column> fields,
      std::span<std::optional<std::string>> values) const override {
    const BsonView whole{BsonType::document, bytes};
    std::string rest;
    rest.reserve(whole.bytes.size());
    const std::size_t start = begin_document(rest);
    bool has_other_spelling = false;
    whole.for_each_field([&](std::string_view name, BsonView value) {
      bool is_cut = false;
      for (std::size_t index = 0; index < fields.size(); ++index) {
        if (fields[index].name != name) continue;
        is_cut = true;
        if (value.type == BsonType::null) continue;
        std::string& text = values[index].emplace();
        const std::optional<Form> form = form_of(fields[index]);
        if (form) write_cell(text, *form, value);
        if (!form) text = type_mismatch_mark;
      }
      if (is_cut) return;
      has_other_spelling |= std::ranges::any_of(fields, [&](const Column& field) {
        return absl::EqualsIgnoreCase(field.name, {name.data(), name.size()});
      });
      append_field(rest, name, value);
    });
    if (has_other_spelling) return std::nullopt;
    end_document(rest, start);
    return rest;
  }

  std::string redo_update(std::string_view whole, std::string_view place) const override {
    const BsonView event{BsonType::document, place};
    const Bson redone = apply_update({BsonType::document, whole}, event["updateDescription"]);
    return std::string(redone.view().bytes);
  }

 private:
  // The sample is not random, so that `plan` shows the same columns that `run` makes. It takes both
  // ends of the `_id` index, which mostly hold the oldest and the newest documents.
  Fields sample(const TableName& table, Stop stop) {
    const std::int64_t size = deployment_.settings().integer("sample_size");
    Fields fields;
    for (const auto& [direction, limit] :
         {std::pair(1, size - size / 2), std::pair(-1, size / 2)}) {
      if (limit == 0) continue;
      deployment_.read_all(
          table.schema,
          {{"find", table.name}, {"sort", document({{"_id", direction}})}, {"limit", limit}},
          [&](BsonView found) { fields.note_document(found); }, stop);
    }
    return fields;
  }

  // Searches for a document that has `field`, to learn its type. The field may never appear, so the
  // search is bounded and made only once. A field that the search misses gets its column when a
  // read meets it.
  void look_for(const std::string& field, const TableSchema& table, Fields& fields, Stop stop) {
    constexpr std::int64_t most_searched = 100'000;
    if (field.starts_with('$') || field.contains('.')) return;  // No query can name it.
    const std::pair search(table.revision.identity, field);
    if (const Lock lock(mutex_); not_found_.contains(search)) return;
    const Bson has_value = document({{field, document({{"$ne", nullptr}})}});
    const std::vector<Bson> stages{document({{"$limit", most_searched}}),
                                   document({{"$match", has_value}}), document({{"$limit", 1}})};
    deployment_.read_all(
        table.name.schema,
        {{"aggregate", table.name.name}, {"pipeline", array_of(stages)}, {"cursor", document({})}},
        [&](BsonView found) { fields.note(field, found[field]); }, stop);
    const Lock lock(mutex_);
    if (!fields.has(field)) not_found_.insert(search);
  }

  Deployment& deployment_;
  Mutex mutex_;
  // The searches that look_for() made in vain, as the collection's identity and the field.
  std::set<std::pair<std::string, std::string>> not_found_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<DocumentSource> make_document_source(Deployment& deployment) {
  return std::make_unique<CollectionDocuments>(deployment);
}

}  // namespace rowtide::mongodb
