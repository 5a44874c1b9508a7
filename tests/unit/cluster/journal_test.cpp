#include "base/random_id.h"
#include "cluster/real_servers.h"
#include "hub/storage/sqlite_hub_store.h"
#include "hub/storage/vault.h"
#include "scratch_folder.h"
#include "state/journal/contract.h"
#include "state/journal/kafka/kafka_journal.h"
#include "state/journal/sqlite/sqlite_journal.h"

namespace rowtide {
namespace {

using testing::ElementsAre;

struct KeyedStore {
  ScratchFolder folder;
  std::unique_ptr<hub::HubStore> store = hub::open_sqlite_hub_store(folder.path());
  hub::Vault vault{folder.path() / "hub.key", *store};
};

const hub::Vault& hubs_vault() {
  static const KeyedStore keyed;
  return keyed.vault;
}

std::unique_ptr<KafkaJournal> open_topic(
    const std::string& topic, std::function<void()> confirm = [] {}) {
  return std::make_unique<KafkaJournal>(cluster::test_brokers(), topic, hubs_vault(),
                                        std::move(confirm), std::stop_token());
}

JournalOpener kafka_journals() {
  return [topic = random_id()] { return open_topic(topic); };
}

INSTANTIATE_TEST_SUITE_P(Kafka, JournalContract, testing::Values(kafka_journals));

class KafkaJournalTest : public testing::Test, public JournalUser {
 protected:
  KafkaJournalTest() : JournalUser(kafka_journals()) {}

  std::string topic() const { return dynamic_cast<KafkaJournal&>(*journal_).topic(); }

  std::int64_t first_record_in(int partition) const {
    const JournalClient client(RD_KAFKA_CONSUMER, cluster::test_brokers(), {});
    std::int64_t low = 0;
    std::int64_t high = 0;
    rd_kafka_query_watermark_offsets(client.get(), topic().c_str(), partition, &low, &high, 10'000);
    return low;
  }

  void delete_records(int partition) const {
    JournalClient(RD_KAFKA_CONSUMER, cluster::test_brokers(), {})
        .delete_records(topic(), {{partition, RD_KAFKA_OFFSET_END}}, {});
  }
};

TEST_F(KafkaJournalTest, AnEarlierOwnerCanNeitherAppendNorTrim) {
  append("a", "one");
  bool owns = true;
  const auto confirm = [&] {
    if (!owns) throw Error(cluster::fenced());
  };
  const auto appender = open_topic(topic(), confirm);
  const auto trimmer = open_topic(topic(), confirm);
  owns = false;
  reopen();

  const auto append_late = [&] {
    appender->append(std::array{Journal::Append{"a", "late"}}, {{"x"}});
  };
  EXPECT_EQ(code_of(append_late), "cluster.journal_failed");
  EXPECT_EQ(code_of(append_late), "cluster.fenced");
  EXPECT_EQ(code_of([&] { trimmer->trim({{"a", 1}}); }), "cluster.journal_failed");
  append("a", "two");
  reopen();
  EXPECT_THAT(read("a", 0), ElementsAre("one", "two"));
}

TEST_F(KafkaJournalTest, AnAppendThatItDidNotSeeCommitIsNotRepeated) {
  open_topic(topic())->append(std::array{Journal::Append{"a", "unseen"}}, {{"further"}});
  EXPECT_EQ(code_of([&] { append("a", "fenced"); }), "cluster.journal_failed");
  EXPECT_EQ(code_of([&] { append("a", "from the old tail"); }), "cluster.journal_failed");
  EXPECT_EQ(journal_->tail(), Journal::Tail{{"further"}});
  append("a", "next");
  EXPECT_THAT(read("a", 0), ElementsAre("unseen", "next"));
}

TEST_F(KafkaJournalTest, ATrimDeletesRecordsInPartitionsThatWereAddedLater) {
  for (const char* stream : {"a", "b", "c", "d", "e"}) {
    append(stream, "one");
    journal_->trim({{stream, 1}});
  }
  EXPECT_EQ(first_record_in(5), 1);
}

TEST_F(KafkaJournalTest, WritesItsOutlineWholeNowAndThenAndDeletesTheOlderChanges) {
  append("quiet", "kept");
  {
    TopicWriter aging(cluster::test_brokers(), topic(), hubs_vault(), {});
    aging.begin();
    aging.send_outline({5000, journal_->history(), journal_->tail()});
    aging.commit();
  }
  reopen();
  append("busy", "one");
  journal_->trim({{"busy", 1}});
  EXPECT_GT(first_record_in(outline_partition), 0);
  reopen();
  EXPECT_THAT(read("quiet", 0), ElementsAre("kept"));
}

TEST_F(KafkaJournalTest, NoticesEntriesThatSomebodyElseHasDeleted) {
  append("a", "one");
  delete_records(1);
  append("a", "two");
  EXPECT_EQ(code_of([&] { read("a", 0); }), "journal.damaged");
}

TEST_F(KafkaJournalTest, BeginsAnotherHistoryIfItsOutlineIsLost) {
  append("a", "one");
  const std::string history = journal_->history();
  delete_records(outline_partition);
  EXPECT_FALSE(open_topic(topic())->tail());
  EXPECT_EQ(code_of([&] { append("a", "fenced"); }), "cluster.journal_failed");
  append("a", "two");
  EXPECT_NE(journal_->history(), history);
  EXPECT_THAT(read("a", 1), ElementsAre("two"));
}

TEST_F(KafkaJournalTest, GoesOnFromATopicOfFormatOne) {
  using namespace std::string_literals;
  const std::string name = random_id();
  JournalClient client(RD_KAFKA_PRODUCER, cluster::test_brokers(), {});
  client.ensure_topic(name, 4, {});
  const auto send = [&](int partition, const std::string& key, std::string value) {
    rd_kafka_produce(client.topic(name).get(), partition, RD_KAFKA_MSG_F_COPY, value.data(),
                     value.size(), key.data(), key.size(), nullptr);
  };
  send(1, "\0\0\3\0"s, "old");
  send(0, "", "\1\1\1h\1\1p\1a\1\0\0\0\1\3\0"s);
  ASSERT_EQ(rd_kafka_flush(client.get(), 10'000), RD_KAFKA_RESP_ERR_NO_ERROR);

  journal_ = open_topic(name);
  append("a", "new");
  journal_ = open_topic(name);
  EXPECT_EQ(journal_->history(), "h");
  EXPECT_THAT(read("a", 0), ElementsAre("old", "new"));
}

TEST(RecordCipher, OpensOnlyWhatItSealedWhereItSealedIt) {
  const RecordCipher cipher(hubs_vault(), "topic");
  const std::string sealed = cipher.seal_piece(1, "key", "piece");
  EXPECT_EQ(cipher.open_piece(1, "key", sealed), "piece");
  EXPECT_FALSE(cipher.open_piece(2, "key", sealed));
  EXPECT_FALSE(cipher.open_piece(1, "other", sealed));
  EXPECT_FALSE(cipher.open_piece(1, "key", sealed.substr(1)));
  const KeyedStore other;
  const std::string foreign = RecordCipher(other.vault, "topic").seal_outline({});
  EXPECT_EQ(cluster::code_thrown_by([&] { cipher.open_outline(foreign); }), "journal.damaged");
  EXPECT_EQ(cluster::code_thrown_by([&] { cipher.open_outline("\4"); }), "journal.too_new");
}

TEST(RecordCipher, OpensAnOutlineOfFormatTwo) {
  const RecordCipher cipher(hubs_vault(), "topic");
  const std::string sealed =
      cipher.seal_piece(outline_partition, {}, "\2\11\1h\1\1p\1t\3\1\2\4\5\6\7");
  const Outline expected{9, "h", Journal::Tail{{"p"}}, {{"t", {3, {1, 2, 4}, {5, 6, 7}}}}};
  EXPECT_EQ(cipher.open_outline('\2' + sealed), expected);
}

TEST_F(KafkaJournalTest, ACopyHasTheOriginalsHistoryAndOffsets) {
  const ScratchFolder folder;
  const auto original = open_sqlite_journal(folder.path() / "journal.db");
  original->restart({"start"});
  original->append(std::to_array<Journal::Append>({{"a", "gone"}, {"a", "kept"}, {"b", "gone"}}),
                   {{"p"}, true});
  original->trim({{"a", 1}, {"b", 1}});
  const std::string name = random_id();
  open_topic(name)->copy(*original);

  journal_ = open_topic(name);
  EXPECT_EQ(journal_->history(), original->history());
  EXPECT_EQ(journal_->tail(), original->tail());
  EXPECT_THAT(read("a", 1), ElementsAre("kept"));
  EXPECT_EQ(journal_->range("b").first, 1);
  EXPECT_EQ(journal_->size(), 4);
}

}  // namespace
}  // namespace rowtide
