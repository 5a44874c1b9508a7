#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide::sql {

// What `render` makes of each item, with `separator` between them.
template <typename Range, typename Render = std::identity>
std::string list(const Range& items, Render render = {}, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(std::invoke(render, item));
    before = separator;
  }
  return text;
}

// 0, 1, ... count - 1
inline std::vector<std::size_t> first_indexes(std::size_t count) {
  std::vector<std::size_t> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

// `text` between two `quote`s, with each one inside it doubled.
inline std::string enclose(std::string_view text, char quote) {
  std::string enclosed(1, quote);
  for (const char c : text) enclosed.append(c == quote ? 2 : 1, c);
  return enclosed + quote;
}

// Each statement with its semicolon, for people to run.
inline std::vector<std::string> terminated(std::span<const std::string> statements) {
  std::vector<std::string> ended(statements.begin(), statements.end());
  for (std::string& statement : ended) statement += ';';
  return ended;
}

// The terminated statements on one line.
inline std::string script(std::span<const std::string> statements) {
  return list(terminated(statements), {}, " ");
}

}  // namespace rowtide::sql
