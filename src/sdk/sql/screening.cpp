#include "sdk/sql/screening.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "sdk/query.h"
#include "sdk/sql/text.h"

namespace rowtide::sql {
namespace {

struct QueryToken {
  enum class Kind : std::uint8_t { word, quoted_name, string, escape_string, sign };

  bool is_sign(char sign) const { return kind == Kind::sign && text.front() == sign; }

  Kind kind = Kind::sign;
  std::string text;  // In lower case, and without quotes. Empty for a string.
  std::size_t start = 0;
};

bool is_in_word(unsigned char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || !absl::ascii_isascii(c);
}

class QueryLexer {
 public:
  QueryLexer(std::string_view text, const QueryRules& rules) : text_(text), rules_(rules) {}

  std::vector<QueryToken> read() && {
    while (at_ < text_.size()) {
      if (!skip_blank()) read_token();
    }
    return std::move(tokens_);
  }

 private:
  using enum QueryToken::Kind;

  std::string_view rest() const { return text_.substr(at_); }

  [[noreturn]] void refuse(std::string_view what, std::string fix) const {
    const auto line = 1 + std::ranges::count(text_.substr(0, at_), '\n');
    throw invalid_query(fmt::format("Line {} has {}.", line, what), std::move(fix));
  }

  bool skip_blank() {
    const auto begins = [this](std::string_view mark) { return rest().starts_with(mark); };
    if (begins("/*")) {
      skip_block_comment();
    } else if (std::ranges::any_of(rules_.line_comments, begins)) {
      skip_line_comment();
    } else if (std::string_view(" \t\r\n").contains(text_[at_])) {
      ++at_;
    } else {
      return false;
    }
    return true;
  }

  void skip_line_comment() {
    std::string_view line = rest().substr(0, rest().find('\n'));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.contains('\r')) refuse("a carriage return in a comment", "End lines with LF or CRLF.");
    if (rules_.dashes_need_space && line.starts_with("--") && line.size() > 2 && line[2] != ' ' &&
        line[2] != '\t') {
      refuse("-- with no space after it", "Add one for a comment, or write - - to subtract.");
    }
    at_ += line.size();
  }

  void skip_block_comment() {
    const std::string_view inside = rest().substr(2);
    const std::size_t end = inside.find("*/");
    if (end == std::string_view::npos) refuse("a comment that does not end", "Close it with */.");
    if (inside.find("/*") < end) refuse("a comment within a comment", "Remove one of them.");
    if (inside.starts_with('!') || inside.starts_with("M!") || inside.starts_with('+')) {
      refuse("a comment that a server may run, or read as a hint", "Remove it.");
    }
    at_ += end + 4;
  }

  void read_token() {
    const std::size_t start = at_;
    const char first = text_[at_];
    QueryToken token;
    if (const std::string_view tag = dollar_tag(); !tag.empty()) {
      token = read_dollar_string(tag);
    } else if (first == rules_.name_quote) {
      token = {quoted_name, read_quoted(false)};
    } else if (first == '\'' || first == '"') {
      // A string that follows another continues it, and has the same escapes.
      token = read_string(!tokens_.empty() && tokens_.back().kind == escape_string);
    } else if (is_in_word(static_cast<unsigned char>(first))) {
      token = read_word();
    } else if (first == '\\' || absl::ascii_iscntrl(static_cast<unsigned char>(first))) {
      refuse("a backslash or a control character outside quotes",
             "Remove it. The commands of a terminal client do not work here.");
    } else {
      token = {sign, {text_[at_++]}};
    }
    token.start = start;
    absl::AsciiStrToLower(&token.text);
    tokens_.push_back(std::move(token));
  }

  std::string_view dollar_tag() const {
    if (!rules_.dollar_quotes || text_[at_] != '$') return {};
    const std::string_view tag = rest().substr(0, rest().find('$', 1) + 1);
    const bool is_parameter = tag.size() > 1 && tag[1] >= '0' && tag[1] <= '9';
    return !is_parameter && std::ranges::all_of(tag, is_in_word) ? tag : std::string_view();
  }

  QueryToken read_dollar_string(std::string_view tag) {
    const std::size_t end = rest().find(tag, tag.size());
    if (end == std::string_view::npos) refuse("a quote that is not closed", "Close it.");
    at_ += end + tag.size();
    return {string};
  }

  QueryToken read_word() {
    const std::string name(rest().begin(), std::ranges::find_if_not(rest(), is_in_word));
    at_ += name.size();
    if ((name == "u" || name == "U") && rest().starts_with("&\"")) {
      refuse("a name with Unicode escapes", "Write its characters out.");
    }
    if ((name == "e" || name == "E") && rest().starts_with('\'')) return read_string(true);
    return {word, name};
  }

  QueryToken read_string(bool has_escapes) {
    read_quoted(has_escapes || rules_.backslashes);
    return {has_escapes ? escape_string : string};
  }

  std::string read_quoted(bool has_escapes) {
    const char quote = text_[at_];
    std::string inside;
    for (std::size_t next = at_ + 1; next < text_.size(); inside += text_[next++]) {
      const bool is_doubled = next + 1 < text_.size() && text_[next + 1] == quote;
      if (text_[next] == quote && !is_doubled) {
        at_ = next + 1;
        return inside;
      }
      const bool escapes = text_[next] == quote || (has_escapes && text_[next] == '\\');
      if (escapes && ++next == text_.size()) break;
    }
    refuse("a quote that is not closed", "Close it.");
  }

  const std::string_view text_;
  const QueryRules& rules_;
  std::size_t at_ = 0;
  std::vector<QueryToken> tokens_;
};

std::string in_capitals(std::string_view word) { return absl::AsciiStrToUpper(std::string(word)); }

void check_first_word(const std::vector<QueryToken>& tokens, const QueryRules& rules) {
  const auto first = std::ranges::find_if(tokens, [](auto& token) { return !token.is_sign('('); });
  if (first == tokens.end()) throw invalid_query("It holds no statement.", "Type a query.");
  if (first->kind == QueryToken::Kind::word && std::ranges::count(rules.first_words, first->text)) {
    return;
  }
  throw not_read_only(
      fmt::format("It does not begin with one of {}.", list(rules.first_words, in_capitals)),
      "Check its first word. To change data, use a client of your own.");
}

void check_word(std::string_view word, const QueryRules& rules) {
  // A server may read 1e5INTO as two words.
  const bool follows_digit = word.front() >= '0' && word.front() <= '9';
  for (const std::string_view refused : rules.refused_words) {
    if (word != refused && !(follows_digit && word.ends_with(refused))) continue;
    throw not_read_only(fmt::format("It has the word {}.", in_capitals(refused)),
                        "Remove that clause. If the word is a name, put it in quotes.");
  }
}

}  // namespace

ScreenedQuery screen_query(std::string_view text, const QueryRules& rules) {
  std::vector<QueryToken> tokens = QueryLexer(text, rules).read();
  while (!tokens.empty() && tokens.back().is_sign(';')) {
    text = text.substr(0, tokens.back().start);
    tokens.pop_back();
  }
  if (std::ranges::any_of(tokens, [](const QueryToken& token) { return token.is_sign(';'); })) {
    throw invalid_query("It holds several statements.", "Run one at a time.");
  }
  check_first_word(tokens, rules);

  ScreenedQuery screened{std::string(text)};
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const QueryToken& token = tokens[index];
    const bool is_word = token.kind == QueryToken::Kind::word;
    if (!is_word && token.kind != QueryToken::Kind::quoted_name) continue;
    const bool is_called = index + 1 < tokens.size() && tokens[index + 1].is_sign('(');
    if (is_word && !is_called) check_word(token.text, rules);
    if (is_called || (index > 0 && tokens[index - 1].is_sign('.'))) {
      screened.callees.insert(token.text);
    }
  }
  for (const std::string_view function : rules.refused_functions) {
    if (!screened.callees.contains(std::string(function))) continue;
    throw not_read_only(fmt::format("It calls {}, which reaches beyond the data.", function));
  }
  return screened;
}

}  // namespace rowtide::sql
