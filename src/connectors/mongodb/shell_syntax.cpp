#include "connectors/mongodb/shell_syntax.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <bson/bson.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sdk/query.h"

namespace rowtide::mongodb {
namespace {

constexpr int deepest_literal = 40;

// Each with its key in Extended JSON.
constexpr auto shell_constructors = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ObjectId", "$oid"},
    {"ISODate", "$date"},
    {"Date", "$date"},
    {"UUID", "$uuid"},
    {"NumberInt", "$numberInt"},
    {"NumberLong", "$numberLong"},
    {"Long", "$numberLong"},
    {"NumberDecimal", "$numberDecimal"},
    {"Decimal128", "$numberDecimal"},
});

bool is_in_shell_word(unsigned char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || !absl::ascii_isascii(c);
}

// Rewrites each argument as Extended JSON, which libbson then reads.
class ShellReader {
 public:
  explicit ShellReader(std::string_view text) : text_(text), rest_(text) {}

  std::vector<ShellStep> steps() {
    if (word() != "db") refuse("db, as in db.orders.find({}),");
    std::vector<ShellStep> all;
    while (accept('.')) {
      ShellStep& step = all.emplace_back(word());
      if (step.name.empty()) refuse("a name");
      step.is_call = accept('(');
      if (step.is_call) read_items(')', [&] { step.arguments.push_back(argument()); });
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
        "Write one find or aggregate as in the MongoDB shell, with literal values only.");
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

  // The last may have a comma after it.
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
    std::string inside = sees("\"'") ? quoted() : '"' + number() + '"';
    expect(')');
    if (wrapper == "$date") {  // With no time it is midnight, and with no zone it is UTC.
      inside.pop_back();
      if (!inside.contains('T')) inside += "T00:00:00";
      const std::size_t zone = inside.find_first_of("Z+-", inside.find('T'));
      if (zone == std::string::npos) {
        inside += 'Z';
      } else if (const std::size_t colon = inside.find(':', zone); colon != std::string::npos) {
        inside.erase(colon, 1);  // libbson takes only +0100.
      }
      inside += '"';
    }
    return fmt::format(R"({{"{}": {}}})", wrapper, inside);
  }

  const std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::vector<ShellStep> read_shell_steps(std::string_view text) { return ShellReader(text).steps(); }

}  // namespace rowtide::mongodb
