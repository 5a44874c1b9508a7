#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/server/schema.h"
#include "base/stop.h"
#include "clients/http/message.h"
#include "hub/auth/role.h"
#include "hub/errors.h"

namespace rowtide::api {

// A request that has passed its route's checks of role and shape.
struct Call {
  const http::Request& request;
  hub::Caller caller;
  std::map<std::string, std::string> path;  // The value of each {name}.
  Json query;                               // The declared parameters that were given, typed.
  Json body;                                // Null if there is none.
  std::stop_token stop;                     // The client has gone, or the hub is stopping.

  // For the audit log, which the handler may add to. Never secrets.
  std::string subject;  // Starts as the path's values, joined by '/'.
  std::string detail;
};

// What a route's handler answers.
struct Reply {
  // These leave the status at 0, which stands for the first of Route::statuses.
  static Reply none();
  static Reply json(const Json& body);
  static Reply text(std::string body);  // Of the route's `reply_type`.
  static Reply events(std::shared_ptr<http::EventStream> stream);

  Reply with_status(int other) &&;
  Reply with_header(std::string name, std::string value) &&;

  http::Response response{.status = 0};
};

// Whose conventions a route follows.
enum class Dialect : std::uint8_t {
  rowtide,  // Errors are {"problems": [...]}.
  connect,  // Errors are {"error_code", "message"}, and Basic sign-in is taken too.
};

// All that is known of a route. Routing, the checks, the audit log and the OpenAPI file follow
// from it.
struct Route {
  std::string id;  // As "create_pipeline": its name in OpenAPI and in the audit log.
  std::string method;
  std::string path;  // As "/api/v1/pipelines/{pipeline}". A literal segment beats a {name}.
  std::string tag;   // The heading that OpenAPI lists it under.
  std::string summary;
  hub::Role role = hub::Role::admin;  // The lowest role that may call it.
  // Whether a success enters the audit log. By default every method but GET does.
  std::optional<bool> audited;
  Dialect dialect = Dialect::rowtide;

  std::vector<Field> query;  // Strings, integers, booleans, or arrays for those that repeat.
  // A JSON body. It may be left out, and is then {}, if {} fits the schema.
  std::optional<Schema> request;
  // Other media types of the body. It then reaches the handler as a JSON string.
  std::vector<std::string> request_types;
  std::vector<int> statuses{200};  // Of success. The first is the usual one.
  std::optional<Schema> reply;
  std::string reply_type = "application/json";

  // In a cluster, names the pipeline whose lead hub must answer the call, or gives `keeper`. If it
  // is unset or gives an empty name, any hub may answer.
  std::function<std::string(const Call&)> home;

  // Runs on a thread of its own, and may block. To refuse, it throws, and refusal_of() chooses the
  // status.
  std::function<Reply(Call&)> handle;
};

inline constexpr std::string_view session_cookie = "rowtide_session";

// The name that is claimed by the one hub of a cluster that sends notifications. No pipeline can
// have this name.
inline constexpr const char* keeper = ".hub";
inline std::string at_keeper(const Call& /*call*/) { return keeper; }

using Routes = std::vector<Route>;

}  // namespace rowtide::api
