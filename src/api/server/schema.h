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
  std::string pattern_in_words;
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
// A refusal says "It must " and then `in_words`, since nobody should have to read the pattern.
Schema matching(std::string pattern, std::string in_words);
// The name of a pipeline, a target or a channel.
Schema short_name();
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

// Checks `value`, which is the request's `part`, against the schema. A problem's summary begins
// with the key at fault between backticks, so that a form can show it by that field. It never
// quotes the value, which may be a secret.
std::vector<Problem> violations(const Schema& schema, const Json& value, const std::string& part);

}  // namespace rowtide::api
