#include "state/journal/entry.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>

#include "engine/capture/change_buffer.h"

namespace rowtide {
namespace {

// Each record as one line, a change together with the layout and transaction that hold for it.
class Transcript final : public EntryVisitor {
 public:
  static std::string line(std::uint64_t transaction, const Layout& layout, const Change& change) {
    return std::to_string(transaction) + layout.front().name +
           std::to_string(static_cast<int>(change.operation)) + packed(change.before) + '/' +
           packed(change.after);
  }

  void read(std::string_view entry) {
    layout_.clear();
    transaction_ = 0;
    read_entry(entry, *this);
  }

  void layout(const Layout& layout) override { layout_ = layout; }
  void transaction(const Transaction& transaction) override { transaction_ = transaction.id; }
  void change(const Change& change) override {
    lines.push_back(line(transaction_, layout_, change));
  }
  void truncate() override { lines.emplace_back("truncate"); }
  void invalidate(std::string_view reason) override { lines.emplace_back(reason); }
  void restart() override { lines.emplace_back("restart"); }

  std::vector<std::string> lines;

 private:
  Layout layout_;
  std::uint64_t transaction_ = 0;
};

std::shared_ptr<const Layout> two_columns(const std::string& first) {
  return std::make_shared<const Layout>(Layout{{first, "23", true}, {"v", "25", false}});
}

TEST(Entry, ItsRecordsStayAsTheyAre) {
  EntryWriter writer;
  const std::array before{Cell("1"), Cell::unchanged()};
  const std::array after{Cell("2"), Cell::null()};
  const Transaction transaction{
      300, std::chrono::sys_time<std::chrono::microseconds>(std::chrono::microseconds(5))};
  const auto layout = two_columns("k");
  writer.change(transaction, layout, {Operation::insert, {}, after});
  writer.change(transaction, layout, {Operation::update, {}, after});
  writer.change(transaction, layout, {Operation::update, before, after});
  writer.change(transaction, layout, {Operation::remove, before, {}});
  writer.truncate(transaction);
  writer.invalidate("why");
  writer.restart();
  writer.commit();

  using namespace std::string_literals;
  EXPECT_EQ(writer.take_committed(7),
            "\4\10\3\7"
            "L\2\1k\00223\1\1v\00225\0"
            "T\254\2\5"
            "I\0032\0U\0032\0B\0031\1\0032\0D\0031\1XV\3whyR"s);
}

TEST(Entry, ARedactedLayoutOfFormatTwoStaysAsItIs) {
  EntryWriter writer;
  const auto layout = std::make_shared<const Layout>(
      Layout{{"k", "t", true}, {"v", "t", false, Redaction::masked, "m"}});
  writer.change({}, layout, {Operation::insert, {}, std::array{Cell("1"), Cell("*")}});

  using namespace std::string_literals;
  EXPECT_EQ(writer.take_all(7), "\1\2\2\7H\2\1k\1t\1\0\0\1v\1t\0\2\1mT\0\0I\0031\3*"s);
  EXPECT_THROW(Transcript().read("\0\0\1H\1\1k\1t\1\4\0"s), std::out_of_range);
}

TEST(Entry, OneFromBeforeCutsHasTheNumberZero) {
  using namespace std::string_literals;
  const std::string entry = "\1\1\1L\1\1k\1t\1T\5\0I\0031"s;
  EXPECT_EQ(read_entry_header(entry).cut, 0);
  EXPECT_TRUE(read_entry_header(entry).ends_transaction);
  Transcript read;
  read.read(entry);
  const std::array row{Cell("1")};
  EXPECT_THAT(read.lines, testing::ElementsAre(Transcript::line(5, {{"k"}}, {.after = row})));
}

TEST(Entry, KeepsAnyCutBesideItsRecords) {
  EXPECT_TRUE(rc::check([](Cut cut, bool has_committed, const std::string& value) {
    const auto layout = two_columns("k");
    const std::array row{Cell("1"), Cell(value)};
    EntryWriter writer;
    writer.change({9}, layout, {.after = row});
    if (has_committed) writer.commit();
    const std::string entry = writer.take_all(cut);

    const EntryHeader header = read_entry_header(entry);
    RC_ASSERT(header.cut == cut);
    RC_ASSERT(header.ends_transaction == has_committed);
    Transcript read;
    read.read(entry);
    RC_ASSERT(read.lines == std::vector{Transcript::line(9, *layout, {.after = row})});
  }));
}

TEST(Entry, ItsFirstCommitIsFoundBehindWhateverPrecedesIt) {
  EXPECT_TRUE(rc::check([](std::int64_t micros, const std::string& detail, bool has_part) {
    const CommitTime first{std::chrono::microseconds(micros)};
    EntryWriter writer;
    writer.restart();
    writer.invalidate(detail);
    writer.doubt(detail);
    RC_ASSERT(!read_first_commit(EntryWriter(writer).take_all(1)));
    if (has_part) writer.provenance({detail, detail});
    const std::array row{Cell("1"), Cell("2")};
    writer.change({.committed_at = first, .detail = detail}, two_columns("k"), {.after = row});
    writer.commit();
    writer.truncate({});
    RC_ASSERT(read_first_commit(writer.take_all(1)) == first);
  }));
}

TEST(Entry, BytesThatEndEarlyAreRefused) {
  using namespace std::string_literals;
  EXPECT_THROW(Transcript().read("\1\2\1L\1\1k\1x\1I\77short"s), std::out_of_range);
  EXPECT_THROW(Transcript().read("\0\0\1?"s), std::out_of_range);
  EXPECT_THROW(read_entry_header("\0\0\3"s), std::out_of_range);
}

TEST(ChangeBuffer, EntriesReadAloneWhereverTheyAreCut) {
  EXPECT_TRUE(rc::check([] {
    const std::array layouts{two_columns("a"), two_columns("a"), two_columns("b")};
    const std::array<TableName, 2> tables;
    ChangeBuffer buffer(tables);
    CutCounter counter(1, tables.size());
    std::array<Transcript, 2> read;
    std::array<std::vector<std::string>, 2> written;
    const auto take = [&] {
      for (const auto& [table, entry] : buffer.take(counter).entries) {
        RC_ASSERT(read_entry_header(entry).ends_transaction);
        const std::size_t lines_before = read[table].lines.size();
        read[table].read(entry);
        RC_ASSERT(read_entry_header(entry).changes == read[table].lines.size() - lines_before);
      }
    };

    for (std::uint64_t id = 1, count = *rc::gen::inRange(1UL, 8UL); id <= count; ++id) {
      buffer.begin({id});
      for (int left = *rc::gen::inRange(0, 5); left > 0; --left) {
        const std::size_t table = *rc::gen::inRange(0UL, 2UL);
        const auto& layout = *rc::gen::elementOf(layouts);
        const auto value = *rc::gen::arbitrary<std::string>();
        const std::array row{Cell(value), *rc::gen::element(Cell::null(), Cell::unchanged())};
        const Change change = *rc::gen::element(
            Change{Operation::insert, {}, row}, Change{Operation::update, {}, row},
            Change{Operation::update, row, row}, Change{Operation::remove, row, {}});
        buffer.change(table, layout, change);
        written[table].push_back(Transcript::line(id, *layout, change));
        if (*rc::gen::arbitrary<bool>()) take();
      }
      buffer.commit();
    }
    take();
    RC_ASSERT(read[0].lines == written[0]);
    RC_ASSERT(read[1].lines == written[1]);
  }));
}

TEST(ChangeBuffer, ALargeTransactionIsUnfinishedUntilItCommits) {
  const std::array<TableName, 1> tables;
  ChangeBuffer buffer(tables);
  CutCounter counter(1, tables.size());
  const std::string large(ChangeBuffer::full_at, 'x');
  const std::array row{Cell("1"), Cell(large)};
  buffer.begin({1});
  buffer.change(0, two_columns("k"), {Operation::insert, {}, row});
  ASSERT_TRUE(buffer.is_full());

  const ChangeBuffer::Taken part = buffer.take(counter);
  ASSERT_EQ(part.entries.size(), 1);
  EXPECT_FALSE(read_entry_header(part.entries[0].second).ends_transaction);
  EXPECT_TRUE(part.unfinished);
  EXPECT_TRUE(buffer.take(counter).unfinished);
  buffer.commit();
  EXPECT_FALSE(buffer.take(counter).unfinished);
}

TEST(ChangeBuffer, WholeTransactionsDoNotShareAnAppendWithPartOfALargeOne) {
  const std::array<TableName, 1> tables;
  ChangeBuffer buffer(tables);
  CutCounter counter(1, tables.size());
  const std::string large(ChangeBuffer::full_at, 'x');
  buffer.begin({1});
  buffer.change(0, two_columns("k"), {.after = std::array{Cell("1"), Cell("small")}});
  buffer.commit();
  buffer.begin({2});
  buffer.change(0, two_columns("k"), {.after = std::array{Cell("2"), Cell(large)}});

  const ChangeBuffer::Taken whole = buffer.take(counter);
  EXPECT_FALSE(whole.unfinished);
  EXPECT_EQ(read_entry_header(whole.entries.at(0).second).changes, 1);
  counter.close();
  const ChangeBuffer::Taken part = buffer.take(counter);
  EXPECT_TRUE(part.unfinished);
  EXPECT_LT(read_entry_header(whole.entries.at(0).second).cut, counter.horizon());
  EXPECT_EQ(read_entry_header(part.entries.at(0).second).cut, counter.horizon());
}

}  // namespace
}  // namespace rowtide
