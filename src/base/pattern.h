#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide {

// A user's regular expression, in the syntax that Java and PCRE share. It matches whole names only.
// Cheap to copy, and safe to use from several threads.
//
// Everything throws Error "config.bad_pattern": for bad syntax, and where a match takes too long.
class Pattern {
 public:
  enum class Case : std::uint8_t { ignored, exact };

  explicit Pattern(std::string text, Case letter_case = Case::ignored);

  const std::string& text() const { return text_; }
  bool matches(std::string_view name) const;
  // `replacement` with the groups of the match in place of $1 or ${name}. Nothing if `name` does
  // not match.
  std::optional<std::string> replaced(std::string_view name, std::string_view replacement) const;

  bool operator==(const Pattern& other) const { return text_ == other.text_; }

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<const Compiled> compiled_;
};

// Patterns in which letter case is ignored.
class PatternList {
 public:
  PatternList() = default;
  explicit PatternList(std::span<const std::string> texts);

  bool empty() const { return patterns_.empty(); }
  // Whether any of the patterns matches.
  bool matches(std::string_view name) const;

  bool operator==(const PatternList&) const = default;

 private:
  std::vector<Pattern> patterns_;
};

}  // namespace rowtide
