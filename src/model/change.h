#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/rows.h"

namespace rowtide {

// A place in a source's log. Only the connector that made it can read or compare it.
struct Position {
  std::string encoded;

  bool operator==(const Position&) const = default;
};

// By the source's clock.
using CommitTime = std::chrono::sys_time<std::chrono::microseconds>;

// A committed transaction of the source.
struct Transaction {
  std::uint64_t id = 0;  // Means something only to the source.
  CommitTime committed_at;
  // Where the log has several partitions: the one that holds the transaction, and their number.
  std::uint32_t partition = 0;
  std::uint32_t partitions = 1;
  std::string detail;        // Further metadata for events, in the source's own form.
  bool is_snapshot = false;  // Its inserts are rows that were there when the stream began.
  // A pipeline wrote it (see SessionOptions::is_marked). Its changes are not applied, and carry
  // only keys unless it has a note.
  bool is_marked = false;
  std::string note;  // The WriteBatch::note of a pipeline that made it, marked or not.

  bool operator==(const Transaction&) const = default;
};

// What capture has done to a column's values, to keep them out of the journal.
enum class Redaction : std::uint8_t {
  none,
  left_out,
  masked,          // The layout has the column once for each of its masks.
  without_fields,  // A document. The columns after it are the fields that were taken out.
};

// One column of logged rows.
struct LayoutColumn {
  std::string name;
  std::string type_tag;      // See Column::type_tag.
  bool in_identity = false;  // The log gives its old value when it changes or the row is deleted.
  Redaction redaction = Redaction::none;  // Set by capture, as is `mask`; never by a source.
  std::string mask;                       // See Concealment::mask.

  bool operator==(const LayoutColumn&) const = default;
};

// The columns of logged rows, as the log had them then. Partitions may each have their own order.
using Layout = std::vector<LayoutColumn>;

enum class Operation : std::uint8_t { insert, update, remove };

// One logged change. Both rows follow a Layout, and cells that the log left out are `unchanged`.
struct Change {
  Operation operation = Operation::insert;
  Row before;  // Empty for an insert, and for an update that left the identity as it was.
  Row after;   // Empty for a remove.
  // The change's place in the log, in the source's own bytes. Events show it.
  std::string_view place;
};

}  // namespace rowtide
