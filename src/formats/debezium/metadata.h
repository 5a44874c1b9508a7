#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "formats/debezium/schema.h"
#include "sdk/events.h"

namespace rowtide::debezium {

inline constexpr std::string_view all_snapshot_words =
    "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental";

// The fields `source.snapshot` and `transaction`, which every connector has.
Schema snapshot_schema(std::string_view allowed);
Schema transaction_schema();

// The fields of an envelope but its rows: `source`, and the operation and its time.
class Metadata {
 public:
  struct Item {
    Schema schema;
    std::string json;
    std::string label;  // ,"name":
  };

  Metadata(const EventTarget::Origin& origin, const std::string& prefix, const TableName& table);

  // `snapshot` is one of the words that the field allows.
  void set_event(const Event& event, std::string_view snapshot);
  void set_operation(char letter);

  // The envelope's fields after `after`.
  std::vector<Schema> schemas() const;
  int envelope_version() const { return is_postgres_ ? 2 : 1; }
  // Appends those fields, each after a comma.
  void write(std::string& out) const;

  // `path` is op, table or source.ts_ms. Null if there is no such field. The item follows events.
  const Item* find(std::string_view path) const;

 private:
  void set_postgres_position(const Event& event);
  void set_singlestore_position(const Event& event);

  bool is_postgres_;
  std::vector<Item> source_;
  std::vector<Item> envelope_;
  std::vector<std::string> offsets_;  // As JSON, the latest of each partition.
};

}  // namespace rowtide::debezium
