#pragma once

#include <string>

#include "sdk/log_hold.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

// A pipeline's hold on its source's log, as its state has it.

namespace rowtide {

// With no journal, it lacks LogHold::reached.
LogHold saved_hold(Store& store, Journal* journal = nullptr);
void save_hold(Store& store, const std::string& name);

}  // namespace rowtide
