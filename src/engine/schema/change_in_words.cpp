#include "engine/schema/change_in_words.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <vector>

#include "engine/schema/source_change.h"

namespace rowtide {
namespace {

void add_differences(const Column& before, const Column& now, std::vector<std::string>& sentences) {
  if (before.name != now.name)
    sentences.push_back(fmt::format("Column {} was renamed to {}.", before.name, now.name));
  if (to_string(before.type) != to_string(now.type)) {
    sentences.push_back(fmt::format("Column {} went from {} to {}.", now.name,
                                    to_string(before.type), to_string(now.type)));
  } else if (before.type_tag != now.type_tag || before.type.user_types != now.type.user_types) {
    sentences.push_back(fmt::format("The type of column {} was altered.", now.name));
  }
  if (before.nullable != now.nullable) {
    sentences.push_back(
        fmt::format("Column {} {} allows NULL.", now.name, now.nullable ? "now" : "no longer"));
  }
}

}  // namespace

std::string change_in_words(const TableSchema& before, const TableSchema& now) {
  const SourceChange change(before, now);
  std::vector<std::string> sentences;
  if (before.revision.identity != now.revision.identity)
    sentences.emplace_back("Another table has taken its name.");
  for (const Column& column : before.columns) {
    if (const Column* later = change.later(column)) {
      add_differences(column, *later, sentences);
    } else {
      sentences.push_back(fmt::format("Column {} was dropped.", column.name));
    }
  }
  for (const Column& column : now.columns) {
    if (change.earlier(column) != nullptr) continue;
    sentences.push_back(
        fmt::format("Column {} was added, as {}.", column.name, to_string(column.type)));
  }
  if (change.changes_key()) {
    sentences.push_back(now.key.empty()
                            ? "It has no key any more."
                            : fmt::format("Its key is now {}.", absl::StrJoin(now.key, ", ")));
  }
  return absl::StrJoin(sentences, " ");
}

}  // namespace rowtide
