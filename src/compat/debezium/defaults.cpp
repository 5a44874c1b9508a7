#include "compat/debezium/defaults.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <string>
#include <utility>

#include "compat/debezium/translator.h"

namespace rowtide::translation {

void add_debezium_defaults(Element& document, std::string_view kafka_url,
                           const std::string& security_protocol) {
  const std::string url = absl::AsciiStrToLower(std::string(kafka_url));
  const auto is_in_url = [&](std::string_view setting) {
    return url.contains(fmt::format("?{}", setting)) || url.contains(fmt::format("&{}", setting));
  };
  const auto add = [&](const std::string& setting, std::string value) {
    if (is_in_url(setting + '=')) return;
    Element& node = element_at(document, kafka_key(setting), 0);
    if (node.shape != Element::Shape::null) return;
    node.shape = Element::Shape::scalar;
    node.text = std::move(value);
  };
  add("skip", "t");
  add("truncates", "keyless");
  add("types.unknown", "omit");
  if (absl::AsciiStrToLower(security_protocol) == "sasl_plaintext" && !is_in_url("tls"))
    add("tls", "off");
}

}  // namespace rowtide::translation
