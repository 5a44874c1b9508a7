#include "connectors/kafka/producer.h"

#include <gtest/gtest.h>

#include <memory>
#include <thread>
#include <vector>

#include "connectors/kafka/copy_round.h"
#include "connectors/kafka/settings.h"

namespace rowtide::kafka {
namespace {

// On the cluster that librdkafka can run inside a client.
std::shared_ptr<Producer> mock_producer() {
  const std::vector<SettingSpec> specs = target_settings();
  Endpoint endpoint{.settings = Settings(specs)};
  endpoint.settings.set(*std::ranges::find(specs, "producer", &SettingSpec::name),
                        "test.mock.num.brokers=1");
  return std::make_shared<Producer>(endpoint);
}

TEST(KafkaProducer, AFailureReachesOnlyTheFlightThatItIsOf) {
  const auto producer = mock_producer();
  std::vector<std::string> outcomes(3);
  const auto fly = [&](std::size_t index, int partition) {
    const std::string value(10'000, 'v');
    try {
      Producer::Flight flight(producer);
      for (int record = 0; record < 1000; ++record) {
        flight.send({.topic = "t", .value = value, .partition = partition}, {});
      }
      flight.land({});
      outcomes[index] = "landed";
    } catch (const Error& error) {
      outcomes[index] = error.problem().code;
    }
  };
  {
    const std::jthread first(fly, 0, 0);
    const std::jthread second(fly, 1, 99);
    fly(2, 1);
  }
  EXPECT_EQ(outcomes, (std::vector<std::string>{"landed", "kafka.no_topic", "landed"}));
}

TEST(KafkaCopyRound, EndsWithTheLastTableThatIsExpected) {
  using enum EventTarget::CopyStage;
  using Types = std::vector<std::string>;
  const Transaction transaction;
  const Event only_row{.transaction = transaction, .is_first = true, .is_last = true};
  CopyRound round;
  for (const char* owner : {"a", "b", "c"}) round.note(owner, expected);
  round.note("c", withdrawn);

  EXPECT_EQ(round.note("a", started), (Types{"STARTED", "IN_PROGRESS"}));
  EXPECT_EQ(round.mark("a", only_row), "last_in_data_collection");
  EXPECT_EQ(round.note("a", completed), Types{"TABLE_SCAN_COMPLETED"});
  EXPECT_EQ(round.note("b", started), Types{"IN_PROGRESS"});
  EXPECT_EQ(round.note("b", aborted), Types{"ABORTED"});
  EXPECT_EQ(round.note("b", started), (Types{"STARTED", "IN_PROGRESS"}));
  EXPECT_EQ(round.mark("b", only_row), "last");
  EXPECT_EQ(round.note("b", completed), (Types{"TABLE_SCAN_COMPLETED", "COMPLETED"}));
}

}  // namespace
}  // namespace rowtide::kafka
