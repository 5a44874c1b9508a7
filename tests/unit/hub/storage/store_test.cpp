#include <gmock/gmock.h>

#include "hub/pipelines/allowances.h"
#include "hub/scratch_hub.h"
#include "hub/store_contract.h"

namespace rowtide::hub {
namespace {

HubStoreOpener sqlite_hub_stores() {
  return [folder = std::make_shared<ScratchFolder>()] {
    return open_sqlite_hub_store(folder->path());
  };
}

INSTANTIATE_TEST_SUITE_P(Sqlite, HubStoreContract, testing::Values(sqlite_hub_stores));

using HubStoreTest = HubTest;

TEST_F(HubStoreTest, ASealedTextOpensOnlyWholeAndForItsOwner) {
  const std::string secret("pass\0word", 9);
  const std::string sealed = hub_.vault.seal(secret, "a");
  EXPECT_NE(sealed, hub_.vault.seal(secret, "a"));
  EXPECT_EQ(open_hub().vault.open(sealed, "a"), secret);
  EXPECT_THROW(hub_.vault.open(sealed, "b"), Error);
  for (std::size_t size = 0; size + 2 < sealed.size(); ++size) {
    EXPECT_THROW(hub_.vault.open(sealed.substr(0, size), "a"), Error);
  }

  hub_.pipelines.save({"shop", "password: hunter2", {{"paused", true}}});
  EXPECT_THAT(*store_.get("pipelines", "shop"), testing::Not(testing::HasSubstr("hunter2")));
  EXPECT_EQ(open_hub().pipelines.all().at(0).definition, "password: hunter2");
}

TEST_F(HubStoreTest, AllowsNothingButWhatIsNamed) {
  namespace fs = std::filesystem;
  const fs::path allowed = folder_.path() / "certs";
  fs::create_directory(allowed);
  fs::create_symlink(folder_.path() / "hub.key", allowed / "link");
  EXPECT_FALSE(load_allowances(store_).allows_file(allowed / "ca.pem"));

  save_allowances(store_, {.variables = {"SHOP_*", "SALT"}, .folders = {allowed / "", "/no/such"}});
  const Allowances allowances = load_allowances(store_);
  EXPECT_TRUE(allowances.allows_file(allowed / "inner/ca.pem"));
  for (const char* outside :
       {"certs/../hub.key", "certs/link", "certs2/ca.pem", "certs/none/../link"}) {
    EXPECT_FALSE(allowances.allows_file(folder_.path() / outside)) << outside;
  }
  EXPECT_TRUE(allowances.allows_variable("SHOP_URL") && allowances.allows_variable("SALT"));
  EXPECT_FALSE(allowances.allows_variable("SALT2") || allowances.allows_variable("SHOP"));
}

}  // namespace
}  // namespace rowtide::hub
