#include "sdk/address_watch.h"

#include <gtest/gtest.h>

#include "base/problem.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

constexpr Tenure::Clock::time_point moved;

TEST(AddressWatch, KeepsConnectionsToOneDatabaseForGood) {
  AddressWatch address;
  const Tenure first = address.admit({"production"});
  address.admit({"production"});
  EXPECT_TRUE(first.holds(Tenure::Clock::now() + 1000h));
}

TEST(AddressWatch, AMoveRevokesEarlierConnectionsAndRefusesNewOnesForAWhile) {
  AddressWatch address;
  const Tenure first = address.admit({"production"}, moved);
  EXPECT_THROW(address.admit({"staging"}, moved), Error);
  EXPECT_FALSE(first.holds(moved));
  EXPECT_THROW(address.admit({"staging"}, moved + 500ms), Error);
  EXPECT_TRUE(address.admit({"staging"}, moved + 1s).holds(moved + 1s));
}

TEST(AddressWatch, RenewsConnectionsLessOftenAsAMoveRecedes) {
  AddressWatch address;
  address.admit({"production"}, moved);
  EXPECT_THROW(address.admit({"staging"}, moved), Error);
  EXPECT_FALSE(address.admit({"staging"}, moved + 1s).holds(moved + 5s));
  EXPECT_TRUE(address.admit({"staging"}, moved + 1h).holds(moved + 1h + 5min));
}

TEST(AddressWatch, APromotedStandbyIsNoMove) {
  AddressWatch address;
  const Tenure first = address.admit({"primary"});
  address.admit({.id = "standby", .predecessors = {"primary"}});
  EXPECT_TRUE(first.holds());
}

}  // namespace
}  // namespace rowtide
