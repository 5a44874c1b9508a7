#include "clients/cql/dispatch.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "base/problem.h"
#include "clients/cql/fake_nodes.h"

namespace rowtide::cql {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class DispatchTest : public testing::Test {
 protected:
  // Returns how many calls got an answer that is no failure.
  std::size_t write(const std::vector<Token>& tokens, Stop stop = {}) {
    const Statement statement{"INSERT", "I"};
    const Job job{.statement = statement,
                  .keyspace = "shop",
                  .most_in_flight = 4,
                  .timestamp = [this] { return ++time_; },
                  .on_unknown_outcome = [this] { ++doubts_; }};
    std::vector<Call> calls;
    for (const Token token : tokens) calls.push_back({.token = token});
    std::size_t written = 0;
    const auto count = [&](const Call&, const Response& response) {
      if (!response.failure) ++written;
    };
    dispatch(*cluster_, job, calls, count, stop);
    return written;
  }

  // The first `times` writes end so, or with no answer at all.
  void fail(std::size_t times, std::optional<Fault> fault) {
    nodes_.on_write = [=, this](const FakeNodes::Write&) -> std::optional<Response> {
      if (nodes_.writes.size() > times) return Response{Opcode::result};
      if (!fault) return std::nullopt;
      return Response{.failure = Failure(*fault, "")};
    };
  }

  // The last digit of the address that each write went to.
  std::string route() const {
    std::string digits;
    for (const FakeNodes::Write& sent : nodes_.writes) digits += sent.host.back();
    return digits;
  }

  FakeNodes nodes_;
  std::unique_ptr<Cluster> cluster_ = nodes_.connect();
  std::atomic<std::int64_t> time_ = 0;
  std::atomic<int> doubts_ = 0;
};

TEST_F(DispatchTest, ACallGoesToItsLocalReplica) {
  nodes_.east_replicas = "1";
  EXPECT_EQ(write({150, 100, 200, 250}), 4);
  EXPECT_EQ(route(), "2121");
}

TEST_F(DispatchTest, ADatacenterMustBeChosenAmongSeveral) {
  EXPECT_EQ(fault_from([&] { nodes_.connect({})->topology({}); }), Fault::datacenter_needed);
  EXPECT_THAT([&] { nodes_.connect({.datacenter = "East"})->topology({}); },
              testing::ThrowsMessage<Failure>(testing::StrEq("east, west")));
}

TEST_F(DispatchTest, OtherLocalNodesTakeOverButRemoteOnesNever) {
  write({1, 1});
  nodes_.writes.clear();
  nodes_.down = {"10.0.0.1"};
  EXPECT_EQ(write({1, 1, 1, 1}), 4);
  nodes_.down.insert("10.0.0.2");
  EXPECT_EQ(fault_from([&] { write({1}); }), Fault::cannot_connect);
  EXPECT_EQ(route(), "2222");
}

TEST_F(DispatchTest, AStatementIsPreparedWhereItIsUnknown) {
  nodes_.prepared_on.clear();
  EXPECT_EQ(write({1, 1, 1}), 3);
  EXPECT_THAT(nodes_.prepared_on, ElementsAre("10.0.0.1", "10.0.0.2"));
  EXPECT_EQ(doubts_, 0);
}

TEST_F(DispatchTest, AnUnansweredCallIsSentAgainWithALaterTimestamp) {
  cluster_ = nodes_.connect({.datacenter = "east", .timeout = 20ms});
  fail(1, std::nullopt);
  EXPECT_EQ(write({1}), 1);
  ASSERT_EQ(nodes_.writes.size(), 2);
  EXPECT_LT(nodes_.writes[0].body, nodes_.writes[1].body);
  EXPECT_EQ(doubts_, 1);
}

TEST_F(DispatchTest, OverloadHalvesWhatIsInFlightUntilItGivesUp) {
  fail(100, Fault::overloaded);
  EXPECT_EQ(fault_from([&] { write(std::vector<Token>(20)); }), Fault::overloaded);
  EXPECT_EQ(nodes_.writes.size(), 4 + 2 + 1 + 1 + 1 + 1);
}

TEST_F(DispatchTest, AFaultOfTheRequestIsHandedOverAndNotRetried) {
  fail(1, Fault::invalid);
  EXPECT_EQ(write({1, 1}), 1);
  EXPECT_EQ(nodes_.writes.size(), 2);
}

TEST_F(DispatchTest, StoppingLeavesTheCallsInFlightInDoubt) {
  std::stop_source source;
  nodes_.on_write = [&](const FakeNodes::Write&) {
    source.request_stop();
    return std::nullopt;
  };
  EXPECT_THROW(write({1}, source.get_token()), Cancelled);
  EXPECT_EQ(doubts_, 1);
}

TEST_F(DispatchTest, ThreadsShareACluster) {
  fail(3, Fault::replica_timeout);
  const auto write_all = [this] { EXPECT_EQ(write(std::vector<Token>(50)), 50); };
  { const std::array threads{std::jthread(write_all), std::jthread(write_all)}; }
  EXPECT_EQ(nodes_.writes.size(), 103);
}

}  // namespace
}  // namespace rowtide::cql
