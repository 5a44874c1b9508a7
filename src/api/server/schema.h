#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "hub/json.h"

// The shape of a request or a reply. It is declared once, and both checks requests and describes
// them in the OpenAPI file.

namespace rowtide::api {

struct Field;

// The subset of JSON Schema that the API uses. The functions in `schema` build it.
struct Schema {
  enum class Kind : std::uint8_t { any, boolean, integer, number, string, array, object };

  // A copy that the OpenAPI file defines once, under this name, and refers to elsewhere.
  Schema named(std::string title) const;
  Schema or_null() const;

  Kind kind = Kind::any;
  std::string name;
  bool nullable = false;
  // Bounds an integer's value, a string's characters or an array's items.
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::string pattern;  // Anchored, and in the syntax that PCRE and JavaScript share.
  std::string format;
  std::vector<std::string> choices;
  std::vector<Field> fields;
  // The schema of an array's items, or of the values of an object's keys beyond `fields`.
  std::shared_ptr<const Schema> items;
};

enum class Presence : std::uint8_t { required, optional };

// A key of an object, or a parameter of a query.
struct Field {
  std::string name;
  Schema schema;
  std::string help;
  Presence presence = Presence::required;
};

namespace schema {

inline constexpr std::int64_t unbounded = INT64_MAX;

Schema any();
Schema boolean();
Schema integer(std::int64_t least = 0, std::int64_t most = INT32_MAX);
Schema number();
// No string that a client sends may hold U+0000.
Schema string(std::int64_t least = 0, std::int64_t most = unbounded);
Schema matching(std::string pattern);
Schema choice(std::vector<std::string> choices);
// A 64-bit number, which travels as a string of digits.
Schema count();
Schema time();
Schema array(Schema items, std::int64_t least = 0, std::int64_t most = unbounded);
// Has these keys and no others.
Schema object(std::vector<Field> fields);
// Has any keys.
Schema map(Schema values);
Schema problem();

Field optional(std::string name, Schema schema, std::string help = "");

}  // namespace schema

// Checks `value` against the schema. The problems call the value `place`, and never quote it, since
// it may be a secret.
std::vector<Problem> violations(const Schema& schema, const Json& value, const std::string& place);

}  // namespace rowtide::api
