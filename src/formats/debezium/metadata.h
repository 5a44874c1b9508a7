#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/schema.h"
#include "sdk/event_target.h"

namespace rowtide::debezium {

// Where a pipeline's events come from, as their `source` block names it.
struct Origin {
  std::string_view connector;
  std::string name;  // The topic prefix.
  std::string database;
};

// The fields of one table's envelopes apart from the rows: the `source` block, the operation and
// its time. Each source derives a class that lists its own fields and keeps them up to date.
class Metadata {
 public:
  // One field, with its value for the current event.
  struct Item {
    Schema schema;
    std::string json = "null";
    std::string label;  // What is written before the value: ,"name":
  };

  virtual ~Metadata() = default;
  Metadata(const Metadata&) = delete;
  Metadata& operator=(const Metadata&) = delete;

  // `snapshot` is the value of `source.snapshot`, such as "first" or "false".
  void set_event(const Event& event, std::string_view snapshot);
  void set_operation(char letter) { operation_ = {'"', letter, '"'}; }

  // The envelope's schema, whose first fields are `rows`.
  Schema envelope_schema(const std::string& name, std::vector<Schema> rows) const;
  // Appends the fields that follow the rows, each after a comma.
  void write(std::string& out) const;

  // `path` is as op, table or source.ts_ms. Null if there is no such field. The item stays valid,
  // and changes with each event.
  const Item* find(std::string_view path) const;

 protected:
  struct Layout {
    Schema source;  // Without its members.
    std::string database;
    std::string_view snapshot_words =
        "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental";
    // If not, every row of a snapshot but the very last has `snapshot` "true".
    bool marks_table_bounds = false;
    // Those after `sequence`. The ones up to there are the same for every source.
    std::vector<Item> source_fields;
    std::vector<Item> envelope_fields;  // Those after `source`. They include op and ts_ms.
    int envelope_version = 0;
  };

  Metadata(const Origin& origin, Layout layout);

  static Item text_item(std::string name, std::string_view text = {});
  static Item number_item(std::string name);
  static Item transaction_item();

  // The JSON of a field that the layout has. The reference stays valid.
  std::string& json_of(std::string_view path);
  static std::string& cleared(std::string& json) {
    json.clear();
    return json;
  }

 private:
  // Sets the source's own fields. `now` is the envelope's time, in nanoseconds since 1970.
  virtual void set_own_fields(const Event& event, std::int64_t now) = 0;

  static Layout with_common_fields(const Origin& origin, Layout layout);

  Layout layout_;
  std::string& committed_ms_ = json_of("source.ts_ms");
  std::string& snapshot_ = json_of("snapshot");
  std::string& operation_ = json_of("op");
  std::string& now_ms_ = json_of("ts_ms");
};

}  // namespace rowtide::debezium
