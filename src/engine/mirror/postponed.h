#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/problem.h"
#include "model/rows.h"
#include "model/spill.h"

namespace rowtide {

// The writes to one table that wait for later ones in the same target transaction. Keys and rows
// are the source's. One thread at a time.
class Postponed {
 public:
  // A row that has clashed with another, or the delete of a key if `row` is empty.
  struct Clash {
    Rows key;
    Rows row;
    Problem reason;
  };

  // Borrows `scratch`.
  explicit Postponed(const std::filesystem::path& scratch) : scratch_(scratch) {}

  // Keeps a copy. Returns false if there is no room for it.
  bool hold(Row key, Row row, const Problem& reason);
  bool has_clashes() const { return !clashes_.empty(); }
  std::size_t clash_count() const { return clashes_.size(); }
  std::vector<Clash> take_clashes();

  // Deletes wait, in any number, until the rows that refer to them have had their changes.
  void delete_later(const Rows& keys);
  // Passes them on in batches, and forgets them. Returns whether there were any.
  bool take_deletes(std::size_t key_width, const std::function<void(const Rows&)>& visit);

  // These keys are being written, so what waited for them no longer counts.
  void supersede(const Rows& keys);
  bool empty() const { return clashes_.empty() && !deletes_; }
  void clear();

 private:
  const std::filesystem::path& scratch_;
  std::map<std::string, Clash> clashes_;  // By packed key.
  std::size_t bytes_ = 0;
  // Since the first delete: each key that was deleted or put, in order, and which of the two.
  std::unique_ptr<Spill> deletes_;
};

}  // namespace rowtide
