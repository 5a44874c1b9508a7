#include "clients/mysql/errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "clients/tls/interruption.h"

namespace rowtide::mysql {
namespace {

struct Family {
  std::array<unsigned, 20> numbers;
  std::string_view code;
  std::string_view summary;
  std::string_view fix;
  Retry retry = Retry::after_fix;

  bool has(unsigned number) const { return number != 0 && std::ranges::count(numbers, number) > 0; }
};

constexpr Family lost{{1047, 1053, 1152, 1153, 1158, 1159, 1160, 1161, 1180, 1317, 1927, 1997, 2006,
                       2013, 2014, 2026, 2027, 2055, 4031},
                      "connection_lost",
                      "The connection to the server was lost, or its statement was ended.",
                      "Rowtide connects again. If it keeps happening, look in the server's log.",
                      Retry::with_backoff};

constexpr auto families = std::to_array<Family>({
    lost,
    {{1040, 1203, 1205, 1213, 1226, 1412, 1615, 1637, 1735, 1777, 1969, 3024, 3101},
     "busy",
     "The server is too busy, or another session holds a lock that Rowtide needs.",
     "Rowtide tries again. If it keeps happening, look for a long transaction on the table.",
     Retry::with_backoff},
    {{1021, 1037, 1038, 1041, 1114, 1135, 1206, 1461},
     "out_of_resources",
     "The server has run out of a resource.",
     "Free it or raise its limit on the server. Rowtide tries again.",
     Retry::with_backoff},
    {{1290, 1792, 1836},
     "read_only",
     "The server does not take writes.",
     "Point the URL at a primary server."},
    {{1044, 1095, 1142, 1143, 1227},
     "permission_denied",
     "The user lacks a grant.",
     "Run `rowtide plan`, which lists the grants."},
    {{1049, 1054, 1146},
     "missing_object",
     "A database, table or column is missing on the server.",
     "Make it again, or run `rowtide check` to see what the pipeline needs."},
    {{1148, 3948, 4166},
     "load_disabled",
     "The server does not take LOAD DATA LOCAL.",
     "Run SET GLOBAL local_infile = 1;"},
    {{1193, 1229, 1231, 1232, 1238},
     "bad_setting",
     "The server refuses a session variable.",
     "Correct `session_variables`."},
});

constexpr auto connect_families = std::to_array<Family>({
    {{1045, 1130, 1251, 1698, 1820, 1862, 2059, 2061, 3118, 4151},
     "login_failed",
     "refused the login",
     "Check the user and the password, and that the account may connect from this host, with "
     "these TLS settings."},
    {{1040, 1135, 1203, 1226},
     "busy",
     "takes no more connections",
     "Raise its limit, or lower `max_connections`. Rowtide tries again.",
     Retry::with_backoff},
    {{1049}, "no_database", "has no such database", "Correct the URL, or run CREATE DATABASE."},
    {{error_number::database_denied},
     "no_database",
     "has no such database, or the user has no grant on it",
     "Correct the URL, or run CREATE DATABASE and GRANT SELECT, INSERT, UPDATE, DELETE on it."},
    {{2026, 3159},
     "tls",
     "and Rowtide could not agree on TLS",
     "Check `tls`, `tls_ca_file` and the client's certificate."},
});

// These replace the server's messages, which quote the value.
constexpr auto value_faults = std::to_array<std::pair<unsigned, std::string_view>>({
    {1048, "is NULL, which the column does not allow"},
    {1263, "is NULL, which the column does not allow"},
    {1264, "is out of the column's range"},
    {1265, "would be cut or changed"},
    {1267, "has a character that the column's character set lacks"},
    {1270, "has a character that the column's character set lacks"},
    {1271, "has a character that the column's character set lacks"},
    {1292, "is not valid for the column's type"},
    {1300, "has a character that the column's character set lacks"},
    {1301, "is larger than the server's max_allowed_packet"},
    {1366, "is not valid for the column's type or character set"},
    {1406, "is too long for the column"},
    {1526, "belongs to no partition of the table"},
    {1644, "is refused by a trigger"},
    {1844, "is not valid JSON"},
    {3140, "is not valid JSON"},
    {3819, "fails a CHECK constraint"},
    {3988, "has a character that the column's character set lacks"},
    {4025, "fails a CHECK constraint"},
});

const Family* family_of(std::span<const Family> among, unsigned number) {
  const auto found =
      std::ranges::find_if(among, [&](const Family& one) { return one.has(number); });
  return found == among.end() ? nullptr : &*found;
}

std::string words_of(const Diagnostic& diagnostic) {
  return fmt::format("Error {}: {}", diagnostic.number, diagnostic.message);
}

Problem problem_from(const Family& family, const Diagnostic& diagnostic) {
  return {.code = fmt::format("mysql.{}", family.code),
          .summary = std::string(family.summary),
          .cause = words_of(diagnostic),
          .fix = std::string(family.fix),
          .retry = family.retry};
}

// A message names the column after the value, so the last mention is the one to trust.
std::string blamed_column(std::string_view message, std::span<const std::string> columns) {
  std::string blamed;
  std::size_t latest = 0;
  for (const std::string& name : columns) {
    for (const std::string_view form : {"olumn '{}'", ".`{}` at row", ".{}` failed", ".{}'."}) {
      const std::size_t at = message.rfind(fmt::format(fmt::runtime(form), name));
      if (at == std::string_view::npos || at <= latest) continue;
      latest = at;
      blamed = name;
    }
  }
  return blamed;
}

Problem duplicate_value(const Diagnostic& diagnostic) {
  const std::size_t index = diagnostic.message.rfind(" for key '");
  return {.code = "mysql.duplicate_value",
          .summary = "Another row of the target has the same value in a unique index.",
          .cause = fmt::format("Error {}: Duplicate entry{}", diagnostic.number,
                               index == std::string::npos ? "" : diagnostic.message.substr(index)),
          .fix = "Change one of the rows, or drop the index.",
          .retry = Retry::without_row,
          .conflict = true};
}

}  // namespace

ServerError::ServerError(Diagnostic diagnostic, Problem problem)
    : Error(std::move(problem)), diagnostic_(std::move(diagnostic)) {}

ServerError::ServerError(const Diagnostic& diagnostic)
    : ServerError(diagnostic, statement_problem(diagnostic)) {}

Problem statement_problem(const Diagnostic& diagnostic) {
  constexpr Family other{{},
                         "error",
                         "The server refused a statement.",
                         "Remove the cause that it names. Rowtide tries again by itself."};
  const Family* family = family_of(families, diagnostic.number);
  return problem_from(family != nullptr ? *family : other, diagnostic);
}

Problem connect_problem(const Diagnostic& diagnostic, std::string_view where) {
  constexpr Family unreachable{{},
                               "unreachable",
                               "cannot be reached",
                               "Check the host and the port, and that the server is running.",
                               Retry::with_backoff};
  const Family* family = family_of(connect_families, diagnostic.number);
  const bool is_known = family != nullptr && !tls::is_interruption(diagnostic.message);
  Problem problem = problem_from(is_known ? *family : unreachable, diagnostic);
  problem.summary = fmt::format("The server at {} {}.", where, problem.summary);
  return problem;
}

Problem write_problem(const Diagnostic& diagnostic, std::span<const std::string> columns) {
  const auto& [number, state, message] = diagnostic;
  if (number == 1062 || number == 1586) return duplicate_value(diagnostic);
  // These quote only names: a column with no default, a missing feature, and a bad shard key.
  constexpr Family about_the_table{{1364, 1706, 1744}};
  if (family_of(families, number) != nullptr || about_the_table.has(number)) {
    return statement_problem(diagnostic);
  }

  const auto* fault = std::ranges::find(value_faults, number, [](auto& one) { return one.first; });
  const bool is_known = fault != value_faults.end();
  if (is_known || state.empty() || state.starts_with("22") || state.starts_with("23")) {
    Problem problem = refused_value(blamed_column(message, columns),
                                    is_known ? fault->second : "would not be stored as it is");
    const bool names_constraint = number == 3819 || number == 4025;
    problem.cause =
        names_constraint ? words_of(diagnostic) : fmt::format("The server gave error {}.", number);
    return problem;
  }
  return statement_problem({number, state, message.substr(0, message.find_first_of("'\""))});
}

bool is_harmless(const Diagnostic& warning) {
  // Deprecated syntax, a statement that is unsafe to log, and a plan that took too much memory.
  constexpr Family harmless{{1287, 1592, 1681, 3170}};
  return harmless.has(warning.number);
}

bool ends_session(const Diagnostic& diagnostic) { return lost.has(diagnostic.number); }

Problem refused_value(std::string column, std::string_view reason) {
  return {.code = "mysql.value_refused",
          .summary = fmt::format("The value {}.", reason),
          .cause = "The target cannot hold it exactly.",
          .fix =
              "Change the value on the source, or the column on the target. A longtext column "
              "holds any value.",
          .retry = Retry::without_row,
          .column = std::move(column)};
}

Problem wrong_server(std::string summary, std::string cause, std::string fix) {
  return {"mysql.wrong_server", std::move(summary), std::move(cause), std::move(fix)};
}

}  // namespace rowtide::mysql
