#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Texts as a pipeline file has them: with ${NAME} for a variable, and $${ for those characters.

namespace rowtide::supervisor {

using Variables = std::map<std::string, std::string>;

// The text that stands for `value`, whatever that holds.
std::string literal(const std::string& value);
std::string reference_to(const std::string& name);
// The variable that `text` consists of, if it does.
std::optional<std::string> sole_variable(std::string_view text);
std::vector<std::string> variables_in(std::string_view text);

// Puts in the values of `given`, and leaves the other variables standing. What lies between the
// variables goes through `decode`, if there is one.
std::string substitute(std::string_view text, const Variables& given,
                       std::string (*decode)(std::string_view) = nullptr);

}  // namespace rowtide::supervisor
