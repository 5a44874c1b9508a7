#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "cluster/lanes/assignment.h"
#include "cluster/real_servers.h"
#include "cluster/rpc/forwarding.h"
#include "cluster/rpc/wire.h"
#include "hub/pipelines/pipeline_view.h"
#include "state/journal/kafka/outline.h"

namespace rowtide::cluster {
namespace {

TEST(Outline, ComesBackAsItWasPacked) {
  using Numbers = std::tuple<std::uint16_t, std::uint64_t, std::uint64_t, std::int64_t>;
  EXPECT_TRUE(rc::check([](std::uint64_t serial, const std::string& text, bool has_tail,
                           const std::map<std::string, Numbers>& streams) {
    Outline outline{serial, text};
    if (has_tail) outline.tail = {{text}, serial % 2 == 0, ~serial};
    for (const auto& [name, numbers] : streams) {
      const auto [partition, entry, bytes, at] = numbers;
      outline.streams[name] = {partition, {entry, bytes, at}, {bytes, entry, at}, entry / 2};
    }
    RC_ASSERT(unpack_outline(pack_outline(outline)) == outline);
    const PieceKey key{serial,  text.size(), streams.size(),
                       ~serial, has_tail,    has_tail ? serial % 3 : 0};
    RC_ASSERT(unpack_key(pack_key(key)) == key);
  }));
}

TEST(Outline, OfFormatOneReadsTheSameForEver) {
  const Outline expected{9, "h", Journal::Tail{{"p"}, true, 0}, {{"t", {3, {1, 2, 4}, {5, 6, 7}}}}};
  EXPECT_EQ(unpack_outline("\1\11\1h\2\1p\1t\3\1\2\4\5\6\7"), expected);
  EXPECT_EQ(code_thrown_by([] { unpack_outline("\4"); }), "journal.too_new");
}

TEST(Wire, CarriesEveryKindOfField) {
  EXPECT_TRUE(rc::check([](const std::map<std::string, std::string>& path, std::int32_t status,
                           const std::string& body) {
    const auto request = from_wire<ForwardedRequest>(to_wire(ForwardedRequest{.path = path}));
    RC_ASSERT(request.path == path);
    const ForwardedReply sent{
        true, {status, {{body, "x"}}, body}, {{.code = body, .retry = Retry::without_row}}};
    const auto reply = from_wire<ForwardedReply>(to_wire(sent));
    RC_ASSERT(reply.response.status == status && reply.response.headers == sent.response.headers);
    RC_ASSERT(reply.problems == sent.problems);
  }));
}

// A struct takes a byte for each field. If one of these changes, raise `protocol`.
TEST(Wire, HasTheFieldsOfItsProtocol) {
  const std::vector sizes{
      to_wire(Assignment{}).size(),      to_wire(LaneAssignment{}).size(),
      to_wire(AssignmentReply{}).size(), to_wire(LaneReport{}).size(),
      to_wire(Problem{}).size(),         to_wire(ForwardedRequest{}).size(),
      to_wire(ForwardedReply{}).size(),  to_wire(supervisor::StatusSnapshot{}).size(),
      to_wire(EntityMetrics{}).size(),   to_wire(supervisor::Job{}).size()};
  EXPECT_EQ(protocol, 5);
  EXPECT_THAT(sizes, testing::ElementsAre(13, 7, 2, 30, 7, 15, 8, 11, 30, 12));
}

TEST(Shares, OfConsecutiveLanesSpreadEvenly) {
  for (const int hubs : {2, 3, 4, 5}) {
    std::map<int, int> in_blocks;
    std::map<int, int> in_turns;
    for (std::uint64_t lane = 17; lane < 17 + 60; ++lane) {
      ++in_blocks[share_of_lane(lane) * hubs / share_count];
      ++in_turns[share_of_lane(lane) % hubs];
    }
    for (const auto& lanes : {in_blocks, in_turns}) {
      EXPECT_THAT(lanes, testing::Each(testing::Pair(testing::_, testing::Le(60 / hubs + 2))));
    }
  }
}

}  // namespace
}  // namespace rowtide::cluster
