#include "connectors/mongodb/source/redo.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <vector>

namespace rowtide::mongodb {
namespace {

// Gives the new value for an old one. Either may be missing.
using FieldEdit = std::function<Bson(BsonView)>;

std::vector<Bson> elements_in(BsonView list) {
  std::vector<Bson> elements;
  list.for_each([&](BsonView element) { elements.emplace_back(element); });
  return elements;
}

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
    std::vector<Bson> elements = elements_in(parent);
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

}  // namespace

Bson redo_update(BsonView whole, BsonView description) {
  Bson result = whole;
  description["truncatedArrays"].for_each([&](BsonView cut) {
    result = edited_at(result.view(), cut["field"].text(), [&](BsonView old) -> Bson {
      if (old.type != BsonType::array) return old;
      std::vector<Bson> elements = elements_in(old);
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

}  // namespace rowtide::mongodb
