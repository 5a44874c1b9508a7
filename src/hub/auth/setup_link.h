#pragma once

#include <string>

#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// Notes where the hub can be reached, for links that are made later.
void save_hub_url(HubStore& store, const std::string& url);

// A link whose first user becomes an admin. It voids the one before.
std::string issue_setup_link(HubStore& store);

}  // namespace rowtide::hub
