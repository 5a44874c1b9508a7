#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide {

// One word, value or symbol of a `where`.
struct FilterToken {
  enum class Form : std::uint8_t { name, keyword, number, string, symbol, end };

  Form form = Form::end;
  // A string has lost its quotes, and a name keeps them. A keyword is in lower case.
  std::string text;
  std::size_t offset = 0;
};

// The last token is the end. Throws as refuse_filter() does.
std::vector<FilterToken> tokenize_filter(std::string_view where);

// Throws Error "mapping.bad_filter", pointing at `offset`.
[[noreturn]] void refuse_filter(std::string_view where, std::size_t offset, std::string_view what,
                                std::string fix);

}  // namespace rowtide
