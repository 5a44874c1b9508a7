#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/problem.h"
#include "base/shared.h"
#include "base/stop.h"
#include "model/change.h"
#include "model/rows.h"
#include "model/schema.h"

namespace rowtide {

// Which columns of a table to read.
struct Selection {
  TableName table;
  SharedList<Column> columns;    // Rows come back in this order.
  std::vector<std::size_t> key;  // Indexes into `columns`.
  bool needs_key = true;         // If so, an empty `key` has already failed a check.
  bool is_reloaded = false;      // The log need not identify its rows. See Mapping::is_reloaded.
  // For inferred columns: the names of the table's columns that are not selected. A read that meets
  // a field in neither list throws NewColumns. If absent, a read ignores such a field.
  std::optional<std::vector<std::string>> unselected;
  // The table's Revision::identity. A read fails rather than give another table's rows.
  std::string identity;
  // The id of the table's database, if it is known. Where tables of two databases can have the same
  // `identity`, a read fails rather than give the other database's rows.
  std::string database;
  std::vector<std::string> omitted_parts;  // The ids of parts whose rows are not wanted.
};

// Thrown on finding that the source table is no longer as its reader knows it.
class SchemaChanged : public std::runtime_error {
 public:
  SchemaChanged() : std::runtime_error("the source table has changed") {}
};

// A table's chunks no longer cover it, as after a rewrite. The copy must start over.
class StaleChunks : public Error {
 public:
  using Error::Error;
};

// Tells the user what a call is waiting for.
using WaitReporter = std::function<void(const Problem&)>;

// What a shared snapshot sees. Empty where the source cannot tell.
struct Moment {
  std::string visible;  // For TableReader::visible_at().
  // The source metadata for events about the snapshot's rows.
  Transaction transaction;
  std::string place;
};

// Reads tables in chunks. Safe to call from several threads.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  // Opaque chunks, at least one, that stay valid across restarts. They cover the table however it
  // grows; only a row that changes meanwhile can be missed or read twice.
  virtual std::vector<std::string> split(const TableName& table, Stop stop) = 0;

  // Like split(), for the parts with these ids. A part that is empty or gone needs no chunk.
  virtual std::vector<std::string> split_parts(const TableName& table,
                                               std::span<const std::string> /*parts*/, Stop stop) {
    return split(table, stop);
  }

  // Passes the rows of one chunk to `sink`, in batches within `limit`. Throws StaleChunks.
  virtual void read(const Selection& selection, const std::string& chunk, BatchLimit limit,
                    const RowSink& sink, Stop stop) = 0;

  // Up to `most` keys that several rows share. For keys that the source does not enforce.
  virtual Rows duplicate_keys(const Selection& selection, std::size_t most, Stop stop) = 0;

  virtual Moment moment() const { return {}; }
};

enum class Consistency : std::uint8_t {
  per_chunk,  // Each read sees the latest commits and holds nothing afterwards.
  shared,     // All reads see the moment when the snapshot was opened.
};

// Reads a source's present rows, for a copy or in place of what the log left out.
class TableReader {
 public:
  virtual ~TableReader() = default;

  // Returns once every transaction that had begun to write to the table has ended and is visible.
  virtual void wait_for_writers(const TableName& table, const WaitReporter& waiting, Stop stop) = 0;

  // Returns once reads see these transactions, which the log has shown.
  virtual void await_visible(std::span<const std::uint64_t> /*transactions*/, Stop /*stop*/) {}
  // The snapshot must not outlive the source.
  virtual std::unique_ptr<Snapshot> open_snapshot(Consistency consistency, Stop stop) = 0;
  // Reads the current rows that have these keys, in any order, once `transactions` are visible.
  // `keys` are distinct, and hold no NULL. Several rows can share a key that is not enforced.
  virtual void lookup(const Selection& selection, const Rows& keys,
                      std::span<const std::uint64_t> transactions, BatchLimit limit,
                      const RowSink& sink, Stop stop) = 0;
  // Returns logged rows with their generated columns, as those were for just these values. Unlike a
  // lookup, that shows no later transaction. The result borrows the logged values. Nothing where
  // the source cannot tell.
  virtual std::optional<Rows> generate(const Selection& /*selection*/, const Rows& /*rows*/,
                                       Stop /*stop*/) {
    return std::nullopt;
  }

  // Given a Moment::visible, tells whether that snapshot saw a transaction which was committed at
  // about its time.
  virtual std::function<bool(const Transaction&)> visible_at(const std::string& /*moment*/) const {
    return [](const Transaction&) { return false; };
  }
};

// Thrown when a read meets a document with a field that no column stands for. From then on
// DocumentSource::infer_columns() includes that field.
class NewColumns : public SchemaChanged {};

// Presents a table of documents as columns, for targets that do not take the documents whole.
class DocumentSource {
 public:
  virtual ~DocumentSource() = default;

  // Returns the key's column and one for each field. It starts from `known`, or from a sample if
  // that is empty, and adds the fields that reads have met since and those of `wanted` that some
  // document has. Asks the server only for a sample, or for a wanted name that it has not met.
  virtual std::vector<Column> infer_columns(const TableSchema& table, std::span<const Column> known,
                                            std::span<const std::string> wanted, Stop stop) = 0;
  // Turns logged rows into rows of inferred columns, which may borrow from them. A document that
  // the log left out gives cells that are `unchanged`. Throws NewColumns.
  virtual Rows split_documents(const Selection& selection, const Rows& logged) = 0;
  // Returns a logged document without the fields that `fields` name. For each that it had, sets the
  // matching one of `values` to the cell of that inferred column, or to a type mismatch if the
  // column is not inferred. Returns nothing if the document has one of the names in another letter
  // case, since that field may be just as secret.
  virtual std::optional<std::string> cut_fields(
      std::string_view document, std::span<const Column> fields,
      std::span<std::optional<std::string>> values) const = 0;
  // For two-way sync of whole documents: applies the update that had this Change::place to another
  // version of its document.
  virtual std::string redo_update(std::string_view document, std::string_view place) const = 0;
};

}  // namespace rowtide
