#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/change.h"

namespace rowtide {

// Counts a stream's entries from 0. A checkpoint is the offset of the next entry to apply.
using Offset = std::uint64_t;

// What a lane needs of a journal. Safe to call from several threads.
class JournalReader {
 public:
  // Entries from `first` up to but not including `end` can be read.
  struct Range {
    Offset first = 0;
    Offset end = 0;
  };

  // Borrows the entry for the call. Returns whether it wants another.
  using Visitor = std::function<bool(std::string_view entry)>;

  virtual ~JournalReader() = default;

  // Names an unbroken history. A checkpoint means something only in the one it was taken in.
  // Empty until the first restart().
  virtual std::string history() const = 0;
  virtual Range range(std::string_view stream) const = 0;

  // Visits entries in order, up to the end. Throws Error "journal.damaged" if one is not there as
  // it was appended.
  virtual void read(std::string_view stream, Offset from, const Visitor& visit) = 0;
};

// One pipeline's durable changes: a stream of entries for each source table, and the source
// position that they reach. Safe to call from several threads, of which one appends.
//
// Once a change to it has thrown Error "journal.damaged", the next one first drops every entry and
// begins a new history at the same tail.
class Journal : public JournalReader {
 public:
  struct Append {
    std::string_view stream;
    std::string_view entry;
  };

  // How far the source's log has been appended.
  struct Tail {
    Position position;
    bool unfinished = false;  // Part of the transaction after `position` has been appended too.

    bool operator==(const Tail&) const = default;
  };

  // An offset for each of some streams.
  using Floors = std::map<std::string, Offset>;

  // Absent until the first restart().
  virtual std::optional<Tail> tail() const = 0;

  // Durably drops every entry, and begins a new history at `position`. Offsets go on rising.
  virtual void restart(const Position& position) = 0;

  // Stores the entries and the tail in one atomic, durable step. If it throws, go on from tail().
  virtual void append(std::span<const Append> entries, const Tail& tail) = 0;

  // Those that have ever had an entry.
  virtual std::vector<std::string> streams() const = 0;

  // Drops what comes before each stream's floor.
  virtual void trim(const Floors& floors) = 0;

  // Wipes what trimmed entries have left on the disk, where that is the journal's to do. Returns
  // false if it holds too much to do so quickly.
  virtual bool wipe_trimmed() { return true; }

  // The bytes of the entries that it holds: in all, and in one stream from an offset on.
  virtual std::uint64_t size() const = 0;
  virtual std::uint64_t size(std::string_view stream, Offset from) = 0;
};

}  // namespace rowtide
