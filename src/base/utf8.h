#pragma once

#include <string_view>

namespace rowtide {

bool is_utf8(std::string_view text);

}  // namespace rowtide
