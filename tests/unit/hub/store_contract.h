#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>

#include "base/problem.h"
#include "base/threads.h"
#include "hub/storage/hub_store.h"

// What every HubStore must do.

namespace rowtide::hub {

// Opens one store, which is empty at first.
using HubStoreOpener = std::function<std::unique_ptr<HubStore>()>;

class HubStoreContract : public testing::TestWithParam<HubStoreOpener (*)()> {
 protected:
  const HubStoreOpener open = GetParam()();
  const std::unique_ptr<HubStore> opened_ = open();
  HubStore& store_ = *opened_;
};

TEST_P(HubStoreContract, KeepsCollectionsApartAndInOrder) {
  store_.put("one", "b", "1");
  store_.put("one", "B", "2");
  store_.put("one", "b", "3");
  store_.put("two", "b", "4");
  EXPECT_TRUE(store_.remove("two", "b"));
  EXPECT_FALSE(store_.remove("two", "b"));

  const auto records = open()->list("one");
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[0].key + records[0].value + records[1].key + records[1].value, "B2b3");
  EXPECT_EQ(store_.get("two", "b"), std::nullopt);
  EXPECT_EQ(store_.get("one", std::string_view("\0\xff", 2)), std::nullopt);
  EXPECT_THAT(store_.collections(), testing::ElementsAre("one"));
}

TEST_P(HubStoreContract, TrimsALogAndPagesThroughIt) {
  for (std::uint64_t id = 1; id <= 5; ++id)
    EXPECT_EQ(store_.append("log", std::to_string(id), 3), id);
  EXPECT_EQ(store_.append("other", "x", 3), 1);
  const auto page = store_.read("log", UINT64_MAX, 2);
  ASSERT_EQ(page.size(), 2);
  EXPECT_EQ(page[0].value + page[1].value, "54");
  EXPECT_EQ(store_.read("log", page[1].id, 10).size(), 1);
  EXPECT_THAT(store_.logs(), testing::ElementsAre("log", "other"));
}

TEST_P(HubStoreContract, ATransactionIsWholeAndAlone) {
  EXPECT_THROW(store_.transaction([&] {
    store_.append("log", "nested", 10);
    store_.put("counts", "n", "9");
    throw Cancelled();
  }),
               Cancelled);
  EXPECT_TRUE(store_.read("log", HubStore::end_of_log, 1).empty());

  const auto add_one = [&] {
    store_.put("counts", "n",
               std::to_string(std::stoi(store_.get("counts", "n").value_or("0")) + 1));
  };
  for_each_in_parallel(20, 4, [&](std::size_t, Stop) { store_.transaction(add_one); }, {});
  EXPECT_EQ(store_.get("counts", "n"), "20");
}

}  // namespace rowtide::hub
