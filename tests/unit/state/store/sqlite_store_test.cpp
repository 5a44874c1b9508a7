#include "state/store/sqlite/sqlite_store.h"

#include <gmock/gmock.h>

#include <array>

#include "clients/sqlite/database.h"
#include "scratch_folder.h"
#include "state/store/contract.h"
#include "state/store/record_text.h"

namespace rowtide {
namespace {

StoreOpener sqlite_stores() {
  return [folder = std::make_shared<ScratchFolder>()](const std::string& pipeline) {
    return open_sqlite_store(folder->path() / "store.db", pipeline);
  };
}

INSTANTIATE_TEST_SUITE_P(Sqlite, StoreContract, testing::Values(sqlite_stores));

class StoreTest : public testing::Test {
 protected:
  std::unique_ptr<Store> open(const std::string& pipeline) const {
    return open_sqlite_store(folder_.path() / "store.db", pipeline);
  }

  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = open("shop");
};

TEST_F(StoreTest, FormatOneGainsAClockAndOwnershipRecords) {
  store_->save_entity({.id = "e"});
  store_.reset();
  {
    sqlite::Database file(folder_.path() / "store.db", {"store", std::array{"", "", ""}});
    file.run("DROP TABLE clocks");
    file.run("DROP TABLE known_tables");
    file.run("DROP TABLE ownership");
    file.run("DROP TABLE foreign_rows");
    file.run("PRAGMA user_version = 1");
  }
  store_ = open("shop");
  EXPECT_EQ(store_->entities().size(), 1);
  EXPECT_EQ(store_->clock(), 0);
  EXPECT_FALSE(store_->ownership("t"));
  store_->save_clock(7);
  EXPECT_EQ(open("shop")->clock(), 7);
  EXPECT_EQ(open("other")->clock(), 0);
}

TEST_F(StoreTest, ARequestIsTakenOnceAndAnswered) {
  const auto clients_store = open("shop");
  Mailbox& client = *clients_store->mailbox();
  Mailbox& runner = *store_->mailbox();
  const std::uint64_t id = client.post_request("verify");
  EXPECT_FALSE(open("other")->mailbox()->take_request());
  EXPECT_EQ(runner.take_request().value_or(Request{}).body, "verify");
  EXPECT_FALSE(runner.take_request());
  EXPECT_EQ(client.answer(id), "");
  runner.answer_request(id, "equal");
  EXPECT_EQ(client.answer(id), "equal");
  runner.clear_requests();
  EXPECT_FALSE(client.answer(id));
}

TEST_F(StoreTest, ARecordThatIsNotJsonIsAnError) {
  EXPECT_THROW(from_text<EntityRecord>("{"), Error);
}

}  // namespace
}  // namespace rowtide
