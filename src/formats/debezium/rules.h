#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/pattern.h"
#include "sdk/settings.h"

namespace rowtide::debezium {

// A setting whose items are PATTERN => ARGUMENT.
class Rules {
 public:
  struct Rule {
    Pattern pattern;
    std::string argument;
  };

  // Throws Error "config.bad_value" or "config.bad_pattern".
  Rules(std::string_view setting, const std::vector<std::string>& items, Pattern::Case letter_case);
  // Reads a list setting, whose patterns ignore letter case.
  Rules(const Settings& settings, std::string_view setting)
      : Rules(setting, settings.list(setting), Pattern::Case::ignored) {}

  const std::vector<Rule>& all() const { return rules_; }
  // The argument of the first rule that matches.
  std::optional<std::string> argument_for(std::string_view name) const;
  // Applies each rule in turn, as a replacement, to the result of the one before.
  std::string rewritten(std::string name) const;

  // Throws unless each argument matches `pattern`. `form` describes it to the user.
  void require(const std::string& pattern, std::string_view form) const;

 private:
  std::string setting_;
  std::vector<Rule> rules_;
};

}  // namespace rowtide::debezium
