#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"
#include "clients/s3/http.h"
#include "clients/s3/settings.h"

namespace rowtide::s3 {

// Also looks at the body, because completing a multipart upload can fail with status 200.
bool succeeded(const Response& response);
// Whether S3 rejected the access key, its secret or its token.
bool refuses_credentials(const Response& response);

// Whether the credentials are good, but lack the right that the request needs.
bool denies_right(const Response& response);

// Thrown for such a request.
class AccessDenied : public Error {
 public:
  using Error::Error;
};

// Explains a failed request. `right` is the IAM action that it needs, such as s3:PutObject. Only
// the answer's code and message are shown, because the rest can repeat the session token.
Problem explain(const Response& response, const Location& location, std::string_view right);

Error no_credentials(std::string cause, std::string fix);

}  // namespace rowtide::s3
