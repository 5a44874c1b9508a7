#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mongodb/target/collection.h"
#include "connectors/mongodb/target/staging.h"

namespace rowtide::mongodb {

// What one write does to a collection of rows with no key.
struct Edit {
  std::vector<Bson> deleted;   // Whole documents.
  std::vector<Bson> inserted;  // Their `_id` alone.
};

// Takes back as much of the edit as was made. Safe to repeat. Returns false if the collection
// refuses a document that it once had.
[[nodiscard]] bool undo(const Edit& edit, Collection& collection, Stop stop);

// Makes the writes to a collection and its checkpoint last together or not at all, on a server with
// no transactions. One thread at a time.
//
// It keeps documents in `_rowtide_checkpoints`. Before each edit it adds *notes*, which tell how to
// undo the edit and name its transaction. The *head* has the checkpoint and names the last
// transaction that committed, so writing the head is the commit. Where a staging collection is to
// replace the entity's, the rename is the commit, and the head has both outcomes beforehand.
class UndoLog {
 public:
  UndoLog(Database& database, Fence& fence, const TableMapping& mapping);

  // Undoes a transaction that did not commit, and returns the checkpoint. The checkpoint is empty
  // if there is none, or if the undoing was refused. No earlier write may still be running.
  std::string recover(Stop stop);

  // To call before the edit is made. recover() must have run since the last failure.
  void note(const Edit& edit, Stop stop);
  // Swaps `staging` in too, unless it is null.
  void commit(const std::string& checkpoint, Staging* staging, Stop stop);

 private:
  Bson read_head(Stop stop);
  void write_head(BsonView state, const Bson& swap, Stop stop);
  void remove_notes(Stop stop);
  // Wraps the values in notes of a bounded size.
  void add_notes(std::vector<Bson>& notes, std::string_view field, std::span<const Bson> values);

  Database& database_;
  std::string name_;  // Of the entity's collection.
  Collection collection_;
  Collection checkpoints_;
  std::string head_id_;
  std::string transaction_;  // Empty until it has a note.
  std::uint64_t notes_ = 0;
};

// Removes the entity's head and notes. Returns whether it had any.
bool remove_undo_log(Database& database, Fence& fence, std::string_view owner, Stop stop);

}  // namespace rowtide::mongodb
