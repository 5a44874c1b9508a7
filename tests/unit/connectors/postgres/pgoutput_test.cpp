#include "connectors/postgres/source/pgoutput.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// Builds a message as the server would.
struct Message {
  explicit Message(char tag) : bytes(1, tag) {}

  template <typename T>
  Message& put(T number) {
    append_integer(bytes, number);
    return *this;
  }
  Message& name(std::string_view text) {
    bytes.append(text).push_back('\0');
    return *this;
  }
  Message& sized(std::string_view text) {
    put(static_cast<std::uint32_t>(text.size())).bytes.append(text);
    return *this;
  }
  Message& tuple(char kind, const std::vector<Cell>& cells) {
    put(kind).put(static_cast<std::uint16_t>(cells.size()));
    for (const Cell cell : cells) {
      cell.has_value() ? put('t').sized(cell.value()) : put(cell.is_null() ? 'n' : 'u');
    }
    return *this;
  }

  std::string bytes;
};

Message begin_message() { return Message('B').put(Lsn{90}).put(std::int64_t{1'000'000}).put(77U); }
Message commit_message() { return Message('C').put('\0').put(Lsn{90}).put(Lsn{100}).put(Lsn{0}); }

// (id integer, `second` varchar(5)), where id is the identity.
Message relation_message(std::uint32_t oid, std::string_view second = "v") {
  Message message('R');
  message.put(oid).name("public").name(fmt::format("r{}", oid)).put('d').put(std::uint16_t{2});
  message.put('\1').name("id").put(23U).put(-1);
  return message.put('\0').name(second).put(1043U).put(9);
}

Message insert_message(std::uint32_t oid) {
  return Message('I').put(oid).tuple('N', {Cell("1"), Cell("a")});
}

class Pgoutput : public testing::Test, public ChangeSink, public Router {
 protected:
  void SetUp() override {
    feed(begin_message());
    for (const std::uint32_t oid : {10U, 21U, 22U, 99U}) feed(relation_message(oid));
    events.clear();
  }

  void feed(const Message& message) { decoder.decode(message.bytes, "", *this, {}); }

  // Table 0 is relation 10. Table 1 has the partitions 21 and 22, and table 2 is 22 alone.
  std::map<std::uint32_t, std::vector<std::size_t>> routes{{10, {0}}, {21, {1}}, {22, {1, 2}}};
  std::map<std::uint32_t, std::vector<std::size_t>> doubts;
  std::vector<std::string> columns;
  int routings = 0;
  std::vector<std::string> provenances;
  std::vector<std::string> events;
  std::vector<std::shared_ptr<const Layout>> layouts;
  Transaction begun;
  PgoutputDecoder decoder{*this, "rowtide:shop"};

 private:
  // A table's root is its number and 100.
  Route route(std::uint32_t oid, const TableName&, const Layout&, std::uint32_t, Stop) override {
    ++routings;
    Route found{.doubted = doubts[oid]};
    for (const std::size_t table : routes[oid]) {
      found.placements.push_back({table, static_cast<std::uint32_t>(table) + 100, true, columns});
    }
    return found;
  }
  bool covers_table(std::uint32_t root, std::span<const std::uint32_t> relations, Stop) override {
    return relations.size() == (root == 101 ? 2U : 1U);
  }

  void provenance(std::size_t table, const Provenance& from) override {
    provenances.push_back(
        fmt::format("{}: {}/{}{}", table, from.table, from.part, from.is_redefined ? " anew" : ""));
  }
  void doubt(std::size_t table, const TableName& part) override {
    events.push_back(fmt::format("doubt {}: {}", table, to_string(part)));
  }
  void begin(const Transaction& transaction) override { begun = transaction; }
  void change(std::size_t table, const std::shared_ptr<const Layout>& layout,
              const Change& change) override {
    const auto show = [](Cell cell) -> std::string_view {
      if (cell.is_unchanged()) return "?";
      return cell.is_null() ? "NULL" : cell.value();
    };
    events.push_back(fmt::format("{}{} ({}) ({})", "IUD"[static_cast<int>(change.operation)], table,
                                 sql::list(change.before, show), sql::list(change.after, show)));
    layouts.push_back(layout);
  }
  void truncate(std::size_t table) override { events.push_back(fmt::format("truncate {}", table)); }
  void invalidate(std::size_t table, std::string_view reason) override {
    events.push_back(fmt::format("invalidate {}: {}", table, reason));
  }
  void watermark(std::string_view token) override { events.emplace_back(token); }
  void commit() override { events.emplace_back("commit"); }
};

TEST_F(Pgoutput, ATransactionEndsWhereItsCommitRecordEnds) {
  EXPECT_EQ(begun.id, 77U);
  EXPECT_EQ(begun.committed_at.time_since_epoch(), 946'684'801s);
  EXPECT_TRUE(decoder.in_transaction());
  feed(commit_message());
  EXPECT_FALSE(decoder.in_transaction());
  EXPECT_EQ(decoder.committed(), 100U);
  EXPECT_THAT(events, ElementsAre("commit"));
}

TEST_F(Pgoutput, NullsMeanUnknownOnlyOutsideTheIdentityOfAKeyTuple) {
  const std::vector old_row{Cell("1"), Cell::null()};
  feed(Message('U').put(10U).tuple('N', {Cell("1"), Cell::unchanged()}));
  feed(Message('U').put(10U).tuple('K', old_row).tuple('N', {Cell("2"), Cell::null()}));
  feed(Message('U').put(10U).tuple('O', old_row).tuple('N', {Cell("1"), Cell("")}));
  feed(Message('D').put(10U).tuple('K', old_row));
  feed(Message('D').put(10U).tuple('O', old_row));
  EXPECT_THAT(events, ElementsAre("U0 () (1, ?)", "U0 (1, ?) (2, NULL)", "U0 (1, NULL) (1, )",
                                  "D0 (1, ?) ()", "D0 (1, NULL) ()"));
}

TEST_F(Pgoutput, AChangeGoesToEveryTableThatItBelongsToAndNoOther) {
  feed(insert_message(22));
  feed(insert_message(99));
  EXPECT_THAT(events, ElementsAre("I1 () (1, a)", "I2 () (1, a)"));
}

TEST_F(Pgoutput, EqualLayoutsAreOneObject) {
  feed(insert_message(10));
  feed(relation_message(10));
  feed(insert_message(10));
  feed(insert_message(21));
  feed(relation_message(10, "renamed"));
  feed(insert_message(10));
  EXPECT_EQ(*layouts[0], (Layout{{"id", "23:-1", true}, {"v", "1043:9", false}}));
  EXPECT_THAT(layouts, ElementsAre(layouts[0], layouts[0], layouts[0], testing::Ne(layouts[0])));
}

TEST_F(Pgoutput, ARelationIsRoutedAgainAfterAWatermark) {
  feed(insert_message(99));
  routes[99] = {1};
  feed(insert_message(99));
  feed(Message('M').put('\1').put(Lsn{1}).name("rowtide:shop").sized("marker"));
  feed(insert_message(99));
  feed(insert_message(99));
  EXPECT_EQ(layouts.size(), 2U);
  EXPECT_EQ(routings, 2);
}

TEST_F(Pgoutput, TheSinkHearsWhenThePartIsAnotherOrIsDescribedAgain) {
  for (const std::uint32_t oid : {21U, 21U, 10U, 21U, 22U, 21U}) feed(insert_message(oid));
  feed(relation_message(21));
  feed(insert_message(21));
  EXPECT_THAT(provenances, ElementsAre("1: 101/21 anew", "0: 100/10 anew", "1: 101/22 anew",
                                       "2: 102/22 anew", "1: 101/21", "1: 101/21 anew"));
}

TEST_F(Pgoutput, AChildsOwnColumnsStayOutOfItsParent) {
  columns = {"id"};
  feed(Message('U').put(10U).tuple('O', {Cell("1"), Cell("a")}).tuple('N', {Cell("2"), Cell("b")}));
  EXPECT_THAT(events, ElementsAre("U0 (1) (2)"));
  EXPECT_EQ(*layouts[0], (Layout{{"id", "23:-1", true}}));
}

TEST_F(Pgoutput, ChangesThatCannotBePlacedLeaveOneDoubt) {
  doubts[99] = {1};
  feed(insert_message(99));
  feed(insert_message(99));
  EXPECT_THAT(events, ElementsAre("doubt 1: public.r99"));
}

TEST_F(Pgoutput, TruncatingSomePartitionsInvalidatesTheirParent) {
  feed(Message('T').put(3U).put('\0').put(21U).put(99U).put(22U));
  feed(Message('T').put(1U).put('\0').put(22U));
  EXPECT_THAT(events,
              ElementsAre("truncate 1", "truncate 2",
                          "invalidate 1: the partition public.r22 was truncated", "truncate 2"));
}

TEST_F(Pgoutput, OnlyThisPipelinesTransactionalMessagesAreWatermarks) {
  feed(Message('M').put('\1').put(Lsn{1}).name("rowtide:shop2").sized("another's"));
  feed(Message('M').put('\0').put(Lsn{1}).name("rowtide:shop").sized("loose"));
  feed(Message('M').put('\1').put(Lsn{1}).name("rowtide:shop").sized("ours"));
  EXPECT_THAT(events, ElementsAre("ours"));
}

TEST_F(Pgoutput, IgnoresOriginsTypesAndStrayAborts) {
  for (const char tag : {'O', 'Y', 'A'}) feed(Message(tag).put(std::uint64_t{1}));
  EXPECT_THAT(events, IsEmpty());
}

TEST_F(Pgoutput, RefusesMalformedMessagesBeforeDeliveringAnything) {
  const Message update =
      Message('U').put(10U).tuple('K', {Cell("1"), Cell()}).tuple('N', {Cell("2"), Cell("b")});
  for (Message message : {update, relation_message(10)}) {
    while (!message.bytes.empty()) {
      message.bytes.pop_back();
      EXPECT_THROW(feed(message), Error) << message.bytes.size();
    }
  }
  EXPECT_THROW(feed(Message('?')), Error);
  EXPECT_THROW(feed(insert_message(11)), Error);
  EXPECT_THROW(feed(Message('I').put(10U).tuple('N', {Cell("1")})), Error);
  EXPECT_THROW(feed(Message('D').put(10U).tuple('N', {Cell("1"), Cell()})), Error);
  EXPECT_THROW(feed(begin_message()), Error);
  EXPECT_THAT(events, IsEmpty());
}

}  // namespace
}  // namespace rowtide::postgres
