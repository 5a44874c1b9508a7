#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/change.h"
#include "model/packing.h"
#include "model/part.h"
#include "state/journal/cut.h"

// A journal entry holds some of one table's changes, and needs no other entry to be read. The
// format is in docs/formats.md: a count of changes and of their cells, then tagged records.

namespace rowtide {

// Whether any column is masked or left out.
bool is_redacted(const Layout& layout);

// Gathers one table's changes into entries.
class EntryWriter {
 public:
  // The provenance is recorded with the next change or truncation, and again in each later entry.
  void provenance(const Provenance& provenance);
  void change(const Transaction& transaction, const std::shared_ptr<const Layout>& layout,
              const Change& change);
  // Records the transaction, even if no change of it follows.
  void name(const Transaction& transaction);
  void truncate(const Transaction& transaction);
  void truncate_part(const Transaction& transaction, std::string_view what);
  void invalidate(std::string_view reason);
  void doubt(std::string_view part);
  // The unfinished transaction before this point comes again from its start.
  void restart();
  // Marks everything recorded so far as belonging to whole transactions.
  void commit();

  std::size_t size() const { return records_.size(); }

  // Each returns an entry, or an empty string if there is nothing to put in one.
  std::string take_committed(Cut cut);
  std::string take_all(Cut cut);

 private:
  // What a reader knows at some point of `records_`.
  struct Point {
    std::size_t bytes = 0;
    std::uint64_t changes = 0;
    std::uint64_t cells = 0;
    std::shared_ptr<const Layout> layout;
    std::shared_ptr<const Provenance> provenance;
  };

  void record_provenance();
  std::string entry_up_to(const Point& point, bool ends_transaction, Cut cut) const;

  std::string records_;
  Point committed_;
  Point current_;  // Its `bytes` is not kept up to date.
  std::shared_ptr<const Provenance> provenance_;
  bool names_transaction_ = false;
};

// Receives the records of an entry, in order. See ChangeSink for what each one means.
class EntryVisitor {
 public:
  virtual ~EntryVisitor() = default;

  // Each of these three applies to the changes that follow it.
  virtual void layout(const Layout& layout) = 0;
  virtual void transaction(const Transaction& transaction) = 0;
  virtual void provenance(const Provenance& /*provenance*/) {}

  // The cells point into the entry. The values of a masked column are Cell::masked().
  virtual void change(const Change& change) = 0;
  virtual void truncate() = 0;
  virtual void truncate_part(std::string_view what) { invalidate(what); }
  virtual void invalidate(std::string_view reason) = 0;
  virtual void doubt(std::string_view /*part*/) {}
  virtual void restart() = 0;
};

// What can be known of an entry without reading its records.
struct EntryHeader {
  std::uint64_t changes = 0;
  std::uint64_t cells = 0;  // The changes times their layouts' widths.
  bool ends_transaction = true;
  Cut cut = 0;
};

// These throw std::out_of_range for bytes that are not an entry.
EntryHeader read_entry_header(std::string_view entry);
void read_entry(std::string_view entry, EntryVisitor& visitor);
// When its first transaction was committed. Absent if it has none.
std::optional<CommitTime> read_first_commit(std::string_view entry);

}  // namespace rowtide
