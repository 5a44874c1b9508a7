#include "cluster/rpc/rpc.h"

#include <gmock/gmock.h>

#include <latch>

#include "base/threads.h"
#include "cluster/real_servers.h"
#include "hub/storage/postgres_hub_store.h"
#include "scratch_folder.h"

namespace rowtide::cluster {
namespace {

class RpcTest : public testing::Test {
 protected:
  std::string call(const std::string& address, const std::string& request, Stop stop = {}) {
    return near_rpc_.call(far_.lease.id(), address, request, stop);
  }

  // Answers only once it has been cancelled.
  std::shared_ptr<void> serve_never() {
    return far_rpc_.serve("never", [this](const std::string&, Stop stop) -> std::string {
      begun_.count_down();
      sleep_unless_stopped(std::chrono::minutes(1), stop);
      ended_.count_down();
      throw Cancelled{};
    });
  }

  const std::shared_ptr<Database> database_ = empty_database();
  const ScratchFolder folder_;
  PostgresHubStore store_{*database_};
  const hub::Vault vault_{folder_.path() / "hub.key", store_};
  Holder near_{database_};
  Holder far_{database_};
  std::latch begun_{1};
  std::latch ended_{1};
  Rpc near_rpc_{near_.lease, vault_, {}};
  Rpc far_rpc_{far_.lease, vault_, {}};
};

TEST_F(RpcTest, EachCallerGetsItsOwnAnswer) {
  const auto registration = far_rpc_.serve("echo", [](const std::string& request, Stop) {
    if (request.empty()) throw Error({.code = "test.empty"});
    return request + '\0';
  });
  const auto echo = [&](std::size_t index, Stop) {
    EXPECT_EQ(call("echo", std::to_string(index)), std::to_string(index) + '\0');
  };
  for_each_in_parallel(50, 8, echo, {});
  EXPECT_EQ(code_thrown_by([&] { call("echo", ""); }), "test.empty");
  EXPECT_EQ(code_thrown_by([&] { call("nobody", ""); }), "cluster.no_answer");
}

TEST_F(RpcTest, AFailureKeepsItsTypeAcrossHubs) {
  const auto registration =
      far_rpc_.serve("fail", [](const std::string& request, Stop) -> std::string {
        if (request == "lost") throw HubLost({.code = "test.lost"});
        throw NotStarted({.code = "test.not_started"});
      });
  EXPECT_THROW(call("fail", "lost"), HubLost);
  EXPECT_THROW(call("fail", ""), NotStarted);
  EXPECT_THROW(call("nobody", ""), NotStarted);
}

TEST_F(RpcTest, AStopReachesTheOtherHub) {
  const auto registration = serve_never();
  std::jthread caller([&](Stop stop) { EXPECT_THROW(call("never", "", stop), Cancelled); });
  begun_.wait();
  caller = {};
  ended_.wait();
}

TEST_F(RpcTest, ACallEndsWithTheOtherHubsLease) {
  const auto registration = serve_never();
  const std::jthread expiring([&] {
    begun_.wait();
    far_.expire();
  });
  EXPECT_EQ(code_thrown_by([&] { call("never", ""); }), "cluster.hub_lost");
}

}  // namespace
}  // namespace rowtide::cluster
