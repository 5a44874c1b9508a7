#pragma once

#include <string>

#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// Notes where the hub can be reached, for links that are made later.
void save_hub_url(HubStore& store, const std::string& url);

// Returns a link that makes an admin of whoever uses it first. Any earlier link stops working.
std::string issue_setup_link(HubStore& store);

}  // namespace rowtide::hub
