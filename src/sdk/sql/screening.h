#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

// Reads just enough of a query to refuse what a server's own read-only mode lets through. Text that
// a server might split into words differently is refused too.

namespace rowtide::sql {

// How one system's SQL splits into words, and which words a query may have.
struct QueryRules {
  using Words = std::vector<std::string_view>;  // In lower case.

  Words line_comments{"--"};
  char name_quote = '"';           // The other of " and ` encloses a string, or means nothing.
  bool backslashes = false;        // They escape in every string, and not only in E'...'.
  bool dollar_quotes = false;      // $tag$...$tag$
  bool dashes_need_space = false;  // Without one, -- is two minus signs to some servers.

  Words first_words;
  Words refused_words;  // Refused outside quotes, except as a function's name.
  Words refused_functions;
};

struct ScreenedQuery {
  std::string statement;  // Without its semicolon.
  // In lower case, the names that may be functions': those before a bracket, and those after a dot.
  std::set<std::string> callees;
};

// Throws Error "query.invalid" or "query.not_read_only" unless `text` is one statement that keeps
// the rules.
ScreenedQuery screen_query(std::string_view text, const QueryRules& rules);

}  // namespace rowtide::sql
