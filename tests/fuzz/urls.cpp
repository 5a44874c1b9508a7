// Any text is a URL, a table's name or the target of a request, or is refused.

#include <array>
#include <optional>
#include <string>

#include "clients/http/message.h"
#include "config/url.h"
#include "fuzzing.h"

namespace rowtide {
namespace {

constexpr std::string_view secret = "hunter2-of-the-shop";

// Whatever stands around a password, it reaches no message and no name of a server.
void read_url(Input& input) {
  static const LoadContext context{.variable = [](const std::string& name) {
    return name == "A" ? std::optional<std::string>("a:1,b/@%") : std::nullopt;
  }};
  const std::string before(input.until('|'));
  const std::string after(input.until('|'));
  const std::string rest(input.rest());
  accepts([&] { parse_url(before + after + rest, context); });
  if ((before + after + rest).contains("hunter2")) return;
  try {
    const Url url =
        parse_url("sql://me:" + before + std::string(secret) + after + '@' + rest, context);
    require(!url.endpoint.hosts.empty());
    require(!to_string(url.endpoint).contains(secret));
  } catch (const Error& error) {
    // But for the name of a variable, which is no password.
    require(before.contains("${") || !to_string(error.problem()).contains(secret));
  }
}

void read_table_name(Input& input) {
  TableName table;
  if (!accepts([&] { table = parse_table_name(std::string(input.rest())); })) return;
  require(table.name.empty() || parse_table_name(to_string(table)) == table);
}

void read_request(Input& input) {
  http::Request request{.headers = {{"cookie", std::string(input.until('|'))}}};
  require(!request.cookie("session").contains(';'));
  if (!accepts([&] { http::parse_target(input.rest(), request); })) return;
  for (const std::string& segment : request.path) require(!segment.contains('\0'));
}

}  // namespace

void fuzz(Input& input) {
  constexpr std::array readers{read_url, read_table_name, read_request};
  input.one_of(readers)(input);
}

}  // namespace rowtide
