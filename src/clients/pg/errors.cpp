#include "clients/pg/errors.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "clients/tls/interruption.h"

namespace rowtide::pg {
namespace {

// A verbose message reads: ... failed: FATAL:  28P01: password authentication failed
std::string_view state_in(std::string_view message) {
  constexpr std::size_t state_size = 5;
  const std::string_view state = between(message, ":  ", ": ");
  return state.size() == state_size ? state : std::string_view();
}

// The message reads: connection to server at "HOST", port 5432 failed: REASON
bool blames_tls(std::string_view message) {
  if (const std::size_t at = message.find(" failed: "); at != std::string_view::npos) {
    message.remove_prefix(at);
  }
  // "error response during SSL" comes from a server that cannot start a process just now.
  if (tls::is_interruption(message) || message.contains("error response during SSL")) return false;
  return message.contains("SSL") || message.contains("certificate") ||
         message.contains("private key");
}

}  // namespace

Problem Advice::about(std::string_view system, std::string_view server,
                      std::string_view cause) const {
  return {.code = std::string(code),
          .summary = fmt::format("{} at {} {}", system, server, summary),
          .cause = on_one_line(cause),
          .fix = std::string(fix),
          .retry = retry};
}

const Advice& find_advice(std::span<const AdviceByPrefix> table, std::string_view text,
                          const Advice* otherwise) {
  for (const auto& [prefix, advice] : table) {
    if (text.starts_with(prefix)) return *advice;
  }
  return *otherwise;
}

Refusal read_refusal(std::string_view message) {
  const std::string_view cause = message.substr(0, message.find("\nLOCATION:"));
  return {.cause = cause,
          .sqlstate = cause.contains("no password supplied") ? "28P01" : state_in(cause),
          .is_about_tls = blames_tls(cause)};
}

std::string on_one_line(std::string_view text) {
  return absl::StrJoin(
      absl::StrSplit(std::string(text), absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " ");
}

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  const std::size_t end = text.find(after);
  return end == std::string_view::npos ? std::string_view() : text.substr(0, end);
}

void throw_malformed(std::string_view what) {
  throw Error({.code = "postgres.protocol",
               .summary = "PostgreSQL sent something that Rowtide cannot read.",
               .cause = std::string(what),
               .fix = "If it repeats, report it with the server's version.",
               .retry = Retry::with_backoff});
}

}  // namespace rowtide::pg
