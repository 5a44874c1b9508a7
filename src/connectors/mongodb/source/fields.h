#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "connectors/mongodb/source/forms.h"
#include "model/schema.h"

namespace rowtide::mongodb {

// Within what every target allows in a table.
inline constexpr std::size_t most_columns = 1000;

// Some of a collection's top-level fields, in the order that they were met. `_id` is the first.
class Fields {
 public:
  Fields();
  // Those of columns that columns() made. Any others mean none.
  explicit Fields(std::span<const Column> columns);

  bool has(std::string_view name) const { return places_.contains(name); }
  // Also true for one that knows of more than `most_columns`, and has stopped counting.
  bool is_overfull() const { return fields_.size() > most_columns; }

  // Widens the field's form to hold this value too.
  void note(std::string_view name, BsonView value);
  void note_document(BsonView whole);
  // Takes those that it lacks. The forms that it has stay as they are.
  void adopt(const Fields& others);
  void make_json(const std::function<bool(const std::string& name)>& is_chosen);

  std::vector<Column> columns() const;

 private:
  struct Field {
    std::string name;
    Form form;
  };

  void add(std::string_view name, Form form);

  std::vector<Field> fields_;
  std::map<std::string, std::size_t, std::less<>> places_;
};

// The fields that reads have met beyond their columns. Safe to call from several threads.
class MetFields {
 public:
  // Forgets those of an earlier collection with that name.
  Fields of(const TableSchema& table);
  void add(const TableName& table, const Fields& fields);

 private:
  struct Collection {
    std::string identity;
    Fields fields;
  };

  std::mutex mutex_;
  std::map<TableName, Collection> collections_;
};

}  // namespace rowtide::mongodb
