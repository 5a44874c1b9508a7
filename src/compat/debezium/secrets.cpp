#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compat/debezium/connector_file.h"

namespace rowtide {

bool is_secret_property(std::string_view name) {
  constexpr std::array words{"password",    "secret",    "jaas.config",      "keystore.key",
                             "credentials", "user.info", "driver.parameters"};
  const std::string lowered = absl::AsciiStrToLower(std::string(name));
  return std::ranges::any_of(words, [&](const char* word) { return lowered.contains(word); });
}

std::string without_salt(std::string_view name) {
  const std::string lowered = absl::AsciiStrToLower(std::string(name));
  // Where the name is misspelt, there is no telling where the salt starts.
  for (const std::string_view before : {".salt.", "mask.hash."}) {
    if (const std::size_t at = lowered.find(before); at != std::string::npos) {
      return fmt::format("{}********", name.substr(0, at + before.size()));
    }
  }
  return std::string(name);
}

}  // namespace rowtide
