#pragma once

#include "config/fields.h"

// These read a source or a target, given as a URL or as a map with a `url`. If the URL is not
// valid, they report that and leave the connector null.

namespace rowtide {

SourceConfig read_source(const Element& node, FieldReader& reader);
TargetConfig read_target(const Element& node, FieldReader& reader);

}  // namespace rowtide
