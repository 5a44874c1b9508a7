#include "formats/debezium/schema.h"

#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

void write_schema(std::string& out, const Schema& schema);

void write_members(std::string& out, const Schema& schema) {
  if (schema.type == "array") write_schema(out += R"(,"items":)", schema.members.at(0));
  if (schema.type == "map") {
    write_schema(out += R"(,"keys":)", schema.members.at(0));
    write_schema(out += R"(,"values":)", schema.members.at(1));
  }
  if (schema.type != "struct") return;
  out += R"(,"fields":[)";
  for (const Schema& member : schema.members) {
    if (out.back() != '[') out += ',';
    write_schema(out, member);
  }
  out += ']';
}

void write_schema(std::string& out, const Schema& schema) {
  write_string(out += R"({"type":)", schema.type);
  write_members(out, schema);
  out += schema.optional ? R"(,"optional":true)" : R"(,"optional":false)";
  if (!schema.name.empty()) write_string(out += R"(,"name":)", schema.name);
  if (schema.version != 0) write_integer(out += R"(,"version":)", schema.version);
  if (!schema.doc.empty()) write_string(out += R"(,"doc":)", schema.doc);
  if (!schema.parameters.empty()) {
    out += R"(,"parameters":{)";
    for (const auto& [name, value] : schema.parameters) {
      write_string(out, name);
      write_string(out += ':', value);
      out += ',';
    }
    out.back() = '}';
  }
  if (!schema.default_json.empty()) (out += R"(,"default":)") += schema.default_json;
  if (!schema.field.empty()) write_string(out += R"(,"field":)", schema.field);
  out += '}';
}

}  // namespace

Schema named_schema(std::string type, std::string name, std::vector<Schema> members) {
  return {.type = std::move(type),
          .members = std::move(members),
          .name = std::move(name),
          .version = 1};
}

Schema required_field(std::string field, Schema schema) {
  schema.field = std::move(field);
  return schema;
}

Schema optional_field(std::string field, Schema schema) {
  schema.optional = true;
  return required_field(std::move(field), std::move(schema));
}

std::string payload_prefix(const Schema& schema) {
  std::string out = R"({"schema":)";
  write_schema(out, schema);
  return out += R"(,"payload":)";
}

}  // namespace rowtide::debezium
