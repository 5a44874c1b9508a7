#pragma once

#include <string>

#include "model/schema.h"

namespace rowtide {

// Says what has happened to a source table's columns and key, in whole sentences. Empty if those
// are as they were.
std::string change_in_words(const TableSchema& before, const TableSchema& now);

}  // namespace rowtide
