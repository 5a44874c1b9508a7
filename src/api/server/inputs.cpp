#include "api/server/inputs.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace rowtide::api {
namespace {

constexpr std::size_t json_depth_limit = 32;
constexpr std::size_t json_keys_limit = 4096;  // Of one object.

// Checks a body against the limits without building it. Building takes time that grows with the
// square of an object's keys, so the limits must come first.
class JsonInspector final : public Json::json_sax_t {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return descend(); }
  bool start_array(std::size_t) override { return descend(); }
  bool end_object() override { return ascend(); }
  bool end_array() override { return ascend(); }

  bool key(string_t&) override {
    if (++keys_.back() <= json_keys_limit) return true;
    refuse("too_wide", fmt::format("An object has more than {} keys.", json_keys_limit));
  }

  // The parser's own message quotes the text, which may be a password.
  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    refuse("malformed", fmt::format("It goes wrong at byte {}.", position));
  }

 private:
  [[noreturn]] static void refuse(const std::string& code, std::string cause) {
    throw http::Refusal(400, {.code = "json." + code,
                              .summary = "The request's body is not JSON that the hub can take.",
                              .cause = std::move(cause),
                              .fix = "Send valid JSON, in UTF-8."});
  }

  bool descend() {
    keys_.push_back(0);
    if (keys_.size() <= json_depth_limit) return true;
    refuse("too_deep", fmt::format("It nests more than {} deep.", json_depth_limit));
  }

  bool ascend() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::size_t> keys_;  // So far, of each open object or array.
};

Json parse_json(std::string_view text) {
  JsonInspector inspector;
  Json::sax_parse(text, &inspector);
  return Json::parse(text);
}

Json require_fit(const Schema& schema, Json value, const std::string& part) {
  std::vector<Problem> problems = violations(schema, value, part);
  if (!problems.empty()) throw http::Refusal(400, std::move(problems));
  return value;
}

// Converts a query's value to the schema's type. Text that does not convert stays a string, which
// validation then refuses.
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

}  // namespace rowtide::api
