#pragma once

#include <string>
#include <string_view>

#include "mapping/rules.h"
#include "model/type.h"

namespace rowtide {

// The result points into `value`, `mask` or `buffer`.
std::string_view apply_mask(const Mask& mask, std::string_view value, std::string& buffer);

// A name for a mask's description that does not show its salt.
std::string mask_digest(std::string_view description);
// See Concealment::mask.
std::string mask_name(const Mask& mask);

// Text, as long as the longest value that the mask gives.
Type masked_type(const Mask& mask);

}  // namespace rowtide
