#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/pipeline.h"

namespace rowtide::supervisor {

class Draft;

// Edits the `entities` of a document in normal form, one entity at a time, though an entry can
// stand for several targets and, as a wildcard, for many tables.
class Entries {
 public:
  // Gets a map with `table`. Returns whether to keep it.
  using Edit = std::function<bool(Element& entry)>;

  // Borrows both. `document` is a copy of the draft's.
  Entries(Element& document, const Draft& draft);

  // None if it is not valid.
  std::vector<EntityKey> keys_of(const Element& entry) const;
  // Each of these gets an entry for itself alone, made from that which it had or its wildcard's.
  void edit(std::set<EntityKey> keys, const Edit& change);
  // Adds entries, in place of any others for the same tables and targets. Returns their keys.
  std::vector<EntityKey> put(std::vector<Element> entries);
  // Has the wildcard leave out these tables.
  void exclude(const EntityKey& wildcard, const std::vector<TableName>& tables);

 private:
  Element narrowed(const Element& entry, const std::vector<std::string>& targets) const;

  Element& list_;
  const Element* defaults_;
  const Draft& draft_;
};

}  // namespace rowtide::supervisor
