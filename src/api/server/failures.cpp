#include "api/server/failures.h"

#include <absl/strings/str_join.h>

#include <algorithm>

namespace rowtide::hub {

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
  const auto all_start = [&](std::string_view area) {
    return std::ranges::all_of(error->problems(),
                               [&](const Problem& each) { return each.code.starts_with(area); });
  };
  if (all_start("hub_store.") || all_start("vault.") || all_start("cluster."))
    return {503, error->problems()};
  return {all_start("config.") ? 400 : 422, error->problems()};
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

}  // namespace rowtide::hub
