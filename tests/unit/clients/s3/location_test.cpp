#include "clients/s3/settings.h"

#include <gmock/gmock.h>

#include "base/percent.h"
#include "clients/s3/errors.h"
#include "clients/s3/surroundings.h"

namespace rowtide::s3 {
namespace {

using LocationTest = Surroundings;

TEST_F(LocationTest, AmazonsOwnAddressFollowsTheRegion) {
  const auto url_of = [](const char* bucket) {
    return Location::of(with({{"s3_bucket", bucket}})).url;
  };
  EXPECT_EQ(url_of("b"), "https://b.s3.us-east-1.amazonaws.com");
  write("config", "[default]\nregion = eu-west-1");
  EXPECT_EQ(url_of("a.b"), "https://s3.eu-west-1.amazonaws.com/a.b");
  set("AWS_REGION", "cn-north-1");
  EXPECT_EQ(url_of("b"), "https://b.s3.cn-north-1.amazonaws.com.cn");
  set("AWS_ENDPOINT_URL", "http://store:9000/");
  EXPECT_EQ(url_of("b"), "http://store:9000/b");
}

TEST_F(LocationTest, APrefixIsAFolder) {
  EXPECT_EQ(Location::of(with({{"s3_bucket", "b"}, {"s3_prefix", "/a//b"}})).prefix, "a/b/");
  EXPECT_EQ(Location::of(with({{"s3_bucket", "b"}, {"s3_prefix", ""}})).prefix, "");
  EXPECT_EQ(percent_encoded("a b/é?+~", "/"), "a%20b/%C3%A9%3F%2B~");
}

TEST_F(LocationTest, WhatWouldChangeAUrlIsRefused) {
  EXPECT_THROW(Location::of(with({{"s3_bucket", "s3://b"}})), Error);
  EXPECT_THROW(Location::of(with({{"s3_bucket", "b"}, {"s3_region", "a/b"}})), Error);
  for (const char* endpoint :
       {"store:9000", "file:///tmp", "http://me:pw@store", "http://store?a"}) {
    EXPECT_THROW(Location::of(with({{"s3_bucket", "b"}, {"s3_endpoint", endpoint}})), Error);
  }
}

Problem answer_means(long status, const std::string& code, const std::string& more = "") {
  const Response response{.status = status,
                          .body = "<Error><Code>" + code + "</Code>" + more + "</Error>"};
  EXPECT_FALSE(succeeded(response));
  return explain(response, {"b", "rowtide/", "us-east-1"}, "s3:PutObject");
}

TEST(S3Errors, CausesAreToldApart) {
  EXPECT_EQ(answer_means(404, "NoSuchBucket").code, "s3.no_bucket");
  EXPECT_EQ(answer_means(403, "InvalidAccessKeyId").code, "s3.bad_credentials");
  EXPECT_EQ(answer_means(403, "AccessDenied").fix,
            "Allow s3:PutObject on arn:aws:s3:::b/rowtide/* in the IAM policy.");
  EXPECT_EQ(answer_means(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>").fix,
            "Set s3_region to eu-west-1.");
  EXPECT_EQ(answer_means(503, "SlowDown").retry, Retry::with_backoff);
  EXPECT_EQ(answer_means(409, "OperationAborted").retry, Retry::with_backoff);
  EXPECT_EQ(answer_means(404, "NoSuchUpload").retry, Retry::with_backoff);
  EXPECT_EQ(answer_means(400, "TokenRefreshRequired").code, "s3.bad_credentials");
  EXPECT_EQ(answer_means(200, "InternalError").retry, Retry::with_backoff);
}

TEST(S3Errors, TheEchoOfARequestIsNotShown) {
  const Problem problem =
      answer_means(403, "SignatureDoesNotMatch",
                   "<Message>No.</Message><CanonicalRequest>hush</CanonicalRequest>");
  EXPECT_EQ(problem.cause, "HTTP 403 SignatureDoesNotMatch: No.");
}

}  // namespace
}  // namespace rowtide::s3
