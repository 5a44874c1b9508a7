#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"
#include "clients/s3/http.h"
#include "clients/s3/location.h"

namespace rowtide::s3 {

// Completing an upload can fail with status 200.
bool succeeded(const Response& response);

// Why a request failed. `right` is the one that it needs, such as s3:PutObject. Only the answer's
// code and message are shown, because the rest can repeat the request's token.
Problem explain(const Response& response, const Location& location, std::string_view right);

Error no_credentials(std::string cause, std::string fix);

}  // namespace rowtide::s3
