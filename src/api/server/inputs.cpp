#include "api/server/inputs.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace rowtide::hub {
namespace {

Json require_fit(const Schema& schema, Json value, const std::string& place) {
  std::vector<Problem> problems = violations(schema, value, place);
  if (!problems.empty()) throw http::Refusal(400, std::move(problems));
  return value;
}

// What is not of the schema's type stays a string, for the check to refuse.
Json typed(const std::string& text, const Schema& schema) {
  if (bool flag = false; schema.kind == Schema::Kind::boolean && absl::SimpleAtob(text, &flag)) {
    return flag;
  }
  if (std::int64_t number = 0;
      schema.kind == Schema::Kind::integer && absl::SimpleAtoi(text, &number)) {
    return number;
  }
  return text;
}

std::string media_type(const http::Request& request) {
  const std::string_view header = request.header("content-type");
  std::string type(header.substr(0, header.find(';')));
  absl::StripAsciiWhitespace(&type);
  return absl::AsciiStrToLower(type);
}

}  // namespace

Json query_of(const http::Request& request, const Route& route) {
  Json query = Json::object();
  for (const auto& [name, text] : request.query) {
    const auto field = std::ranges::find(route.query, name, &Field::name);
    if (field == route.query.end()) {
      // Connect ignores what it does not know, and its clients count on that.
      if (route.dialect == Dialect::rowtide) query[name] = text;
    } else if (field->schema.kind == Schema::Kind::array) {
      query[name].push_back(typed(text, *field->schema.items));
    } else {
      query[name] = typed(text, field->schema);
    }
  }
  return require_fit(schema::object(route.query), std::move(query), "query");
}

Json body_of(const http::Request& request, const Route& route) {
  std::vector<std::string> types = route.request_types;
  const std::string type = media_type(request);
  if (std::ranges::count(types, type) > 0) return request.body;
  if (route.request) {
    if (request.body.empty()) return require_fit(*route.request, Json::object(), "body");
    types.insert(types.begin(), "application/json");
    if (type == types.front()) return require_fit(*route.request, parse_json(request.body), "body");
  }
  if (types.empty()) return {};
  throw http::Refusal(
      415, {.code = "request.media_type",
            .summary = "The request's body is not of a type that this route takes.",
            .fix = "Send the header `Content-Type: " + absl::StrJoin(types, "` or `") + "`."});
}

}  // namespace rowtide::hub
