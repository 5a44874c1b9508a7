#include "state/journal/sqlite/sqlite_journal.h"

#include <gmock/gmock.h>
#include <sqlite3.h>

#include <fstream>
#include <sstream>

#include "scratch_folder.h"
#include "state/journal/contract.h"

namespace rowtide {
namespace {

using testing::ElementsAre;

JournalOpener sqlite_journals() {
  return [folder = std::make_shared<ScratchFolder>()] {
    return open_sqlite_journal(folder->path() / "journal.db");
  };
}

INSTANTIATE_TEST_SUITE_P(Sqlite, JournalContract, testing::Values(sqlite_journals));

class JournalTest : public testing::Test, public ScratchFolder, public JournalUser {
 protected:
  JournalTest() : JournalUser([this] { return open_sqlite_journal(file()); }) {}

  std::filesystem::path file() const { return path() / "journal.db"; }

  void tamper(const char* sql) {
    journal_.reset();
    sqlite3* database = nullptr;
    sqlite3_open(file().c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
  }
};

TEST_F(JournalTest, NoticesAnEntryThatHasChanged) {
  append("a", "one");
  tamper("UPDATE entries SET entry = 'ona'");
  reopen();
  EXPECT_EQ(code_of([&] { read("a", 0); }), "journal.damaged");
  EXPECT_THROW(read("a", 0), JournalDamaged);
}

TEST_F(JournalTest, RefusesAFileOfALaterRelease) {
  tamper("PRAGMA user_version = 999");
  EXPECT_EQ(code_of([&] { reopen(); }), "journal.too_new");
}

TEST_F(JournalTest, OpensAFileOfFormatOneWhole) {
  append("a", "one");
  const std::string history = journal_->history();
  tamper("ALTER TABLE tail DROP COLUMN horizon; PRAGMA user_version = 1");
  reopen();
  EXPECT_EQ(journal_->history(), history);
  EXPECT_THAT(read("a", 0), ElementsAre("one"));
  EXPECT_EQ(journal_->horizon(), 1);
}

// Its entries have the number 0, and must wait for the rest of their transaction.
TEST_F(JournalTest, AFileOfFormatTwoThatEndsWithinATransactionHasNothingBelowItsHorizon) {
  journal_->append(std::array{Journal::Append{"a", "part"}}, {{"p"}, true});
  tamper("ALTER TABLE tail DROP COLUMN horizon; PRAGMA user_version = 2");
  reopen();
  EXPECT_EQ(journal_->tail(), (Journal::Tail{{"p"}, true, 0}));
  EXPECT_THAT(read("a", 0), ElementsAre("part"));
}

TEST_F(JournalTest, ItsFileShrinksOnceABacklogHasDrained) {
  constexpr std::size_t megabyte = std::size_t{1} << 20;
  const std::string entry(megabyte, 'x');
  for (int count = 0; count < 64; ++count) append("a", entry);
  append("b", "kept");
  ASSERT_GT(std::filesystem::file_size(file()), 40 * megabyte);

  journal_->trim({{"a", 64}});
  EXPECT_LT(std::filesystem::file_size(file()), 12 * megabyte);
  EXPECT_THAT(read("b", 0), ElementsAre("kept"));
}

TEST_F(JournalTest, AWipeLeavesNothingOfTrimmedEntries) {
  const auto bytes_on_disk = [&] {
    std::ostringstream all;
    for (const auto& each : std::filesystem::directory_iterator(path())) {
      if (each.file_size() > 0) all << std::ifstream(each.path()).rdbuf();
    }
    return all.str();
  };
  append("a", std::string(50'000, 'x') + "SECRET");
  append("a", "SECRET");
  append("a", "kept");
  journal_->trim({{"a", 2}});
  ASSERT_TRUE(bytes_on_disk().contains("SECRET"));
  EXPECT_TRUE(journal_->wipe_trimmed());
  EXPECT_FALSE(bytes_on_disk().contains("SECRET"));
  EXPECT_THAT(read("a", 2), ElementsAre("kept"));
}

TEST_F(JournalTest, RefusesAFileThatIsNoJournal) {
  journal_.reset();
  std::ofstream(file()) << std::string(4096, 'x');
  EXPECT_EQ(code_of([&] { reopen(); }), "journal.damaged");
  EXPECT_THROW(reopen(), JournalDamaged);
}

TEST_F(JournalTest, BeginsAnotherHistoryOnceAChangeHasMetDamage) {
  append("a", std::string(100'000, 'x'));
  const std::string history = journal_->history();
  journal_.reset();
  constexpr std::size_t page = 8192;  // The second is SQLite's map of the others.
  std::fstream(file()).seekp(page) << std::string(page, '\0');
  reopen();
  ASSERT_EQ(code_of([&] { journal_->trim({{"a", 1}}); }), "journal.damaged");

  append("a", "next");
  EXPECT_THAT(read("a", 1), ElementsAre("next"));
  reopen();
  EXPECT_NE(journal_->history(), history);
  EXPECT_EQ(journal_->range("a").first, 1);
  EXPECT_EQ(journal_->size(), 4);
}

}  // namespace
}  // namespace rowtide
