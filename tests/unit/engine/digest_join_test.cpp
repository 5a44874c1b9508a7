#include "engine/verify/digest_join.h"

#include <gmock/gmock.h>

#include <array>
#include <map>

#include "model/packing.h"
#include "scratch_folder.h"

namespace rowtide {
namespace {

TEST(Spill, GroupsStaySmallAndKeepEqualKeysTogether) {
  const ScratchFolder folder;
  Spill spill(folder.path());
  const std::string padding(200, 'x');
  constexpr int keys = 20'000;
  for (int n = 0; n < 2 * keys; ++n) spill.add({std::to_string(n % keys), padding});

  int seen = 0;
  spill.read_groups(20'000, [&](const std::vector<Spill::Record>& records) {
    EXPECT_LE(records.size(), 100);
    std::map<std::string_view, int> counts;
    for (const Spill::Record& record : records)
      counts[record.key] += record.value == padding ? 1 : 9;
    EXPECT_THAT(counts, testing::Each(testing::Pair(testing::_, 2)));
    seen += static_cast<int>(counts.size());
  });
  EXPECT_EQ(seen, keys);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(DigestJoin, FindsExactlyWhatDoesNotMatch) {
  const ScratchFolder folder;
  DigestJoin digests(folder.path());
  const auto row = [](std::string_view address, Cell first, Cell second) {
    Rows rows(3);
    rows.append(std::array{Cell(address), first, second});
    return rows;
  };
  const auto expect = [&](const Rows& stored) {
    digests.expect(stored, stored.project(std::array<std::size_t, 1>{0}));
  };
  for (const char* address : {"equal", "missing", "twice", "shifted"}) {
    expect(row(address, Cell("ab"), Cell("c")));
  }
  expect(row("null", Cell(""), Cell("")));
  for (const char* address : {"equal", "extra", "twice", "twice"}) {
    digests.find(row(address, Cell("ab"), Cell("c")));
  }
  digests.find(row("shifted", Cell("a"), Cell("bc")));
  digests.find(row("null", Cell(""), Cell::null()));

  std::map<std::string, std::string> found;
  digests.mismatches([&](std::string_view address, std::string_view key) {
    found[std::string(address)] = key.empty() ? "" : Unpacker(key).cell().value();
  });
  const std::map<std::string, std::string> expected{{"extra", ""},
                                                    {"missing", "missing"},
                                                    {"null", "null"},
                                                    {"shifted", "shifted"},
                                                    {"twice", "twice"}};
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace rowtide
