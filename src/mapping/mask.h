#pragma once

#include <string>
#include <string_view>

#include "mapping/rules.h"
#include "model/type.h"

namespace rowtide {

// The result points into `value`, `mask` or `buffer`.
std::string_view apply_mask(const Mask& mask, std::string_view value, std::string& buffer);

// A short digest that identifies a mask's description without revealing its salt.
std::string mask_digest(std::string_view description);
// See Concealment::mask.
std::string mask_name(const Mask& mask);

// The type of the masked values: text, with the length of the longest that the mask can give.
Type masked_type(const Mask& mask);

// The type of a column's values after its rule's mask or constant, if it has one.
Type ruled_type(const ColumnRule& rule, const Type& source);

}  // namespace rowtide
