#include "sdk/database_identity.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <span>

// An id is words with spaces between them: the database, and then clues (SUBJECT=VALUE) and names.
// Ids are stored, so their form and the hash must stay.

namespace rowtide {
namespace {

std::string as_word(std::string_view text) {
  return fmt::format("{:016x}", XXH64(text.data(), text.size(), 0));
}

std::vector<std::string> words_of(const std::string& id) { return absl::StrSplit(id, ' '); }

// Empty for a name.
std::string_view subject_of(std::string_view word) { return word.substr(0, word.find('=') + 1); }

constexpr std::size_t brief_word_size = 6;

std::string brief_word(std::string_view word) { return as_word(word).substr(0, brief_word_size); }

std::vector<std::string> clues_in(std::vector<std::string> words) {
  std::erase_if(words, [](const std::string& word) { return subject_of(word).empty(); });
  return words;
}

}  // namespace

DatabaseIdentity DatabaseIdentity::named(std::string_view system, std::string_view database) {
  return {.id = fmt::format("{}:{}", system, as_word(database))};
}

void DatabaseIdentity::add_clue(std::string_view subject, std::string_view value) {
  id += fmt::format(" {}={}", as_word(subject), as_word(value));
}

void DatabaseIdentity::add_primary_name(std::string_view name) { id += ' ' + as_word(name); }

void DatabaseIdentity::add_predecessor(std::string_view name) {
  predecessors.push_back(as_word(name));
}

bool DatabaseIdentity::continues(const std::string& earlier) const {
  if (earlier.empty() || id.empty() || std::ranges::count(predecessors, earlier) > 0) return true;
  const std::vector<std::string> before = words_of(earlier);
  const std::vector<std::string> now = words_of(id);
  if (before.front() != now.front()) return false;

  bool differs = false;
  for (const std::string& word : std::span(before).subspan(1)) {
    if (std::ranges::count(predecessors, word) > 0) return true;
    const std::string_view subject = subject_of(word);
    if (subject.empty()) continue;
    if (std::ranges::count(now, word) > 0) return true;
    differs |= std::ranges::count(now, subject, subject_of) > 0;
  }
  return !differs;
}

std::string DatabaseIdentity::brief() const {
  const std::vector<std::string> words = words_of(id);
  const std::vector<std::string> clues = clues_in(words);
  if (clues.empty()) return brief_word(words.front());
  return brief_word(words.front()) + brief_word(clues.front()) + brief_word(clues.back());
}

bool DatabaseIdentity::matches_brief(std::string_view earlier) const {
  const std::vector<std::string> words = words_of(id);
  if (!earlier.starts_with(brief_word(words.front()))) return false;
  earlier.remove_prefix(brief_word_size);
  return earlier.empty() || std::ranges::any_of(clues_in(words), [&](const std::string& clue) {
           return earlier.starts_with(brief_word(clue)) || earlier.ends_with(brief_word(clue));
         });
}

}  // namespace rowtide
