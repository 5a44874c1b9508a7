#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <limits>
#include <map>
#include <thread>

#include "connectors/singlestore/source/assembler.h"
#include "connectors/singlestore/source/epochs.h"
#include "connectors/singlestore/source/table_observer.h"
#include "connectors/singlestore/source/table_reader.h"
#include "connectors/singlestore/source/types.h"
#include "sdk/change_log.h"

namespace rowtide::singlestore {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

std::string decoded(std::string_view type, std::string_view sent) {
  std::string scratch;
  return std::string(Codec(source_type(type)).decode(sent, scratch));
}

std::string literal_of(std::string_view type, std::string_view value) {
  std::string out;
  Codec(source_type(type)).append_literal(out, value);
  return out;
}

TEST(SourceTypes, AreNamedInLowerCaseButForTheirLabels) {
  EXPECT_EQ(source_type("VECTOR(3, F32)").native, "vector(3, f32)");
  EXPECT_EQ(source_type("ENUM('Up','Down')").native, "enum('Up','Down')");
  EXPECT_EQ(source_type("something new").kind, Kind::other);
}

TEST(SourceCodec, GivesCanonicalText) {
  EXPECT_EQ(decoded("bit(16)", "\0\0\0\0\0\0\1\xff"s), "511");
  EXPECT_EQ(decoded("double", "1e15"), "1e+15");
  EXPECT_EQ(decoded("float", "0.100000001"), "0.1");
  EXPECT_EQ(decoded("time(6)", "-100:00:00.000000"), "-100:00:00");
  EXPECT_EQ(decoded("datetime", "2020-01-10 00:00:00"), "2020-01-10 00:00:00");
  EXPECT_EQ(decoded("timestamp(6)", "0000-00-00 00:00:00.000000"), "-infinity");
}

TEST(SourceCodec, QuotesWhatIsNoNumber) {
  EXPECT_EQ(literal_of("int(11)", "-12"), "-12");
  EXPECT_EQ(literal_of("int(11)", "1 OR 1"), "'1 OR 1'");
  EXPECT_EQ(literal_of("varchar(9)", "it's"), "'it''s'");
}

TEST(SourcePosition, KeepsItsStoredForm) {
  const Places places{{{"d", "t"}, {"7", {"ab", ""}, {1}, 300}}};
  EXPECT_EQ(to_position(places).encoded, "\x0dsinglestore 1\1d\1t\0017\xac\2\2\2ab\0\1\1"s);
  EXPECT_EQ(to_places(to_position(places)), places);
}

RC_GTEST_PROP(SourcePosition, IsReadOrIsAGap, (const std::string& rest)) {
  try {
    const Places places = to_places({to_position({}).encoded + rest});
    RC_ASSERT(to_places(to_position(places)) == places);
  } catch (const Gap&) {
    RC_ASSERT(!rest.empty());
  }
}

TEST(ImportedOffsets, AreReadAsPeopleTypeThem) {
  EXPECT_THAT(parse_offsets(" 00fF , NULL,null\n"), ElementsAre("\0\xff"s, "", ""));
  EXPECT_EQ(format_offsets(parse_offsets("00fF, NULL")), "00ff,null");
  for (const char* typed : {"", "abc", "0x00", "00,", "'00'"}) {
    EXPECT_THROW(parse_offsets(typed), Error) << typed;
  }
}

TEST(SourceChunks, AreOpenAtBothEnds) {
  EXPECT_THAT(ranges_of("k", 0, 90, 3),
              ElementsAre("WHERE k < 30", "WHERE k >= 30 AND k < 60", "WHERE k >= 60"));
  EXPECT_THAT(ranges_of("k", 5, 6, 3), ElementsAre(""));
  using Limits = std::numeric_limits<std::int64_t>;
  EXPECT_THAT(ranges_of("k", Limits::min(), Limits::max(), 2),
              ElementsAre("WHERE k < -1", "WHERE k >= -1"));
}

// Each step is a record of one of three partitions: a commit, or an insert of that many kB.
RC_GTEST_PROP(TransactionAssembler, KeepsEachPartitionsOrderInBoundedMemory, ()) {
  const auto steps = *rc::gen::container<std::vector<std::pair<std::uint32_t, std::size_t>>>(
      rc::gen::pair(rc::gen::inRange(0U, 3U), rc::gen::element<std::size_t>(0, 1, 90)));
  std::map<std::uint32_t, std::vector<std::string>> sent;
  std::map<std::uint32_t, std::vector<std::string>> received;
  std::size_t held = 0;
  Place place{.offsets = Offsets(3)};
  TransactionAssembler assembler({.columns = {{.name = "v"}}}, 3, [&](const TransactionPart& part) {
    advance(place, part);
    std::vector<std::string>& log = received[part.transaction.partition];
    unpack_changes(part, [&](const Change& change) {
      log.emplace_back(change.place);
      held -= change.after[0].value().size();
    });
    if (part.commit_offset) log.push_back(*part.commit_offset);
  });

  std::uint64_t inserts = 0;
  const auto add = [&](std::uint32_t partition, std::size_t kilobytes) {
    const std::string value(kilobytes * 1000, 'x');
    const Cell cell(value);
    const std::string offset = std::to_string(sent[partition].size());
    sent[partition].push_back(offset);
    held += value.size();
    inserts += kilobytes > 0 ? 1 : 0;
    assembler.add({.kind = kilobytes > 0 ? Record::Kind::change : Record::Kind::commit,
                   .partition = partition,
                   .offset = offset,
                   .row = {&cell, 1}});
    RC_ASSERT(held < TransactionAssembler::most_held_bytes);
  };
  for (const auto& [partition, kilobytes] : steps) add(partition, kilobytes);
  for (const std::uint32_t partition : {0U, 1U, 2U}) add(partition, 0);

  RC_ASSERT(received == sent);
  RC_ASSERT(place.midway.empty() && !assembler.has_open_transaction());
  RC_ASSERT(place.least_rows == inserts);
}

TEST(Epochs, AWatermarkEndsOnlyItsTablesEpoch) {
  const TableName table{"d", "t"};
  Epochs epochs(1h);
  const Epochs::Epoch first = epochs.current(table);
  const Epochs::Epoch others = epochs.current({"d", "other"});
  {
    const std::jthread marking([&] { epochs.begin_with(table, "m"); });
    epochs.pause({&first, 1}, 1h, {});
  }
  epochs.end_expired();

  const std::uint64_t second = epochs.current(table).number;
  EXPECT_FALSE(others.over.stop_requested());
  EXPECT_THAT(epochs.watermarks(table, 0, first.number), IsEmpty());
  EXPECT_THAT(epochs.watermarks(table, 0, second), ElementsAre("m"));
  epochs.forget_watermarks(table, second);
  EXPECT_THAT(epochs.watermarks(table, 0, second), IsEmpty());
}

TEST(Epochs, EndWhenTheyAreOld) {
  Epochs epochs(0ms);
  const Epochs::Epoch first = epochs.current({"d", "t"});
  epochs.end_expired();
  EXPECT_TRUE(first.over.stop_requested());
}

TEST(StreamQueue, GivesItemsInOrderAFewAtATime) {
  constexpr std::size_t count = 40;
  StreamQueue queue;
  const std::jthread reader([&](Stop stop) {
    for (std::size_t index = 0; index < count; ++index) {
      queue.put({index, TransactionPart{.changes = std::string(100'000, 'x')}}, stop);
    }
  });
  for (std::size_t next = 0; next < count;) {
    const std::vector<StreamItem> taken = queue.take(1h, {});
    EXPECT_LE(taken.size(), 3);
    for (const StreamItem& item : taken) EXPECT_EQ(item.table, next++);
  }

  queue.fail(std::make_exception_ptr(table_changed({"d", "t"})));
  EXPECT_THROW(queue.take(1h, {}), Error);
}

}  // namespace
}  // namespace rowtide::singlestore
