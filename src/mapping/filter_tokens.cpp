#include "mapping/filter_tokens.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/problem.h"
#include "mapping/characters.h"
#include "mapping/decimal.h"

namespace rowtide {
namespace {

using Form = FilterToken::Form;

constexpr std::size_t longest_filter = std::size_t{256} * 1024;
constexpr std::string_view blanks = " \t\r\n";
constexpr auto keywords =
    std::to_array<std::string_view>({"and", "or", "not", "in", "is", "null", "true", "false"});
// The longer ones come first.
constexpr auto symbols =
    std::to_array<std::string_view>({"<>", "!=", "<=", ">=", "=", "<", ">", "(", ")", ","});

bool is_name_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isalnum(byte) || c == '_' || c == '$' || byte >= 0x80;
}

// Accepts more characters than a number has, so that an unquoted date is one token and gets one
// clear message.
bool is_number_byte(char c) { return is_name_byte(c) || std::string_view(".+-:").contains(c); }

std::string_view take_while(std::string_view where, std::size_t& at, bool (*belongs)(char)) {
  const std::size_t start = at;
  while (at < where.size() && belongs(where[at])) ++at;
  return where.substr(start, at - start);
}

// A doubled quote stands for itself.
std::string take_quoted(std::string_view where, std::size_t& at) {
  const std::size_t start = at;
  const char quote = where[at];
  std::string text;
  do {
    const std::size_t end = where.find(quote, at + 1);
    if (end == std::string_view::npos) {
      refuse_filter(where, start, "This quote is not closed",
                    "Close it. Double a quote that is part of the text: 'O''Brien'.");
    }
    if (at != start) text += quote;
    text += where.substr(at + 1, end - at - 1);
    at = end + 1;
  } while (at < where.size() && where[at] == quote);
  return text;
}

FilterToken take_token(std::string_view where, std::size_t& at) {
  const std::size_t start = at;
  const char first = where[at];
  if (first == '\'') return {Form::string, take_quoted(where, at), start};
  if (first == '"') {
    take_quoted(where, at);
    return {Form::name, std::string(where.substr(start, at - start)), start};
  }
  if (std::string_view("0123456789.+-").contains(first)) {
    std::string number;
    if (!write_decimal(number, take_while(where, at, is_number_byte))) {
      refuse_filter(where, start, "This is not a number",
                    "Put dates, times and text in single quotes. There is no arithmetic.");
    }
    return {Form::number, std::move(number), start};
  }
  if (is_name_byte(first)) {
    std::string word(take_while(where, at, is_name_byte));
    std::string lowered = absl::AsciiStrToLower(word);
    if (std::ranges::find(keywords, lowered) == keywords.end()) return {Form::name, word, start};
    return {Form::keyword, std::move(lowered), start};
  }
  for (const std::string_view symbol : symbols) {
    if (!where.substr(at).starts_with(symbol)) continue;
    at += symbol.size();
    return {Form::symbol, std::string(symbol), start};
  }
  refuse_filter(where, start, "This character has no meaning here",
                "Use = <> < <= > >=, in, is null, and, or, not and parentheses.");
}

}  // namespace

std::vector<FilterToken> tokenize_filter(std::string_view where) {
  if (where.size() > longest_filter) {
    refuse_filter(where, 0, "It is longer than 256 kB", "Shorten it, as with ranges for lists.");
  }
  std::vector<FilterToken> tokens;
  for (std::size_t at = 0; (at = where.find_first_not_of(blanks, at)) != std::string_view::npos;) {
    tokens.push_back(take_token(where, at));
  }
  tokens.push_back({.offset = where.size()});
  return tokens;
}

void refuse_filter(std::string_view where, std::size_t offset, std::string_view what,
                   std::string fix) {
  const auto character = std::ranges::count_if(where.substr(0, offset), starts_character) + 1;
  const std::string_view rest = where.substr(offset);
  const std::string_view excerpt = first_characters(rest.substr(0, rest.find('\n')), 30);
  throw Error({.code = "mapping.bad_filter",
               .summary = fmt::format("`where` is not valid at character {}.", character),
               .cause = rest.empty() ? fmt::format("{} at the end.", what)
                                     : fmt::format("{}: `{}`.", what, excerpt),
               .fix = std::move(fix)});
}

}  // namespace rowtide
