#include "api/server/schema.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/nearest.h"
#include "base/pattern.h"

namespace rowtide::api {

Schema Schema::named(std::string title) const {
  Schema copy = *this;
  copy.name = std::move(title);
  return copy;
}

Schema Schema::or_null() const {
  Schema copy = *this;
  copy.nullable = true;
  return copy;
}

namespace schema {

using Kind = Schema::Kind;

Schema any() { return {}; }
Schema boolean() { return {.kind = Kind::boolean}; }
Schema number() { return {.kind = Kind::number}; }
Schema count() { return matching("^[0-9]{1,20}$", "be a whole number"); }
Schema time() { return {.kind = Kind::string, .most = unbounded, .format = "date-time"}; }
Schema object(std::vector<Field> fields) {
  return {.kind = Kind::object, .fields = std::move(fields)};
}

Schema integer(std::int64_t least, std::int64_t most) {
  return {.kind = Kind::integer, .least = least, .most = most};
}

Schema string(std::int64_t least, std::int64_t most) {
  return {.kind = Kind::string, .least = least, .most = most};
}

Schema matching(std::string pattern, std::string in_words) {
  return {.kind = Kind::string,
          .most = unbounded,
          .pattern = std::move(pattern),
          .pattern_in_words = std::move(in_words)};
}

Schema short_name() {
  return matching("^[A-Za-z0-9_-]{1,48}$",
                  "have 1 to 48 letters (A to Z), digits, - or _, and no spaces");
}

Schema choice(std::vector<std::string> choices) {
  return {.kind = Kind::string, .most = unbounded, .choices = std::move(choices)};
}

Schema array(Schema items, std::int64_t least, std::int64_t most) {
  return {.kind = Kind::array,
          .least = least,
          .most = most,
          .items = std::make_shared<Schema>(std::move(items))};
}

Schema map(Schema values) {
  return {.kind = Kind::object, .items = std::make_shared<Schema>(std::move(values))};
}

Schema problem() {
  return object({{"code", string(), "Stable, as `area.what`."},
                 {"summary", string(), "What failed."},
                 {"cause", string(), "What the server said. May be empty."},
                 {"fix", string(), "What to do next."}})
      .named("Problem");
}

Field optional(std::string name, Schema schema, std::string help) {
  return {std::move(name), std::move(schema), std::move(help), Presence::optional};
}

}  // namespace schema

namespace {

// Walks a value beside its schema, and collects a limited number of problems.
class Validator {
 public:
  explicit Validator(std::string part) : part_(std::move(part)) {}

  // `place` is the path of keys to the value, and empty for the whole.
  void check(const Schema& schema, const Json& value, const std::string& place) {
    if (problems.size() >= most_problems || (value.is_null() && schema.nullable)) return;
    switch (schema.kind) {
      case Schema::Kind::any:
        return check_any(value, place);
      case Schema::Kind::boolean:
        return require(value.is_boolean(), place, "must be true or false");
      case Schema::Kind::number:
        return require(value.is_number(), place, "must be a number");
      case Schema::Kind::integer:
        return require(value.is_number_integer() && value.get<double>() < 0x1p63 &&
                           is_within(schema, value.get<std::int64_t>()),
                       place, "must be a whole number " + range_of(schema));
      case Schema::Kind::string:
        if (!value.is_string()) return fail(place, "must be text");
        return check_string(schema, value.get_ref<const std::string&>(), place);
      case Schema::Kind::array:
        if (!value.is_array()) return fail(place, "must be a list");
        return check_array(schema, value, place);
      case Schema::Kind::object:
        if (!value.is_object()) return fail(place, "must be an object");
        return check_object(schema, value, place);
    }
  }

  std::vector<Problem> problems;

 private:
  static constexpr std::size_t most_problems = 20;

  static bool is_within(const Schema& schema, std::int64_t number) {
    return schema.least <= number && number <= schema.most;
  }

  static std::string range_of(const Schema& schema) {
    return schema.most == schema::unbounded
               ? fmt::format("of at least {}", schema.least)
               : fmt::format("from {} to {}", schema.least, schema.most);
  }

  // For a `size` that is out of bounds.
  static std::string size_rule(const Schema& schema, std::int64_t size, std::string_view units) {
    if (size > schema.most) return fmt::format("must have at most {} {}", schema.most, units);
    if (schema.least == 1) return "must not be empty";
    return fmt::format("must have at least {} {}", schema.least, units);
  }

  static std::string within(const std::string& place, const std::string& key) {
    return place.empty() ? key : place + '.' + key;
  }

  void check_any(const Json& value, const std::string& place) {
    if (value.is_string()) check(schema::string(), value, place);
    if (value.is_array()) check(schema::array(schema::any()), value, place);
    if (value.is_object()) check(schema::map(schema::any()), value, place);
  }

  void check_string(const Schema& schema, const std::string& text, const std::string& place) {
    if (text.contains('\0')) return fail(place, "must not hold a NUL character");
    const auto characters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
    if (!is_within(schema, characters)) {
      fail(place, size_rule(schema, characters, "characters"));
    } else if (!schema.pattern.empty() &&
               !Pattern(schema.pattern, Pattern::Case::exact).matches(text)) {
      fail(place, "must " + schema.pattern_in_words);
    } else if (!schema.choices.empty() && std::ranges::count(schema.choices, text) == 0) {
      fail(place, "must be one of: " + absl::StrJoin(schema.choices, ", "));
    }
  }

  void check_array(const Schema& schema, const Json& items, const std::string& place) {
    if (!is_within(schema, std::ssize(items))) {
      return fail(place, size_rule(schema, std::ssize(items), "entries"));
    }
    for (std::size_t i = 0; i < items.size(); ++i) {
      check(*schema.items, items[i], fmt::format("{}[{}]", place, i));
    }
  }

  void check_object(const Schema& schema, const Json& object, const std::string& place) {
    std::vector<std::string> names;
    for (const Field& field : schema.fields) {
      names.push_back(field.name);
      if (field.presence == Presence::optional || object.contains(field.name)) continue;
      fail(within(place, field.name), "is missing", field.help);
    }
    for (const auto& [key, value] : object.items()) {
      const std::string shown = key.substr(0, 64);
      const std::string inner = within(place, shown);
      const auto field = std::ranges::find(schema.fields, key, &Field::name);
      if (key.contains('\0')) {
        fail(place, "must not hold a NUL character");
      } else if (field != schema.fields.end()) {
        check(field->schema, value, inner);
      } else if (schema.items) {
        check(*schema.items, value, inner);
      } else {
        const std::string meant = nearest(shown, names);
        fail(inner, "is unknown", meant.empty() ? "Leave it out." : "Did you mean " + meant + "?");
      }
    }
  }

  void require(bool holds, const std::string& place, const std::string& rule) {
    if (!holds) fail(place, rule);
  }

  void fail(const std::string& place, const std::string& rule, const std::string& fix = "") {
    if (problems.size() >= most_problems) return;
    problems.push_back({.code = "request.invalid",
                        .summary = place.empty() ? fmt::format("The request's {} {}.", part_, rule)
                                                 : fmt::format("`{}` {}.", place, rule),
                        .fix = fix.empty() ? "Correct it, and try again." : fix});
  }

  std::string part_;
};

}  // namespace

std::vector<Problem> violations(const Schema& schema, const Json& value, const std::string& part) {
  Validator validator(part);
  validator.check(schema, value, "");
  return std::move(validator.problems);
}

}  // namespace rowtide::api
