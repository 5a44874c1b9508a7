#include "api/server/failures.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <string>

#include "hub/errors.h"

namespace rowtide::api {
namespace {

template <typename Type>
bool is_a(const Error& error) {
  return dynamic_cast<const Type*>(&error) != nullptr;
}

// Problems of these areas mean that the hub's own storage or its cluster has failed, which is no
// fault of the request.
bool is_outage(const Error& error) {
  return std::ranges::any_of(std::array{"hub_store.", "vault.", "cluster."}, [&](const char* area) {
    return std::ranges::all_of(error.problems(),
                               [&](const Problem& each) { return each.code.starts_with(area); });
  });
}

int status_of(const Error& error) {
  if (is_a<hub::Unauthenticated>(error)) return 401;
  if (is_a<hub::Forbidden>(error)) return 403;
  if (is_a<hub::NotFound>(error)) return 404;
  if (is_a<hub::Conflict>(error)) return 409;
  if (is_a<hub::Unavailable>(error) || is_outage(error)) return 503;
  return hub::is_bad_input(error.problems()) ? 400 : 422;
}

}  // namespace

http::Refusal refusal_of(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const http::Refusal*>(&failure)) return *refusal;
  if (dynamic_cast<const Cancelled*>(&failure) != nullptr) {
    return {503,
            {.code = "hub.interrupted",
             .summary = "The work was stopped before it was done.",
             .fix = "Send the request again."}};
  }
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr) return {500, problem_of(failure)};
  if (const auto* limited = dynamic_cast<const hub::TooMany*>(error)) {
    return {429, error->problem(), {{"Retry-After", std::to_string(limited->wait().count())}}};
  }
  return {status_of(*error), error->problems()};
}

http::Response response_of(const http::Refusal& refusal, Dialect dialect) {
  const auto in_words = [](std::string* message, const Problem& problem) {
    // A problem with no advice is worded as Connect words it, for the scripts that match on that.
    *message += problem.cause.empty() && problem.fix.empty() ? problem.summary : to_string(problem);
  };
  const Json body = dialect == Dialect::rowtide
                        ? Json{{"problems", refusal.problems()}}
                        : Json{{"error_code", refusal.status()},
                               {"message", absl::StrJoin(refusal.problems(), "\n", in_words)}};
  http::Response response = Reply::json(body).with_status(refusal.status()).response;
  response.headers.insert(response.headers.end(), refusal.headers().begin(),
                          refusal.headers().end());
  return response;
}

Schema failure_schema(Dialect dialect) {
  using namespace schema;
  if (dialect == Dialect::connect) {
    return object({{"error_code", integer()}, {"message", string()}}).named("ConnectFailure");
  }
  return object({{"problems", array(problem(), 1)}}).named("Failure");
}

}  // namespace rowtide::api
