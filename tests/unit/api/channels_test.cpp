#include "hub/alerts/channels.h"

#include <gmock/gmock.h>

#include <thread>
#include <utility>

#include "base/mutex.h"
#include "clients/http/server.h"
#include "hub/scratch_hub.h"

namespace rowtide::hub {
namespace {

// A webhook's receiver that fails each request's first try. It needs the HTTP server, which is why
// this test of the hub is among those of the API.
class ChannelsTest : public HubTest, public http::Service {
 protected:
  http::Response answer(const http::Request& request, Stop /*stop*/) override {
    const Lock lock(mutex_);
    const std::string pipeline = Json::parse(request.body).at("pipeline");
    if (pipeline == "!") return {.status = 400};
    if (std::exchange(last_tried_, pipeline) != pipeline) return {.status = 503};
    received_ += pipeline;
    arrived_.notify_one();
    return {};
  }

  http::Response refuse(const http::Refusal& refusal) const override { return {refusal.status()}; }

  std::string received_up_to(char last) {
    Lock lock(mutex_);
    arrived_.wait(lock, [&]() REQUIRES(mutex_) { return received_.ends_with(last); });
    return received_;
  }

  Mutex mutex_;
  ConditionVariable arrived_;
  std::string last_tried_ GUARDED_BY(mutex_);
  std::string received_ GUARDED_BY(mutex_);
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

}  // namespace
}  // namespace rowtide::hub
