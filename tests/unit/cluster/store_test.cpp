#include "cluster/real_servers.h"
#include "hub/storage/postgres_hub_store.h"
#include "hub/store_contract.h"
#include "state/store/contract.h"

namespace rowtide {
namespace {

StoreOpener postgres_stores() {
  using namespace cluster;
  return [holder = std::make_shared<Holder>(empty_database())](const std::string& pipeline) {
    std::unique_ptr<Claim>& claim = holder->claims[pipeline];
    if (!claim) claim = Claim::on_pipeline(holder->lease, holder->releaser, pipeline);
    return std::make_unique<PostgresStore>(*holder->database, pipeline,
                                           [&] { return claim->stamp(); });
  };
}

INSTANTIATE_TEST_SUITE_P(Postgres, StoreContract, testing::Values(postgres_stores));

}  // namespace

namespace hub {
namespace {

HubStoreOpener postgres_hub_stores() {
  return [database = cluster::empty_database()] {
    return std::make_unique<cluster::PostgresHubStore>(*database);
  };
}

INSTANTIATE_TEST_SUITE_P(Postgres, HubStoreContract, testing::Values(postgres_hub_stores));

}  // namespace
}  // namespace hub
}  // namespace rowtide
