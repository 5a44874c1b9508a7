#pragma once

#include <gtest/gtest.h>

#include "hub/hub.h"
#include "hub/storage/sqlite_hub_store.h"
#include "scratch_folder.h"

namespace rowtide::hub {

class HubTest : public testing::Test {
 protected:
  Hub open_hub() const {
    return {folder_.path(), open_sqlite_hub_store(folder_.path()), folder_.path() / "hub.key"};
  }

  ScratchFolder folder_;
  Hub hub_ = open_hub();
  HubStore& store_ = *hub_.store;
};

}  // namespace rowtide::hub
