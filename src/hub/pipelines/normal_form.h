#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "sdk/connector.h"

namespace rowtide::supervisor {

using Variables = std::map<std::string, std::string>;

// Rewrites a valid pipeline file so that each thing has one place: keys are in lower case and
// nested, and the source and targets have their long form, with only scheme and hosts in `url`.
// A variable from `given` is replaced by its value only where it starts a URL.
void normalise(Element& document, const Variables& given, std::span<const Connector> connectors);

// Rewrites one entry of `entities` likewise. The entry need not be valid.
void normalise_entry(Element& entry);

// The source or a target of a document in normal form.
struct End {
  Element* node = nullptr;
  bool is_source = false;

  // The settings that it can have. If its URL is a variable, those of any connector.
  std::vector<SettingSpec> specs(std::span<const Connector> connectors) const;
  // The source, or the target of this name, in another document. Null if there is none.
  const Element* in(const Element& document) const;
};

std::vector<End> ends_of(Element& document);

// A text in a pipeline file has ${NAME} for a variable, and $${ for those two characters.

// Escapes `value`, so that no part of it is read as a variable.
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
