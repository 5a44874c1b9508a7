#pragma once

#include <string>

namespace rowtide {

// 128 random bits, in hex.
std::string random_id();

}  // namespace rowtide
