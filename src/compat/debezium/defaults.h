#pragma once

#include <string>
#include <string_view>

#include "config/document.h"

namespace rowtide::translation {

// Gives a connector's document the settings in which Debezium departs from a pipeline file's
// defaults, unless it has them, or `kafka_url` has.
void add_debezium_defaults(Element& document, std::string_view kafka_url,
                           const std::string& security_protocol);

}  // namespace rowtide::translation
