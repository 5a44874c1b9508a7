#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rowtide::debezium {

// A schema of Kafka Connect.
struct Schema {
  std::string type;  // int32, string, struct and so on.
  // A struct's fields, an array's items, or a map's keys and values.
  std::vector<Schema> members;
  bool optional = false;
  std::string name;
  int version = 0;
  std::string doc;
  std::vector<std::pair<std::string, std::string>> parameters;
  std::string default_json;
  std::string field;  // Its name, as a member of a struct.
};

// A logical type, at version 1.
Schema named_schema(std::string type, std::string name, std::vector<Schema> members = {});
Schema required_field(std::string field, Schema schema);
Schema optional_field(std::string field, Schema schema);

// What goes before a payload that carries this schema. One more brace ends the whole.
std::string payload_prefix(const Schema& schema);

}  // namespace rowtide::debezium
