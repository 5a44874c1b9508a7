#pragma once

#include <span>
#include <vector>

#include "config/document.h"
#include "hub/pipelines/templates.h"
#include "sdk/connector.h"

namespace rowtide::supervisor {

// Rewrites a valid pipeline file so that each thing has one place: keys are in lower case and
// nested, and the source and targets have their long form, with only scheme and hosts in `url`.
// Of `given`, it puts in only a variable that starts a URL.
void normalise(Element& document, const Variables& given, std::span<const Connector> connectors);

// The same for one of `entities`, valid or not.
void normalise_entry(Element& entry);

// The source or a target of a document in normal form.
struct End {
  Element* node = nullptr;
  bool is_source = false;

  // The settings that it can have. If its URL is a variable, those of any connector.
  std::vector<SettingSpec> specs(std::span<const Connector> connectors) const;
  // The same end of another document, or null.
  const Element* in(const Element& document) const;
};

std::vector<End> ends_of(Element& document);

}  // namespace rowtide::supervisor
