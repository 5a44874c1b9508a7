// What the engine makes of the parts of a table: in the catalog, and in the journal.

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <random>

#include "engine/capture/change_buffer.h"
#include "engine/lane/signals.h"
#include "engine/mirror/fold.h"
#include "engine/schema/source_change.h"

namespace rowtide {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Part partition(const std::string& id, std::vector<std::string> logged_by = {"root"}) {
  return {.id = id, .attachment = "/1", .storage = "file", .logged_by = std::move(logged_by)};
}

TableSchema partitioned(std::vector<Part> parts, std::vector<std::string> logged_by = {"root"}) {
  parts.insert(parts.begin(), {.id = "t", .logged_by = std::move(logged_by)});
  return {.columns = {{.id = 1, .name = "id"}, {.id = 2, .name = "v"}},
          .revision = {.parts = std::move(parts)},
          .is_partitioned = true};
}

std::vector<std::string> ids_of(const std::vector<const Part*>& parts) {
  std::vector<std::string> ids;
  ids.reserve(parts.size());
  for (const Part* part : parts) ids.push_back(part->id);
  return ids;
}

TEST(PartChanges, OnlyWhatTheLogMayHaveMissedIsRead) {
  Part born = partition("born");
  born.is_logged_from_creation = true;
  Part returned = partition("returned");
  returned.attachment = "/2";
  const TableSchema before = partitioned(
      {partition("stays"), partition("goes"), partition("returned"), partition("lapsed", {"old"})});
  const TableSchema now = partitioned({partition("stays", {"own", "root"}), returned,
                                       partition("lapsed", {"new"}), born, partition("attached")});
  const SourceChange change(before, now);
  EXPECT_EQ(change.unlogged_change(now.columns), "");
  EXPECT_THAT(ids_of(change.part_changes().unlogged),
              ElementsAre("returned", "lapsed", "attached"));
  EXPECT_THAT(ids_of(change.part_changes().lapsed), ElementsAre("returned", "lapsed"));
  EXPECT_THAT(ids_of(change.part_changes().departed), ElementsAre("goes"));
}

TEST(PartChanges, ANewPartitionIsReadIfItsTableWasOutOfTheLog) {
  Part born = partition("born", {"again"});
  born.is_logged_from_creation = true;
  const TableSchema before = partitioned({});
  const TableSchema now = partitioned({born}, {"again"});
  EXPECT_THAT(ids_of(SourceChange(before, now).part_changes().unlogged), ElementsAre("born"));
}

TEST(PartChanges, ATableAllOfWhosePartsLapsedIsCopiedWhole) {
  const TableSchema before = partitioned({partition("a"), partition("b")});
  const TableSchema now = partitioned({partition("a", {"again"})}, {"again"});
  const SourceChange change(before, now);
  EXPECT_TRUE(change.was_out_of_log());
  EXPECT_THAT(change.part_changes().unlogged, IsEmpty());
  EXPECT_THAT(ids_of(change.part_changes().departed), ElementsAre("b"));
}

class PartsInTheJournal : public testing::Test {
 protected:
  void insert(const Provenance& from, const std::string& key, const std::string& value = "v") {
    const std::vector row{Cell(key), Cell(value)};
    buffer.provenance(0, from);
    buffer.change(0, layout, {.after = row});
  }

  void take() {
    CutCounter counter(1, buffer.tables().size());
    for (auto& [table, entry] : buffer.take(counter).entries) entries.push_back(std::move(entry));
  }

  Fold& folded(bool keeps_departed_rows) {
    buffer.commit();
    take();
    fold_.emplace(selection, saved, Fold::Mode::by_value, 0, keeps_departed_rows);
    for (const std::string& entry : entries) read_entry(entry, *fold_);
    return *fold_;
  }

  static std::set<std::string> keys_of(const Rows& rows) {
    std::set<std::string> keys;
    for (const Row row : rows) keys.emplace(row.front().value());
    return keys;
  }

  const std::vector<TableName> tables{{"public", "t"}};
  ChangeBuffer buffer{tables, 1000};
  std::vector<std::string> entries;
  const SavedSchema saved{.source = partitioned({partition("a"), partition("b")})};
  const Selection selection{.columns = saved.source.columns, .key = {0}};
  const std::shared_ptr<const Layout> layout =
      std::make_shared<const Layout>(Layout{{.name = "id", .in_identity = true}, {.name = "v"}});

 private:
  std::optional<Fold> fold_;
};

TEST_F(PartsInTheJournal, EachChangeKeepsItsProvenanceWhereverEntriesAreCut) {
  std::mt19937 random(18);
  const std::vector<Provenance> sources{{"t", "a"}, {"t", "b"}, {"t", "gone"}, {"other", "a"}};
  std::map<std::size_t, std::set<std::string>> keys;
  std::size_t source = 0;
  buffer.provenance(0, sources[source]);
  for (int key = 0; key < 2000; ++key) {
    if (random() % 4 == 0) buffer.provenance(0, sources[source = random() % sources.size()]);
    const std::string text = std::to_string(key);
    const std::vector row{Cell(text), Cell("v")};
    buffer.change(0, layout, {.after = row});
    keys[source].insert(text);
    if (random() % 3 == 0) buffer.commit();
    if (random() % 5 == 0) take();
  }
  keys[0].merge(keys[1]);
  const Folded deleting = folded(false).result();
  EXPECT_EQ(keys_of(deleting.inserts), keys[0]);
  EXPECT_EQ(keys_of(deleting.marked), keys[2]);
  keys[0].merge(keys[2]);
  EXPECT_EQ(keys_of(folded(true).result().inserts), keys[0]);
}

TEST_F(PartsInTheJournal, TheShapeNeedsConfirmingOnlyAfterSomethingNew) {
  insert({"t", "a"}, "1");
  EXPECT_FALSE(folded(false).parts().is_redefined);
  insert({.table = "t", .part = "a", .is_redefined = true}, "2");
  EXPECT_TRUE(folded(false).parts().is_redefined);
}

TEST_F(PartsInTheJournal, AnotherTablesTruncationEmptiesNothing) {
  insert({"t", "a"}, "1");
  buffer.provenance(0, {"other", "other"});
  buffer.truncate(0);
  buffer.provenance(0, {"t", "b"});
  buffer.truncate_part(0, "b");
  const Fold& fold = folded(false);
  EXPECT_FALSE(fold.saw_truncate());
  EXPECT_THAT(fold.parts().truncated, ElementsAre("b"));
  EXPECT_THAT(keys_of(fold.result().inserts), ElementsAre("1"));
}

TEST_F(PartsInTheJournal, RowsOfAPartThatIsYetToBeReadAreLookedUp) {
  insert({"t", "a"}, "1");
  insert({"t", "b"}, "2");
  buffer.commit();
  take();
  Fold fold(selection, saved, Fold::Mode::by_value, 0);
  fold.distrust(std::vector<std::string>{"b"});
  for (const std::string& entry : entries) read_entry(entry, fold);
  const Folded result = fold.result();
  EXPECT_THAT(keys_of(result.inserts), ElementsAre("1"));
  EXPECT_THAT(keys_of(result.marked), ElementsAre("2"));
}

TEST_F(PartsInTheJournal, AChangeThatIsTooLargeLosesItsOldValuesFirst) {
  const std::string large(600, 'x');
  const std::vector before{Cell("1"), Cell(large)};
  const std::vector after{Cell("2"), Cell(large)};
  buffer.change(0, layout, {Operation::update, before, after});
  const Folded result = folded(false).result();
  EXPECT_LT(entries.front().size(), 1000U);
  EXPECT_THAT(keys_of(result.deletes), ElementsAre("1"));
  EXPECT_EQ(result.upserts[0][1].value(), large);

  insert({"t", "a"}, "3", large + large);
  EXPECT_THROW(folded(false), NeedsResync);
}

}  // namespace
}  // namespace rowtide
