#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/shared.h"
#include "model/rows.h"
#include "state/store/store.h"

namespace rowtide {

// Tells a target table's own rows, which Rowtide wrote, from its foreign ones: those that it had
// when Rowtide first met it, and that the source lacked. No automatic delete takes a foreign row.
//
// Rows are named by their addresses (see Reader). Every change is saved before it returns. Several
// threads may use it at once, but for settle() and forget_columns().
class Ownership {
 public:
  using State = OwnershipRecord::Rows;

  // For a target that keeps no rows, or a table that is only looked at. It lists and saves nothing.
  Ownership() = default;
  // For a record that the store may lack.
  Ownership(Store& store, const OwnershipRecord& record)
      : Ownership(store, record.id, record.rows) {
    unsaved_ = record;
  }
  // For the record that the store has under this id.
  Ownership(Store& store, std::string id, State state)
      : store_(&store), id_(std::move(id)), state_(state) {}

  State state() const { return state_; }
  bool has_foreign_rows() const { return state() == State::listed; }

  // A flag for each address.
  std::vector<bool> are_foreign(const Rows& addresses) const;
  // Borrows from `addresses`.
  Rows own_among(const Rows& addresses) const;

  // These rows have been overwritten or deleted for the source, so they are no longer foreign.
  void claim(const Rows& addresses);
  // Adds them to the list, which counts once settle() says so.
  void disown(const Rows& addresses);
  // Any state but `listed` drops the list.
  void settle(State state);

  // These target columns no longer hold values of the source's, or are to be left as they are.
  void forget_columns(std::span<const std::string> names);

 private:
  void save(const std::function<void(OwnershipRecord&)>& change);

  Store* store_ = nullptr;
  std::string id_;
  State state_ = State::unknown;
  Shared<OwnershipRecord> unsaved_;
};

// Sixteen hexadecimal digits that stand for `text` in records and signatures.
std::string short_digest(std::string_view text);

}  // namespace rowtide
