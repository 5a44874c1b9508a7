#pragma once

#include <filesystem>
#include <memory>

#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// The store in the state folder `state`, which must exist. Several processes may have it open.
std::unique_ptr<HubStore> open_sqlite_hub_store(const std::filesystem::path& state);

}  // namespace rowtide::hub
