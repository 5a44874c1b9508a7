#pragma once

#include "mapping/rules.h"

namespace rowtide {

// Whether the rule keeps a source column's values from the target, by skipping or masking them.
inline bool is_hiding(const ColumnRule& rule) { return !rule.constant && (rule.skip || rule.mask); }

// Makes `rule` hide at least as much as `other` does, and changes nothing else about it. From most
// to least, that is: skip, a fixed mask, a hash, a shorter truncation, a longer one.
void hide_as_much(ColumnRule& rule, const ColumnRule& other);

}  // namespace rowtide
