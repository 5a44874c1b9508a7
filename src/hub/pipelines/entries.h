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

  // Empty if the entry is not valid.
  std::vector<EntityKey> keys_of(const Element& entry) const;
  // Gives each key an entry of its own, made from its shared entry or its wildcard's, and then
  // calls `change` on that entry.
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
