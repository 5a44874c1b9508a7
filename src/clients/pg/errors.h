#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/problem.h"

namespace rowtide::pg {

// The fields of a server's error. `detail` and `context` can quote whole rows.
struct Diagnostics {
  std::string sqlstate;
  std::string message;
  std::string detail;
  std::string context;
  std::string column;
  std::string routine;  // The server's function, the same in every language.
};

// What to say about one kind of failure.
struct Advice {
  std::string_view code;
  std::string_view summary;  // Follows the server's name.
  std::string_view fix;
  Retry retry = Retry::after_fix;

  Problem about(std::string_view system, std::string_view server, std::string_view cause) const;
};

// Advice for whatever starts with a text, such as a class of SQLSTATEs.
using AdviceByPrefix = std::pair<std::string_view, const Advice*>;
// The advice of the first entry whose prefix `text` has.
const Advice& find_advice(std::span<const AdviceByPrefix> table, std::string_view text,
                          const Advice* otherwise);

// Why a connection could not be made. Borrows from libpq's verbose message.
struct Refusal {
  std::string_view cause;
  std::string_view sqlstate;  // Empty if the server gave no answer.
  bool is_about_tls = false;
};

Refusal read_refusal(std::string_view message);

std::string on_one_line(std::string_view text);

// What follows the first `before` in `text`, up to `after`. Empty if either is missing.
std::string_view between(std::string_view text, std::string_view before, std::string_view after);

// Throws Error "postgres.protocol".
[[noreturn]] void throw_malformed(std::string_view what);

}  // namespace rowtide::pg
