#include "connectors/kafka/producer.h"

#include <gtest/gtest.h>

#include <memory>
#include <thread>
#include <vector>

#include "connectors/kafka/session.h"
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

TEST(KafkaProducer, AFailureReachesOnlyTheSenderThatItIsOf) {
  const auto producer = mock_producer();
  std::vector<std::string> outcomes(3);
  const auto send_to = [&](std::size_t index, int partition) {
    const std::string value(10'000, 'v');
    try {
      Producer::Sender sender(producer);
      for (int record = 0; record < 1000; ++record) {
        sender.send({.topic = "t", .value = value, .partition = partition}, {});
      }
      sender.flush({});
      outcomes[index] = "stored";
    } catch (const Error& error) {
      outcomes[index] = error.problem().code;
    }
  };
  {
    const std::jthread first(send_to, 0, 0);
    const std::jthread second(send_to, 1, 99);
    send_to(2, 1);
  }
  EXPECT_EQ(outcomes, (std::vector<std::string>{"stored", "kafka.no_topic", "stored"}));
}

TEST(KafkaSnapshotTracker, EndsWithTheLastTableThatIsExpected) {
  using enum EventTarget::CopyStage;
  using debezium::Notification;
  using Types = std::vector<Notification>;
  const Transaction transaction;
  const Event only_row{.transaction = transaction, .is_first = true, .is_last = true};
  SnapshotTracker snapshot;
  for (const char* owner : {"a", "b", "c"}) snapshot.note(owner, expected);
  snapshot.note("c", withdrawn);

  EXPECT_EQ(snapshot.note("a", started), (Types{Notification::started, Notification::in_progress}));
  EXPECT_EQ(snapshot.mark("a", only_row), "last_in_data_collection");
  EXPECT_EQ(snapshot.note("a", completed), Types{Notification::table_scan_completed});
  EXPECT_EQ(snapshot.note("b", started), Types{Notification::in_progress});
  EXPECT_EQ(snapshot.note("b", aborted), Types{Notification::aborted});
  EXPECT_EQ(snapshot.note("b", started), (Types{Notification::started, Notification::in_progress}));
  EXPECT_EQ(snapshot.mark("b", only_row), "last");
  EXPECT_EQ(snapshot.note("b", completed),
            (Types{Notification::table_scan_completed, Notification::completed}));
}

}  // namespace
}  // namespace rowtide::kafka
