#include "hub/alerts/wording.h"

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

namespace rowtide::hub {
namespace {

TEST(Wording, KeepsUsersTextAsText) {
  const Notification odd{.pipeline = "shop\r\nBcc: x",
                         .entities = std::vector<std::string>(12, "<!channel> &\n.\n")};
  const std::string slack = Json::parse(message_for({.type = "slack"}, odd)).at("text");
  EXPECT_THAT(slack, testing::HasSubstr("- &lt;!channel&gt; &amp;"));
  EXPECT_THAT(slack, testing::EndsWith("and 2 more"));

  const std::string mail = message_for({.type = "mail"}, odd);
  EXPECT_THAT(mail, testing::HasSubstr("\r\nSubject: Rowtide warning: shopBcc: x\r\n"));
  std::string body;
  ASSERT_TRUE(absl::Base64Unescape(mail.substr(mail.find("\r\n\r\n")), &body));
  EXPECT_THAT(body, testing::HasSubstr("<!channel> &\r\n.\r\n"));
}

}  // namespace
}  // namespace rowtide::hub
