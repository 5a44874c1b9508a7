#include "mapping/filter.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "mapping/decimal.h"
#include "mapping/filter_tokens.h"
#include "mapping/kinds.h"
#include "mapping/literal.h"
#include "mapping/names.h"
#include "model/canonical.h"

namespace rowtide {
namespace {

enum class Truth : std::uint8_t { no, unknown, yes };

Truth truth_of(bool value) { return value ? Truth::yes : Truth::no; }

std::weak_ordering order_bytes(std::string_view left, std::string_view right) {
  return left <=> right;
}

std::weak_ordering order_padded(std::string_view left, std::string_view right) {
  const auto bare = [](std::string_view text) {
    return text.substr(0, text.find_last_not_of(' ') + 1);
  };
  return bare(left) <=> bare(right);
}

std::weak_ordering order_decimals(std::string_view left, std::string_view right) {
  return Decimal(left) <=> Decimal(right);
}

// As decimals do, NaN equals itself and follows every number.
std::weak_ordering order_floats(std::string_view left, std::string_view right) {
  const auto read = [](std::string_view text) {
    double number = 0;
    const bool in_range = std::from_chars(text.begin(), text.end(), number).ec == std::errc{};
    if (in_range || Decimal(text).whole.empty()) return number;
    return text.starts_with('-') ? -HUGE_VAL : HUGE_VAL;
  };
  return std::weak_order(read(left), read(right));
}

std::weak_ordering order_moments(std::string_view left, std::string_view right) {
  return canonical::read_timestamp(left) <=> canonical::read_timestamp(right);
}

std::weak_ordering order_times(std::string_view left, std::string_view right) {
  return canonical::read_time(left) <=> canonical::read_time(right);
}

Truth compare(const Condition& condition, Row row) {
  const Cell left = row[condition.column];
  const Cell right =
      condition.other_column ? row[*condition.other_column] : Cell(condition.values.front());
  if (left.is_null() || right.is_null()) return Truth::unknown;
  const std::weak_ordering order = condition.order(left.value(), right.value());
  if (std::is_eq(order)) return truth_of(condition.accepted.equal);
  return truth_of(std::is_lt(order) ? condition.accepted.less : condition.accepted.greater);
}

Truth look_up(const Condition& condition, Cell cell) {
  if (cell.is_null()) return Truth::unknown;
  const auto before = [&](std::string_view a, std::string_view b) {
    return std::is_lt(condition.order(a, b));
  };
  if (std::binary_search(condition.values.begin(), condition.values.end(), cell.value(), before)) {
    return Truth::yes;
  }
  return condition.lists_null ? Truth::unknown : Truth::no;
}

Truth evaluate(const Condition& condition, Row row) {
  using enum Condition::Test;
  switch (condition.test) {
    case is_null:
      return truth_of(row[condition.column].is_null());
    case comparison:
      return compare(condition, row);
    case membership:
      return look_up(condition, row[condition.column]);
    case negation: {
      const Truth inner = evaluate(condition.parts.front(), row);
      return inner == Truth::unknown ? inner : truth_of(inner == Truth::no);
    }
    case all:
    case any:
      break;
  }
  const Truth decisive = truth_of(condition.test == any);
  Truth result = truth_of(condition.test == all);
  for (const Condition& part : condition.parts) {
    const Truth truth = evaluate(part, row);
    if (truth == decisive) return decisive;
    if (truth == Truth::unknown) result = truth;
  }
  return result;
}

// Whether the source sorts values of this type as order_between() does.
bool has_known_order(const Type& type) {
  const bool is_enumeration = std::ranges::any_of(type.user_types, [](const UserType& user) {
    return user.form == UserType::Form::enumeration;
  });
  return !type.array && type.kind != Kind::json && type.kind != Kind::other && !is_enumeration;
}

// The kind that a literal is read as, so that `id < 1.5` and `day < '2024-02-03 12:00'` work.
Kind literal_kind(const Type& type) {
  if (type.array) return Kind::text;
  if (is_number(type.kind)) return Kind::decimal;
  return type.kind == Kind::date ? Kind::timestamp : type.kind;
}

Condition negated_if(bool negate, Condition condition) {
  if (!negate) return condition;
  Condition negation{.test = Condition::Test::negation};
  negation.parts.push_back(std::move(condition));
  return negation;
}

//   any     = all {"or" all}
//   all     = factor {"and" factor}
//   factor  = "not" factor | "(" any ")" | operand comparator operand | column
//           | column "is" ["not"] "null" | column ["not"] "in" "(" literal {"," literal} ")"
class FilterParser {
 public:
  FilterParser(std::string_view where, const TableName& table, const std::vector<Column>& columns)
      : where_(where),
        table_(table),
        columns_(columns),
        names_(column_names(columns)),
        tokens_(tokenize_filter(where)) {}

  Condition parse() {
    if (peek().form == Form::end) return {};
    Condition condition = chain(Test::any, 0);
    if (peek().form != Form::end) {
      refuse(peek(), "Expected `and`, `or` or the end",
             "Use = <> < <= > >=, in, is null, and, or, not and parentheses.");
    }
    return condition;
  }

 private:
  using Form = FilterToken::Form;
  using Test = Condition::Test;

  [[noreturn]] void refuse(const FilterToken& token, std::string_view what, std::string fix) const {
    refuse_filter(where_, token.offset, what, std::move(fix));
  }

  const FilterToken& peek() const { return tokens_[next_]; }

  static bool is(const FilterToken& token, std::string_view word) {
    return (token.form == Form::keyword || token.form == Form::symbol) && token.text == word;
  }

  bool take(std::string_view word) {
    if (!is(peek(), word)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view word, std::string_view example) {
    if (take(word)) return;
    refuse(peek(), fmt::format("Expected `{}`", word), fmt::format("Write it like {}.", example));
  }

  Condition chain(Test test, int depth) {
    Condition chained{.test = test};
    do {
      chained.parts.push_back(test == Test::any ? chain(Test::all, depth) : factor(depth));
    } while (take(test == Test::any ? "or" : "and"));
    return chained.parts.size() == 1 ? std::move(chained.parts.front()) : std::move(chained);
  }

  Condition factor(int depth) {
    constexpr int deepest = 64;
    if (depth > deepest) refuse(peek(), "It is nested more than 64 deep", "Flatten it.");
    if (take("not")) return negated_if(true, factor(depth + 1));
    if (take("(")) {
      Condition inner = chain(Test::any, depth + 1);
      expect(")", "(a = 1 or b = 2)");
      return inner;
    }

    const FilterToken& left = operand();
    if (const auto accepted = comparator()) return comparison(left, *accepted, operand());
    const std::size_t column = column_of(left);
    if (take("is")) {
      const bool negate = take("not");
      expect("null", "a is null, or a is not null");
      return negated_if(negate, {.test = Test::is_null, .column = column});
    }
    if (is(peek(), "not") || is(peek(), "in")) {
      const bool negate = take("not");
      return negated_if(negate, membership(column));
    }
    if (literal_kind(columns_[column].type) != Kind::boolean) {
      refuse(peek(), "Expected a comparison",
             fmt::format("Follow `{}` with = <> < <= > >=, in or is null.", left.text));
    }
    return comparison(left, {.equal = true}, {Form::keyword, "true"});
  }

  const FilterToken& operand() {
    // Skips the type in SQL's `date '2024-02-03'`, since the column gives the type.
    if (peek().form == Form::name && tokens_[next_ + 1].form == Form::string) {
      const std::optional<Kind> kind = kind_named(absl::AsciiStrToLower(peek().text));
      if (kind && (has_date(*kind) || has_time(*kind))) ++next_;
    }
    const FilterToken& token = peek();
    const bool is_word_value = is(token, "true") || is(token, "false") || is(token, "null");
    if (token.form != Form::name && token.form != Form::number && token.form != Form::string &&
        !is_word_value) {
      refuse(token, "Expected a column or a value", "Write a condition like status = 'paid'.");
    }
    ++next_;
    return token;
  }

  std::optional<Condition::Outcomes> comparator() {
    if (take("!=")) return Condition::Outcomes{.less = true, .greater = true};
    const std::string& text = peek().text;
    if (peek().form != Form::symbol || text.find_first_of("<=>") != 0) return std::nullopt;
    ++next_;
    return Condition::Outcomes{text.contains('<'), text.contains('='), text.contains('>')};
  }

  std::size_t column_of(const FilterToken& token) const {
    if (token.form != Form::name) {
      refuse(token, "Expected a column", "Put a column's name in double quotes, or in none.");
    }
    if (const auto column = match_name(token.text, names_)) return *column;
    Problem problem = unknown_column(token.text, "where", table_, names_);
    problem.fix += " Text goes in single quotes.";
    throw Error(std::move(problem));
  }

  std::string literal(const FilterToken& token, const Column& column) const {
    const Kind kind = literal_kind(column.type);
    const bool suits = token.form == Form::string ||
                       (token.form == Form::number && kind == Kind::decimal) ||
                       (token.form == Form::keyword && kind == Kind::boolean);
    if (is(token, "null")) {
      refuse(token, "A comparison with null is never true", "Write is null, or is not null.");
    }
    std::string value;
    if (!suits || !write_literal(value, kind, token.text)) {
      refuse(
          token,
          fmt::format("This is no value of `{}`, which is {}", column.name, to_string(column.type)),
          fmt::format("Write it like {}.",
                      example_of(column.type.array ? Kind::text : column.type.kind)));
    }
    return value;
  }

  Condition comparison(const FilterToken& left, Condition::Outcomes accepted,
                       const FilterToken& right) const {
    if (left.form != Form::name && right.form == Form::name) {
      std::swap(accepted.less, accepted.greater);
      return comparison(right, accepted, left);
    }
    Condition condition{.test = Test::comparison, .column = column_of(left), .accepted = accepted};
    const Column& column = columns_[condition.column];
    if (right.form == Form::name) {
      condition.other_column = column_of(right);
    } else {
      condition.values.push_back(literal(right, column));
    }
    const Type& other = columns_[condition.other_column.value_or(condition.column)].type;
    condition.order = order_between(column.type, other);
    if (condition.order == nullptr) {
      refuse(left,
             fmt::format("{} cannot be compared with {}", to_string(column.type), to_string(other)),
             "Compare columns of like types.");
    }
    if (accepted.less != accepted.greater &&
        !(has_known_order(column.type) && has_known_order(other))) {
      refuse(left, fmt::format("Values of {} have no order here", to_string(column.type)),
             "Use =, <> or in.");
    }
    return condition;
  }

  Condition membership(std::size_t column) {
    constexpr auto example = "a in (1, 2), or a not in ('x', 'y')";
    const Type& type = columns_[column].type;
    Condition condition{
        .test = Test::membership, .column = column, .order = order_between(type, type)};
    expect("in", example);
    expect("(", example);
    do {
      if (take("null")) {
        condition.lists_null = true;
      } else {
        condition.values.push_back(literal(operand(), columns_[column]));
      }
    } while (take(","));
    expect(")", example);
    std::ranges::sort(condition.values, [&](std::string_view a, std::string_view b) {
      return std::is_lt(condition.order(a, b));
    });
    return condition;
  }

  std::string_view where_;
  const TableName& table_;
  const std::vector<Column>& columns_;
  std::vector<std::string> names_;
  std::vector<FilterToken> tokens_;
  std::size_t next_ = 0;
};

}  // namespace

ValueOrder order_between(const Type& left, const Type& right) {
  if (left.array || right.array) {
    return left.array == right.array && left.kind == right.kind ? order_bytes : nullptr;
  }
  if (is_number(left.kind) && is_number(right.kind)) {
    return is_float(left.kind) || is_float(right.kind) ? order_floats : order_decimals;
  }
  if (has_date(left.kind) && has_date(right.kind)) return order_moments;
  if (left.kind != right.kind) return nullptr;
  if (left.kind == Kind::time) return order_times;
  return left.padded || right.padded ? order_padded : order_bytes;
}

bool Condition::holds_for(Row row) const { return evaluate(*this, row) == Truth::yes; }

void Condition::mark_columns(std::vector<bool>& used) const {
  for (const Condition& part : parts) part.mark_columns(used);
  if (test == Test::is_null || order != nullptr) used[column] = true;
  if (other_column) used[*other_column] = true;
}

Condition parse_filter(std::string_view where, const TableName& table,
                       const std::vector<Column>& columns) {
  return FilterParser(where, table, columns).parse();
}

}  // namespace rowtide
