#include "connectors/mongodb/errors.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

namespace rowtide::mongodb {
namespace {

constexpr std::int64_t time_limit_passed = 50;
constexpr std::int64_t write_concern_timed_out = 64;

// Failures that pass by themselves: elections, shutdowns, interruptions, conflicts, lost cursors
// and transactions, and failures between the servers.
constexpr auto transient_codes = std::to_array<std::int64_t>(
    {6,   7,   24,   43,    63,    70,    89,    91,    112,   133,  134,
     136, 150, 175,  189,   202,   234,   237,   246,   251,   262,  267,
     290, 462, 9001, 10107, 11600, 11601, 11602, 13388, 13435, 13436});

// Says what is wrong with a document, or is empty if the code does not blame one. The server's own
// messages for these codes quote the document's values, so they must not be shown.
std::string_view document_fault(std::int64_t code) {
  const auto is = [code](std::initializer_list<std::int64_t> codes) {
    return std::ranges::count(codes, code) > 0;
  };
  if (code == 2) return "The server does not allow one of the values";
  if (code == 15) return "The document is nested too deeply";
  if (code == 121) return "The document fails the collection's validator";
  if (code == duplicate_key) return "Another document has the same value in a unique index";
  if (is({52, 55, 56, 57})) return "The server does not allow one of the field names";
  if (is({object_too_large, 17419, 17420})) return "The document is too large";
  if (is({171, 13026, 13027, 13068, 16746, 16755, 16756, 16766, 16804, 17261, 17262, 17280})) {
    return "An index of the collection cannot hold the value";
  }
  return {};
}

bool is_transient(std::int64_t code) {
  return std::ranges::find(transient_codes, code) != transient_codes.end();
}

std::string server_words(std::int64_t code, std::string_view message) {
  return fmt::format("{} (code {})", message, code);
}

Problem refusal_problem(std::int64_t code, std::string_view message) {
  if (code == unauthorized) {
    return {.code = "mongodb.permission_denied",
            .summary = "MongoDB does not allow this user to do that.",
            // The rest of the message repeats the command, with its documents.
            .cause = server_words(code, message.substr(0, message.find(" {"))),
            .fix =
                "Put a user and password in the URL, and give that user the role that "
                "`rowtide plan` prints. On a source, that is the role `read`."};
  }
  if (code == time_limit_passed) {
    return {.code = "mongodb.timeout",
            .summary = "MongoDB did not finish a command in time.",
            .cause = server_words(code, message),
            .fix = "Look for locks or overload on the server, or raise the setting `timeout`.",
            .retry = Retry::with_backoff};
  }
  if (is_transient(code)) {
    return {.code = "mongodb.unavailable",
            .summary = "MongoDB cannot take the command just now.",
            .cause = server_words(code, message),
            .fix = "If it lasts, check that the deployment is up and has a primary.",
            .retry = Retry::with_backoff};
  }
  return {.code = "mongodb.command_failed",
          .summary = "MongoDB refused a command.",
          .cause = server_words(code, message),
          .fix = "Remove the cause on the server; its log may say more."};
}

// From "E11000 duplicate key error collection: shop.users index: email_1 dup key: { ... }".
std::string_view index_named_in(std::string_view message) {
  constexpr std::string_view before = " index: ";
  const std::size_t start = message.find(before);
  if (start == std::string_view::npos) return "";
  message.remove_prefix(start + before.size());
  return message.substr(0, message.find(' '));
}

}  // namespace

Refusal::Refusal(std::int64_t code, std::string_view message)
    : Error(refusal_problem(code, message)), code_(code) {}

Problem connection_problem(std::string_view message) {
  const char* const driver_aside = " (`serverSelectionTryOnce` set)";
  const std::string cause = absl::StrReplaceAll(std::string(message), {{driver_aside, ""}});
  if (cause.contains("certificate") && cause.contains("TLS handshake failed")) {
    return {.code = "mongodb.tls_failed",
            .summary = "MongoDB cannot be reached over TLS.",
            .cause = cause,
            .fix =
                "Check `tls_ca_file`, `tls_certificate_key_file`, and that each member's "
                "certificate has its name."};
  }
  return {.code = "mongodb.connect_failed",
          .summary = "Cannot reach MongoDB.",
          .cause = cause,
          .fix =
              "Check that the server is up, and the host, port, `replica_set` and `tls` settings. "
              "If a replica set knows itself by names that this machine cannot reach, set "
              "`direct_connection`.",
          .retry = Retry::with_backoff};
}

Problem login_problem(std::string_view message, std::string_view auth_source) {
  std::string fix = "Check the user and the password.";
  if (auth_source != "admin" && auth_source != "$external") {
    fix += fmt::format(
        " The user was looked for in the database \"{}\". If it lives in \"admin\", add "
        "?authSource=admin to the URL.",
        auth_source);
  }
  return {.code = "mongodb.login_failed",
          .summary = "MongoDB refused the login.",
          .cause = std::string(message),
          .fix = fix};
}

Problem settings_problem(std::string_view message) {
  return {.code = "mongodb.bad_settings",
          .summary = "The MongoDB URL or its settings cannot be used.",
          .cause = std::string(message),
          .fix = "Correct the URL or the setting."};
}

Problem write_problem(BsonView write_error) {
  const std::int64_t code = write_error["code"].integer();
  const std::string_view message = write_error["errmsg"].text();
  const std::string_view fault = document_fault(code);
  if (fault.empty()) return refusal_problem(code, message);

  Problem problem{.code = "mongodb.document_refused",
                  .summary = "MongoDB refused a document.",
                  .cause = server_words(code, fault),
                  .fix = "Change the row at the source, or the collection's indexes or validator.",
                  .retry = Retry::without_row};
  if (code == duplicate_key) {
    problem.code = "mongodb.duplicate_value";
    problem.cause = server_words(code, fmt::format("{}: {}", fault, index_named_in(message)));
    problem.fix = "Remove the other document or the index, or change the row at the source.";
    write_error["keyPattern"].for_each_field([&](std::string_view name, BsonView) {
      if (problem.column.empty()) problem.column = name;
    });
  }
  return problem;
}

Problem write_concern_problem(BsonView error) {
  const std::int64_t code = error["code"].integer();
  const bool transient =
      code == write_concern_timed_out || code == time_limit_passed || is_transient(code);
  return {.code = "mongodb.write_concern_failed",
          .summary = "Too few MongoDB members confirmed a write.",
          .cause = server_words(code, error["errmsg"].text()),
          .fix = "Bring back the members that are down or behind, or lower `write_concern`.",
          .retry = transient ? Retry::with_backoff : Retry::after_fix};
}

}  // namespace rowtide::mongodb
