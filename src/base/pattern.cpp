#include "base/pattern.h"

#include <fmt/core.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/handle.h"
#include "base/problem.h"

namespace rowtide {
namespace {

constexpr std::uint32_t most_match_steps = 1'000'000;
constexpr std::size_t longest_replaced = 4096;

PCRE2_SPTR code_units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

[[noreturn]] void refuse_pattern(const std::string& text, int code) {
  std::array<char, 256> message{};
  pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  throw Error({.code = "config.bad_pattern",
               .summary = fmt::format("The regular expression `{:.200}` cannot be used.", text),
               .cause = message.data(),
               .fix = "Write it as in Java, with .* for any text and \\. for a dot."});
}

}  // namespace

struct Pattern::Compiled {
  Handle<pcre2_code, pcre2_code_free> code;
  Handle<pcre2_match_context, pcre2_match_context_free> limits{pcre2_match_context_create(nullptr)};
};

Pattern::Pattern(std::string text, Case letter_case) : text_(std::move(text)) {
  const std::uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_MATCH_INVALID_UTF |
                                (letter_case == Case::ignored ? PCRE2_CASELESS : 0);
  auto compiled = std::make_shared<Compiled>();
  int error = 0;
  std::size_t offset = 0;
  compiled->code.reset(
      pcre2_compile(code_units(text_), text_.size(), options, &error, &offset, nullptr));
  if (!compiled->code) refuse_pattern(text_, error);
  pcre2_set_match_limit(compiled->limits.get(), most_match_steps);
  compiled_ = std::move(compiled);
}

bool Pattern::matches(std::string_view name) const {
  const Handle<pcre2_match_data, pcre2_match_data_free> groups(pcre2_match_data_create(1, nullptr));
  const int result = pcre2_match(compiled_->code.get(), code_units(name), name.size(), 0, 0,
                                 groups.get(), compiled_->limits.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) refuse_pattern(text_, result);
  return result >= 0;
}

std::optional<std::string> Pattern::replaced(std::string_view name,
                                             std::string_view replacement) const {
  std::string result(longest_replaced, '\0');
  std::size_t size = result.size();
  const int count =
      pcre2_substitute(compiled_->code.get(), code_units(name), name.size(), 0,
                       PCRE2_SUBSTITUTE_EXTENDED | PCRE2_SUBSTITUTE_UNSET_EMPTY, nullptr,
                       compiled_->limits.get(), code_units(replacement), replacement.size(),
                       reinterpret_cast<PCRE2_UCHAR*>(result.data()), &size);
  if (count < 0) refuse_pattern(text_, count);
  if (count == 0) return std::nullopt;
  return result.substr(0, size);
}

PatternList::PatternList(std::span<const std::string> texts)
    : patterns_(texts.begin(), texts.end()) {}

bool PatternList::matches(std::string_view name) const {
  return std::ranges::any_of(patterns_, [&](const Pattern& each) { return each.matches(name); });
}

}  // namespace rowtide
