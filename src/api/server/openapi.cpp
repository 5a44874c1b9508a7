#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <array>
#include <stdexcept>

#include "api/routes/routes.h"
#include "api/server/failures.h"

namespace rowtide::api {
namespace {

constexpr const char* security_schemes = R"({
  "token": {"type": "http", "scheme": "bearer", "description": "An API token."},
  "basic": {"type": "http", "scheme": "basic",
            "description": "A user's name and password, or any name and an API token."},
  "session": {"type": "apiKey", "in": "cookie",
              "description": "All but GET also need the session's X-CSRF-Token header."}})";

// Builds the OpenAPI document, and collects the named schemas on the way.
class OpenApiBuilder {
 public:
  Json document(const Routes& routes) {
    Json paths;
    for (const Route& route : routes) {
      paths[route.path][absl::AsciiStrToLower(route.method)] = operation(route);
    }
    Json security = Json::parse(security_schemes);
    security["session"]["name"] = session_cookie;
    return {{"openapi", "3.1.0"},
            {"info",
             {{"title", "Rowtide"},
              {"version", ROWTIDE_VERSION},
              {"description", "`x-role` is the least role that may call an operation."}}},
            {"paths", paths},
            {"components", {{"schemas", named_}, {"securitySchemes", security}}}};
  }

 private:
  Json operation(const Route& route) {
    Json out{{"operationId", route.id},   {"tags", Json::array({route.tag})},
             {"summary", route.summary},  {"x-role", to_string(route.role)},
             {"security", Json::array()}, {"parameters", parameters(route)}};
    if (route.role != hub::Role::anyone) {
      for (const std::string_view scheme : {"token", "session", "basic"}) {
        if (scheme == "basic" && route.dialect != Dialect::connect) continue;
        out["security"].push_back({{scheme, Json::array()}});
      }
    }
    if (route.request || !route.request_types.empty()) out["requestBody"] = request_body(route);
    for (const int status : route.statuses) {
      out["responses"][std::to_string(status)] = success(route, status);
    }
    Json& failure = out["responses"]["default"];
    failure["description"] = "The request was refused, or failed.";
    Json shape = describe(failure_schema(route.dialect));
    if (route.dialect != Dialect::rowtide) {  // The server refuses before it knows the route.
      shape = {{"anyOf", Json::array({shape, describe(failure_schema(Dialect::rowtide))})}};
    }
    failure["content"]["application/json"]["schema"] = shape;
    return out;
  }

  Json parameters(const Route& route) {
    Json out = Json::array();
    const auto add = [&](const Field& field, const char* place) {
      out.push_back({{"name", field.name},
                     {"in", place},
                     {"required", field.presence == Presence::required},
                     {"schema", describe(field.schema)}});
      if (!field.help.empty()) out.back()["description"] = field.help;
    };
    for (const auto segment : absl::StrSplit(route.path, '/', absl::SkipEmpty())) {
      if (segment.front() != '{') continue;
      add({std::string(segment.substr(1, segment.size() - 2)), schema::string(1)}, "path");
    }
    for (const Field& field : route.query) add(field, "query");
    return out;
  }

  Json request_body(const Route& route) {
    Json out{
        {"required", !route.request || !violations(*route.request, Json::object(), "").empty()}};
    if (route.request) out["content"]["application/json"]["schema"] = describe(*route.request);
    for (const std::string& type : route.request_types) {
      out["content"][type]["schema"] = describe(schema::string());
    }
    return out;
  }

  Json success(const Route& route, int status) {
    Json out{{"description", "Done."}};
    if (status == 204 || (!route.reply && route.reply_type == "application/json")) return out;
    out["content"][route.reply_type] = Json::object();
    if (route.reply) out["content"][route.reply_type]["schema"] = describe(*route.reply);
    return out;
  }

  Json describe(const Schema& schema) {
    Json out = definition(schema);
    if (!schema.name.empty()) {
      if (named_.value(schema.name, out) != out) {
        throw std::logic_error("Two schemas are named " + schema.name);
      }
      named_[schema.name] = out;
      out = {{"$ref", "#/components/schemas/" + schema.name}};
    }
    if (!schema.nullable) return out;
    return {{"anyOf", Json::array({out, {{"type", "null"}}})}};
  }

  Json definition(const Schema& schema) {
    using Kind = Schema::Kind;
    if (schema.kind == Kind::any) return Json::object();
    constexpr std::array types{"", "boolean", "integer", "number", "string", "array", "object"};
    Json out{{"type", types.at(static_cast<std::size_t>(schema.kind))}};
    const auto add_bounds = [&](const char* least, const char* most) {
      if (schema.least != 0 || schema.kind == Kind::integer) out[least] = schema.least;
      if (schema.most != schema::unbounded) out[most] = schema.most;
    };
    if (schema.kind == Kind::integer) add_bounds("minimum", "maximum");
    if (schema.kind == Kind::string) add_bounds("minLength", "maxLength");
    if (schema.kind == Kind::array) {
      add_bounds("minItems", "maxItems");
      out["items"] = describe(*schema.items);
    }
    if (schema.kind == Kind::object) {
      out["additionalProperties"] = schema.items ? describe(*schema.items) : Json(false);
    }
    if (!schema.pattern.empty()) out["pattern"] = schema.pattern;
    if (!schema.format.empty()) out["format"] = schema.format;
    if (!schema.choices.empty()) out["enum"] = schema.choices;
    for (const Field& field : schema.fields) {
      Json property = describe(field.schema);
      if (!field.help.empty()) property["description"] = field.help;
      out["properties"][field.name] = std::move(property);
      if (field.presence == Presence::required) out["required"].push_back(field.name);
    }
    return out;
  }

  Json named_ = Json::object();
};

}  // namespace

void add_openapi_route(Routes& routes) {
  routes.push_back({.id = "get_openapi",
                    .method = "GET",
                    .path = "/api/v1/openapi.json",
                    .tag = "Hub",
                    .summary = "This description",
                    .role = hub::Role::anyone,
                    .reply = schema::map(schema::any())});
  routes.back().handle = [text = hub::to_line(OpenApiBuilder().document(routes))](Call&) {
    return Reply::text(text);
  };
}

}  // namespace rowtide::api
