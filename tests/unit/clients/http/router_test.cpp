#include "clients/http/router.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace rowtide::http {
namespace {

using testing::ElementsAre;
using testing::Pair;

Request request_for(std::string method, std::string_view target) {
  Request request{.method = std::move(method)};
  parse_target(target, request);
  return request;
}

int status_of(const auto& work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    return refusal.status();
  }
  return 0;
}

TEST(Router, PrefersALiteralAndTellsAWrongPathFromAWrongMethod) {
  Router router;
  router.add("GET", "/tables/{table}/columns/{column}");
  router.add("GET", "/tables/all/columns/{column}");
  router.add("GET", "/");

  EXPECT_THAT(router.match(request_for("GET", "/tables/a%2Fb/columns/c+d/")).values,
              ElementsAre(Pair("table", "a/b"), Pair("column", "c+d")));
  EXPECT_EQ(router.match(request_for("GET", "/tables/all/columns/c")).index, 1);
  EXPECT_EQ(router.match(request_for("GET", "/?a")).index, 2);
  EXPECT_EQ(status_of([&] { router.match(request_for("GET", "/tables//columns/c")); }), 404);
  EXPECT_EQ(status_of([&] { router.match(request_for("PUT", "/")); }), 405);
}

TEST(Target, IsDecodedOrRefused) {
  EXPECT_THAT(request_for("GET", "/?a=1+2%2B3&&a=x=y&b").query,
              ElementsAre(Pair("a", "1 2+3"), Pair("a", "x=y"), Pair("b", "")));
  for (const char* bad : {"", "*", "/%", "/%4", "/%4g", "/%-1", "/a%00", "/?a=%00"}) {
    EXPECT_EQ(status_of([&] { request_for("GET", bad); }), 400) << bad;
  }
}

RC_GTEST_PROP(Target, CarriesAnyText, ()) {
  const auto text = *rc::gen::nonEmpty<std::string>();
  std::string encoded;
  for (const char c : text) encoded += fmt::format("%{:02x}", static_cast<unsigned char>(c));
  const Request request = request_for("GET", fmt::format("/{0}?{0}={0}", encoded));
  RC_ASSERT(request.path == std::vector{text});
  RC_ASSERT(request.query == Headers({{text, text}}));
}

TEST(Request, FindsACookieByItsWholeName) {
  const Request request{.headers = {{"cookie", "my_id=1; id=2=3;flag; last=4"}}};
  EXPECT_EQ(request.cookie("id"), "2=3");
  EXPECT_EQ(request.cookie("last"), "4");
  EXPECT_EQ(request.cookie("my"), "");
}

}  // namespace
}  // namespace rowtide::http
