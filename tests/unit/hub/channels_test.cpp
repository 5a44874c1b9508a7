#include "hub/alerts/channels.h"

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "clients/http/server.h"
#include "hub/alerts/wording.h"
#include "hub/scratch_hub.h"

namespace rowtide::hub {
namespace {

// A webhook's receiver that fails each request's first try.
class ChannelsTest : public HubTest, public http::Service {
 protected:
  http::Response answer(const http::Request& request, Stop /*stop*/) override {
    const std::lock_guard lock(mutex_);
    const std::string pipeline = Json::parse(request.body).at("pipeline");
    if (pipeline == "!") return {.status = 400};
    if (std::exchange(last_tried_, pipeline) != pipeline) return {.status = 503};
    received_ += pipeline;
    arrived_.notify_one();
    return {};
  }

  http::Response refuse(const http::Refusal& refusal) const override { return {refusal.status()}; }

  std::string received_up_to(char last) {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return received_.ends_with(last); });
    return received_;
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::string last_tried_;
  std::string received_;
  http::Server server_{{.listen = "0"}};
  std::jthread thread_{[this](Stop stop) { server_.run(*this, stop); }};
};

TEST_F(ChannelsTest, SendsInOrderWhatWasPostedSinceAChannelWasAdded) {
  setenv("no_proxy", "*", 1);
  hub_.notifications.post({.pipeline = "0"});
  Channels(hub_).add(
      {.name = "hook", .type = "webhook", .url = server_.url(), .kinds = {"warning"}});
  hub_.notifications.post({.pipeline = "a"});
  hub_.notifications.post({.kind = Notification::Kind::lag, .pipeline = "1"});
  hub_.notifications.post({.pipeline = "!"});

  Channels restarted(hub_);
  restarted.resume();
  hub_.notifications.post({.pipeline = "b"});
  EXPECT_EQ(received_up_to('b'), "ab");
  thread_ = {};
}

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
