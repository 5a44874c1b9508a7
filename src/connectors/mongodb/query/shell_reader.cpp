#include "connectors/mongodb/query/shell_reader.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <bson/bson.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "sdk/query.h"

namespace rowtide::mongodb {
namespace {

constexpr int deepest_literal = 40;

// The shell's constructors, each with its key in Extended JSON.
constexpr auto shell_constructors = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ObjectId", "$oid"},
    {"ISODate", "$date"},
    {"Date", "$date"},
    {"UUID", "$uuid"},
    {"NumberInt", "$numberInt"},
    {"Int32", "$numberInt"},
    {"Double", "$numberDouble"},
    {"Timestamp", "$timestamp"},
    {"NumberLong", "$numberLong"},
    {"Long", "$numberLong"},
    {"NumberDecimal", "$numberDecimal"},
    {"Decimal128", "$numberDecimal"},
});

bool is_in_shell_word(unsigned char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || !absl::ascii_isascii(c);
}

// With no time it is midnight, and with no zone it is UTC.
std::optional<absl::Time> shell_time(const std::string& text) {
  for (const char* form :
       {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M%Ez", "%Y-%m-%dT%H:%M",
        "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (absl::Time time; absl::ParseTime(form, text, &time, nullptr)) return time;
  }
  return std::nullopt;
}

// Each argument is rewritten as Extended JSON, which libbson then parses.
class ShellReader {
 public:
  explicit ShellReader(std::string_view text) : text_(text), rest_(text) {}

  std::vector<ShellStep> steps() {
    std::vector<ShellStep> all;
    if (accept_word("use")) {
      skip_blanks();
      all.push_back({"getSiblingDB", true, {take(rest_.find_first_of("; \t\r\n"))}});
      accept(';');
    }
    if (accept_word("show")) {
      all.push_back({shown(), true});
    } else {
      if (!accept_word("db")) refuse("db, as in db.orders.find({}),");
      while (sees(".[")) all.push_back(step());
    }
    accept(';');
    skip_blanks();
    if (!rest_.empty()) refuse("the end of the query");
    return all;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    const auto line = 1 + std::count(text_.data(), rest_.data(), '\n');
    throw invalid_query(
        fmt::format(
            "Line {} needs {} {}.", line, wanted,
            rest_.empty() ? "at its end" : fmt::format("where it has `{}`", rest_.substr(0, 20))),
        "Write one query as in the MongoDB shell, with literal values only.");
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    for (;;) {
      take(rest_.find_first_not_of(" \t\r\n"));
      if (rest_.starts_with("//")) {
        take(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        take(rest_.find("*/", 2));
        if (take(2).empty()) refuse("*/");
      } else {
        return;
      }
    }
  }

  bool sees(std::string_view signs) {
    skip_blanks();
    return !rest_.empty() && signs.contains(rest_.front());
  }

  bool accept(char sign) { return sees({&sign, 1}) && !take(1).empty(); }

  void expect(char sign) {
    if (!accept(sign)) refuse(fmt::format("`{}`", sign));
  }

  std::string word() {
    skip_blanks();
    const auto* const end = std::ranges::find_if_not(rest_, is_in_shell_word);
    return std::string(take(static_cast<std::size_t>(end - rest_.begin())));
  }

  bool accept_word(std::string_view wanted) {
    const std::string_view before = rest_;
    if (word() == wanted) return true;
    rest_ = before;
    skip_blanks();
    return false;
  }

  std::string shown() {
    if (accept_word("collections") || accept_word("tables")) return "getCollectionNames";
    if (accept_word("dbs") || accept_word("databases")) return "getDBNames";
    refuse("collections or dbs");
  }

  ShellStep step() {
    ShellStep step;
    if (accept('[')) {
      if (!sees("\"'")) refuse("a name in quotes");
      step.name = argument().view().text();
      expect(']');
    } else {
      expect('.');
      step.name = word();
    }
    if (step.name.empty()) refuse("a name");
    step.is_call = accept('(');
    if (!step.is_call) return step;
    if (step.name == "forEach" && (accept_word("printjson") || accept_word("print"))) {
      expect(')');
      return {"toArray", true};
    }
    read_items(')', [&] { step.arguments.push_back(argument()); });
    return step;
  }

  // Reads a list up to `closing`. A trailing comma is allowed.
  void read_items(char closing, const auto& read_one) {
    while (!accept(closing)) {
      read_one();
      if (!accept(',')) return expect(closing);
    }
  }

  Bson argument() {
    const std::string json = fmt::format(R"({{"v": {}}})", value(0));
    bson_error_t error;
    bson_t* const parsed = bson_new_from_json(reinterpret_cast<const std::uint8_t*>(json.data()),
                                              static_cast<ssize_t>(json.size()), &error);
    if (parsed == nullptr) throw invalid_query(error.message, "Correct that value.");
    const absl::Cleanup free_parsed = [parsed] { bson_destroy(parsed); };
    const auto* const bytes = reinterpret_cast<const char*>(bson_get_data(parsed));
    return BsonView{BsonType::document, {bytes, parsed->len}}["v"];
  }

  std::string value(int depth) {
    if (depth > deepest_literal) refuse(fmt::format("at most {} levels", deepest_literal));
    if (sees("{[")) return container(depth);
    if (sees("\"'")) return quoted();
    if (sees("/")) return regular_expression();
    if (sees("-0123456789")) return number();
    const std::string_view before = rest_;
    std::string name = word();
    if (name == "true" || name == "false" || name == "null") return name;
    if (name == "new") name = word();
    const auto* known =
        std::ranges::find(shell_constructors, name, [](auto& c) { return c.first; });
    if (known != shell_constructors.end()) return constructed(known->second);
    rest_ = before;
    refuse("a value");
  }

  std::string container(int depth) {
    const bool is_object = take(1) == "{";
    std::string items;
    read_items(is_object ? '}' : ']', [&] {
      if (!items.empty()) items += ',';
      if (is_object) items += key() + ':';
      items += value(depth + 1);
    });
    return is_object ? '{' + items + '}' : '[' + items + ']';
  }

  std::string key() {
    std::string name = sees("\"'") ? quoted() : '"' + word() + '"';
    expect(':');
    return name;
  }

  std::string number() { return std::string(take(rest_.find_first_not_of("0123456789+-.eE"))); }

  std::string quoted() {
    const std::string_view quote = take(1);
    std::string json = "\"";
    for (std::string_view next = take(1); next != quote; next = take(1)) {
      if (next.empty() || next == "\n") refuse("a closing quote");
      if (next == "\\") {
        next = take(1);
        if (next != "'") json += '\\';
      } else if (next == "\"") {
        json += '\\';
      }
      json += next;
    }
    return json + '"';
  }

  std::string regular_expression() {
    take(1);
    std::string pattern;
    bool is_escaped = false;
    bool is_in_class = false;
    for (std::string_view next = take(1); next != "/" || is_escaped || is_in_class;
         next = take(1)) {
      if (next.empty() || next == "\n") refuse("a closing /");
      if (!is_escaped && (next == "[" || next == "]")) is_in_class = next == "[";
      is_escaped = !is_escaped && next == "\\";
      if (next == "\\" || next == "\"") pattern += '\\';
      pattern += next;
    }
    return fmt::format(R"({{"$regularExpression": {{"pattern": "{}", "options": "{}"}}}})", pattern,
                       take(rest_.find_first_not_of("imsux")));
  }

  std::string constructed(std::string_view wrapper) {
    expect('(');
    std::string inside;
    if (wrapper == "$date") {
      inside = fmt::format(R"({{"$numberLong": "{}"}})", milliseconds());
    } else if (wrapper == "$timestamp") {
      inside = sees("{") ? container(deepest_literal - 1) : time_and_increment();
    } else {
      inside = sees("\"'") ? quoted() : '"' + number() + '"';
    }
    expect(')');
    return fmt::format(R"({{"{}": {}}})", wrapper, inside);
  }

  std::string milliseconds() {
    if (sees(")")) return std::to_string(absl::ToUnixMillis(absl::Now()));
    if (!sees("\"'")) return number();
    const std::string_view before = rest_;
    const std::string text = quoted();
    const std::optional<absl::Time> time = shell_time(text.substr(1, text.size() - 2));
    if (time) return std::to_string(absl::ToUnixMillis(*time));
    rest_ = before;
    refuse("a date such as 2026-01-31 or 2026-01-31T09:00:00Z");
  }

  std::string time_and_increment() {
    skip_blanks();
    const std::string seconds = number();
    expect(',');
    skip_blanks();
    return fmt::format(R"({{"t": {}, "i": {}}})", seconds, number());
  }

  const std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::vector<ShellStep> read_shell_steps(std::string_view text) { return ShellReader(text).steps(); }

}  // namespace rowtide::mongodb
