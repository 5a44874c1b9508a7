#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sdk/batcher.h"
#include "sdk/sql/address.h"
#include "sdk/sql/bounds.h"
#include "sdk/sql/text.h"
#include "sdk/table_target.h"

namespace rowtide::sql {

// Converts rows, or keys alone, to their stored form (see Reader). It borrows a Table that has
// `key` and `fields`, where each field has selection(), encode() and stored_form().
template <typename Table>
class StoredForms {
 public:
  StoredForms(const Table& table, Reader::Detail detail)
      : table_(table),
        is_whole_(detail == Reader::Detail::rows),
        columns_(is_whole_ ? first_indexes(table.fields.size()) : table.key),
        key_(is_whole_ ? table.key : first_indexes(table.key.size())),
        addressed_(key_, is_whole_),
        cells_(columns_.size()),
        scratch_(columns_.size()) {}

  std::size_t width() const { return is_whole_ ? 1 + columns_.size() : 1; }

  std::string select() const {
    return "SELECT " +
           list(columns_, [&](std::size_t column) { return table_.fields[column].selection(); });
  }

  // Takes a row of select(). The result is valid until the next call.
  Row of_selected(Row row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells_[i] = row[i].is_null() ? row[i] : stored(i, row[i].value());
    }
    return addressed_(cells_);
  }

  Rows of_mapped(const Rows& rows) {
    Rows formed(width());
    formed.reserve(rows.size());
    for (const Row row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        cells_[i] = row[i];
        if (row[i].is_null()) continue;
        const auto encoded = table_.fields[columns_[i]].encode(row[i].value(), scratch_[i]);
        cells_[i] = encoded.refusal.empty() ? stored(i, encoded.value) : unstorable;
      }
      formed.append_copy(addressed_(cells_));
    }
    return formed;
  }

 private:
  Cell stored(std::size_t i, std::string_view value) {
    return Cell(table_.fields[columns_[i]].stored_form(value, scratch_[i]));
  }

  const Table& table_;
  bool is_whole_;
  std::vector<std::size_t> columns_;  // The table's column for each cell.
  std::vector<std::size_t> key_;      // Indexes into the cells.
  Addresser addressed_;
  std::vector<Cell> cells_;
  std::vector<std::string> scratch_;
};

// The Reader of a system for which Rowtide works out stored forms by itself. A subclass only runs
// the queries. The Table is as for StoredForms, and also has `scope` and a function from_scope().
template <typename Table>
class FieldReader : public Reader {
 public:
  Rows stored_form(const Rows& rows, Stop /*stop*/) override {
    return StoredForms(table_, Detail::rows).of_mapped(rows);
  }
  Rows addresses(const Rows& keys, Stop /*stop*/) override {
    return StoredForms(table_, Detail::addresses).of_mapped(keys);
  }

  bool is_empty(Stop stop) override {
    return finds_nothing("SELECT 1 " + from_scope(table_) + " LIMIT 1", stop);
  }

  void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) override {
    deliver(detail, limit, sink, [&](const std::string& select, const Visitor& visit) {
      visit_scan(select + ' ' + from_scope(table_) + narrowing_, visit, stop);
    });
  }

  bool narrow(std::span<const Bounds> regions) override {
    const auto compare = [&](std::size_t column, std::string_view by, std::string_view value) {
      std::string scratch;
      const auto encoded = table_.fields[column].encode(value, scratch);
      return encoded.refusal.empty() ? comparison(column, by, encoded.value) : std::nullopt;
    };
    const std::optional<std::string> condition = within(regions, compare);
    if (condition) narrowing_ = (table_.scope.empty() ? " WHERE " : " AND ") + *condition;
    return condition.has_value();
  }

  void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
             Stop stop) override {
    deliver(detail, limit, sink, [&](const std::string& select, const Visitor& visit) {
      visit_keys(select, keys_at(addresses, table_.key.size()), visit, stop);
    });
  }

 protected:
  using Visitor = std::function<void(Row)>;
  static constexpr std::size_t keys_per_fetch = 500;

  explicit FieldReader(Table table) : table_(std::move(table)) {}
  const Table& table() const { return table_; }

 private:
  virtual bool finds_nothing(const std::string& query, Stop stop) = 0;
  virtual void visit_scan(const std::string& query, const Visitor& visit, Stop stop) = 0;
  // Completes `select` so that it reads the rows with these keys, which are in stored form.
  virtual void visit_keys(const std::string& select, const Rows& keys, const Visitor& visit,
                          Stop stop) = 0;
  // As a Comparer, for a value that is already encoded.
  virtual std::optional<std::string> comparison(std::size_t column, std::string_view by,
                                                std::string_view encoded) const = 0;

  void deliver(Detail detail, BatchLimit limit, const RowSink& sink, const auto& read) const {
    StoredForms forms(table_, detail);
    Batcher batches(forms.width(), limit, sink);
    read(forms.select(), [&](Row row) { batches.add(forms.of_selected(row)); });
    batches.flush();
  }

  Table table_;
  std::string narrowing_;  // What narrow() adds to the WHERE clause of a scan.
};

}  // namespace rowtide::sql
