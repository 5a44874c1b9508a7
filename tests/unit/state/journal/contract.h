#pragma once

#include <gmock/gmock.h>

#include <array>
#include <random>
#include <thread>

#include "base/problem.h"
#include "state/journal/journal.h"

// What every Journal must do.

namespace rowtide {

// Opens one journal, which is empty at first.
using JournalOpener = std::function<std::unique_ptr<Journal>()>;

class JournalUser {
 protected:
  explicit JournalUser(JournalOpener opener) : open(std::move(opener)) {
    journal_->restart({"start"});
  }

  void reopen() {
    journal_.reset();
    journal_ = open();
  }

  void append(std::string_view stream, std::string_view entry) {
    journal_->append(std::array{Journal::Append{stream, entry}}, {{"after"}});
  }

  std::vector<std::string> read(std::string_view stream, Offset from) {
    std::vector<std::string> entries;
    journal_->read(stream, from, [&](std::string_view entry) {
      entries.emplace_back(entry);
      return true;
    });
    return entries;
  }

  static std::string code_of(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      return error.problem().code;
    }
    return "no error";
  }

  const JournalOpener open;
  std::unique_ptr<Journal> journal_ = open();
};

class JournalContract : public testing::TestWithParam<JournalOpener (*)()>, public JournalUser {
 protected:
  JournalContract() : JournalUser(GetParam()()) {}
};

TEST_P(JournalContract, KeepsEntriesAndTailTogetherAcrossReopening) {
  const std::string history = journal_->history();
  const std::string binary("\0\xff", 2);
  journal_->append(std::to_array<Journal::Append>({{"a", "one"}, {"b", binary}, {"a", "two"}}),
                   {{"p1"}, true, cuts::span + 3});
  reopen();
  EXPECT_EQ(journal_->history(), history);
  EXPECT_EQ(journal_->tail(), (Journal::Tail{{"p1"}, true, cuts::span + 3}));
  EXPECT_THAT(read("a", 0), testing::ElementsAre("one", "two"));
  EXPECT_THAT(read("a", 1), testing::ElementsAre("two"));
  EXPECT_THAT(read("b", 0), testing::ElementsAre(binary));
  EXPECT_EQ(journal_->size(), 8);
  EXPECT_EQ(journal_->size("a", 1), 3);
}

TEST_P(JournalContract, OffsetsGoOnRisingAfterAllIsTrimmed) {
  append("a", "one");
  append("a", "two");
  journal_->trim({{"a", 99}});
  reopen();
  EXPECT_EQ(journal_->size(), 0);
  append("a", "three");
  EXPECT_EQ(journal_->range("a").first, 2);
  EXPECT_THAT(read("a", 2), testing::ElementsAre("three"));
  EXPECT_EQ(code_of([&] { read("a", 1); }), "journal.damaged");
}

TEST_P(JournalContract, RestartBeginsAnotherHistory) {
  journal_->append(std::array{Journal::Append{"a", "one"}}, {{"p"}, true, 7});
  const std::string history = journal_->history();
  journal_->restart({"later"});
  reopen();
  EXPECT_NE(journal_->history(), history);
  EXPECT_EQ(journal_->tail(), (Journal::Tail{{"later"}, false, 8}));
  EXPECT_EQ(journal_->range("a").first, 1);
  EXPECT_EQ(journal_->range("a").end, 1);
}

TEST_P(JournalContract, AReaderSeesEveryEntryOnceWhileAnotherAppends) {
  constexpr Offset count = 100;
  const std::jthread appender([&] {
    for (Offset offset = 0; offset < count; ++offset) append("a", std::to_string(offset));
  });
  for (Offset next = 0; next < count;) {
    for (const std::string& entry : read("a", next)) ASSERT_EQ(entry, std::to_string(next++));
    journal_->trim({{"a", next}});
  }
}

// There are more of them than a topic has partitions.
TEST_P(JournalContract, HundredsOfStreamsStayApart) {
  std::vector<std::string> names(300);
  std::vector<Journal::Append> appends;
  for (std::size_t index = 0; index < names.size(); ++index) {
    names[index] = "t" + std::to_string(index);
    appends.push_back({names[index], names[index]});
  }
  journal_->append(appends, {{"first"}});
  journal_->append(appends, {{"second"}});
  journal_->trim({{"t0", 2}, {"t128", 1}, {"t257", 2}});
  reopen();
  EXPECT_EQ(journal_->streams().size(), names.size());
  EXPECT_THAT(read("t128", 1), testing::ElementsAre("t128"));
  for (const char* name : {"t1", "t129", "t256", "t299"})
    EXPECT_THAT(read(name, 0), testing::ElementsAre(name, name));
  append("t0", "again");
  EXPECT_THAT(read("t0", 2), testing::ElementsAre("again"));
}

TEST_P(JournalContract, TakesEntriesOfManyMegabytes) {
  std::mt19937 random(1717);
  std::string large(std::size_t{5} << 20, '\0');
  for (char& byte : large) byte = static_cast<char>(random());
  journal_->append(std::to_array<Journal::Append>({{"a", large}, {"a", "small"}, {"a", large}}),
                   {{"p"}});
  reopen();
  EXPECT_TRUE(read("a", 0) == (std::vector<std::string>{large, "small", large}));
  EXPECT_TRUE(read("a", 2) == std::vector{large});
  EXPECT_EQ(journal_->size("a", 1), large.size() + 5);
}

TEST_P(JournalContract, AgreesWithAListUnderRandomAppendsTrimsAndReads) {
  std::mt19937 random(1717);
  const std::array<std::string, 6> names{"a", "b", "c", "d", "e", "f"};
  std::map<std::string, std::vector<std::string>> model;
  for (int round = 0; round < 40; ++round) {
    std::vector<std::pair<std::string, std::string>> made(1 + random() % 40);
    std::vector<Journal::Append> appends;
    for (auto& [name, entry] : made) {
      name = names.at(random() % names.size());
      entry = model[name].emplace_back(std::to_string(random()));
      appends.push_back({name, entry});
    }
    journal_->append(appends, {{std::to_string(round)}});
    if (round % 15 == 14) reopen();

    const std::string& name = made.front().first;
    const auto [first, end] = journal_->range(name);
    ASSERT_EQ(end, model[name].size());
    const Offset from = first + random() % (end - first);
    const std::vector<std::string> expected(model[name].begin() + static_cast<int>(from),
                                            model[name].end());
    std::size_t bytes = 0;
    for (const std::string& entry : expected) bytes += entry.size();
    ASSERT_EQ(journal_->size(name, from), bytes);
    if (round % 5 == 4) journal_->trim({{name, from}});
    ASSERT_EQ(read(name, from), expected);
  }
}

}  // namespace rowtide
