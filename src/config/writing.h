#pragma once

#include <string>

#include "config/document.h"

namespace rowtide {

// YAML text that parse_document() reads back as the same tree.
std::string to_yaml(const Element& root);

}  // namespace rowtide
