#include "clients/s3/errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace rowtide::s3 {
namespace {

Problem unanswered(const Response& response, const Location& location) {
  if (response.is_tls_failure) {
    return {.code = "s3.tls_failed",
            .summary = fmt::format("The certificate of {} is not trusted.", location.url),
            .cause = response.body,
            .fix = "Check s3_endpoint, or name its authority in s3_ca_file."};
  }
  return {.code = "s3.unreachable",
          .summary = fmt::format("S3 at {} cannot be reached.", location.url),
          .cause = response.body,
          .fix = "Check s3_endpoint, s3_region and the network.",
          .retry = Retry::with_backoff};
}

}  // namespace

bool succeeded(const Response& response) {
  return response.status / 100 == 2 && !response.body.contains("<Error>") &&
         !response.body.contains("<Error ");
}

bool refuses_credentials(const Response& response) {
  const std::string code = response.element("Code");
  return code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" ||
         code == "InvalidToken" || code == "ExpiredToken" || code == "TokenRefreshRequired";
}

bool denies_right(const Response& response) {
  return response.status == 403 && !refuses_credentials(response) &&
         response.element("Code") != "RequestTimeTooSkewed";
}

Problem explain(const Response& response, const Location& location, std::string_view right) {
  if (response.status == 0) return unanswered(response, location);
  const std::string code = response.element("Code");
  const auto is = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::count(codes, code) > 0;
  };
  const auto problem = [&](std::string_view name, std::string_view what, std::string fix,
                           Retry retry = Retry::after_fix) {
    const std::string said = fmt::format(" {}: {}", code, response.element("Message"));
    return Problem{.code = fmt::format("s3.{}", name),
                   .summary = fmt::format("The bucket {} {}.", location.bucket, what),
                   .cause = fmt::format("HTTP {}{}", response.status, code.empty() ? "" : said),
                   .fix = std::move(fix),
                   .retry = retry};
  };

  std::string region = response.header("x-amz-bucket-region");
  if (region.empty()) region = response.element("Region");
  // NoSuchUpload answers the second try to complete an upload, if the first one's reply was lost.
  if (response.status / 100 == 2 || response.status >= 500 || response.status == 429 ||
      is({"RequestTimeout", "IncompleteBody", "OperationAborted", "NoSuchUpload"})) {
    return problem("unavailable", "is busy or failing", "Rowtide tries again.",
                   Retry::with_backoff);
  }
  if (!region.empty() && region != location.region) {
    return problem("wrong_region", fmt::format("is in {}, not in {}", region, location.region),
                   fmt::format("Set s3_region to {}.", region));
  }
  if (is({"NoSuchBucket"})) {
    return problem("no_bucket", "does not exist", "Correct s3_bucket, or create the bucket.");
  }
  if (refuses_credentials(response)) {
    return problem("bad_credentials", "refused the AWS credentials",
                   "Correct the access key, its secret or its session token.");
  }
  if (is({"RequestTimeTooSkewed"})) {
    return problem("failed", "refused this machine's time", "Set the clock right.");
  }
  if (denies_right(response)) {
    const std::string objects = right == "s3:ListBucket" ? "" : '/' + location.prefix + '*';
    return problem("permission_denied", fmt::format("denied {}", right),
                   fmt::format("Allow {} on arn:aws:s3:::{}{} in the IAM policy.", right,
                               location.bucket, objects));
  }
  return problem("failed", "refused a request", "See the cause, and check s3_endpoint.");
}

Error no_credentials(std::string cause, std::string fix) {
  return Error({.code = "s3.no_credentials",
                .summary = "Rowtide has no AWS credentials for S3.",
                .cause = std::move(cause),
                .fix = std::move(fix)});
}

}  // namespace rowtide::s3
