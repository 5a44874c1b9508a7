#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "model/change.h"
#include "state/journal/cut.h"

namespace rowtide {

// Counts a stream's entries from 0. A checkpoint is the offset of the next entry to apply.
using Offset = std::uint64_t;

// The journal holds something other than what was appended. Its code is "journal.damaged".
class JournalDamaged : public Error {
 public:
  using Error::Error;
};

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

  // The id of the present history: a run of entries with no gap. A checkpoint is valid only in the
  // history that it was taken in. Empty until the first restart().
  virtual std::string history() const = 0;
  virtual Range range(std::string_view stream) const = 0;

  // The entries with a lower number are all there, and end where a source transaction does. It
  // never falls, even when a new history begins.
  virtual Cut horizon() const = 0;

  // Visits entries in order, up to the end. Throws JournalDamaged if one is missing or altered.
  virtual void read(std::string_view stream, Offset from, const Visitor& visit) = 0;
};

// One pipeline's durable changes: a stream of entries for each source table, and the source
// position that they reach. Safe to call from several threads, of which one appends.
//
// Once a write has thrown JournalDamaged, the next write first drops every entry and begins a new
// history at the same tail.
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
    Cut horizon = 1;          // See JournalReader::horizon().

    bool operator==(const Tail&) const = default;
  };

  // By stream, the first offset to keep.
  using Floors = std::map<std::string, Offset>;

  // Absent until the first restart().
  virtual std::optional<Tail> tail() const = 0;

  Cut horizon() const final { return tail().value_or(Tail()).horizon; }

  // Durably drops every entry, and begins a new history at `position`. Offsets go on rising.
  virtual void restart(const Position& position) = 0;

  // Stores the entries and the tail in one atomic, durable step. If it throws, go on from tail().
  virtual void append(std::span<const Append> entries, const Tail& tail) = 0;

  // The streams that have ever had an entry.
  virtual std::vector<std::string> streams() const = 0;

  // Drops what comes before each stream's floor.
  virtual void trim(const Floors& floors) = 0;

  // Overwrites what trimmed entries have left on the disk, if the journal owns its storage. Returns
  // false if that must be tried again later, as when too many entries remain to rewrite quickly.
  virtual bool wipe_trimmed() { return true; }

  // The bytes of the stored entries: in all, and in one stream from an offset on.
  virtual std::uint64_t size() const = 0;
  virtual std::uint64_t size(std::string_view stream, Offset from) = 0;
};

}  // namespace rowtide
