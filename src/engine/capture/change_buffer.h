#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/capture/cut_counter.h"
#include "sdk/source.h"
#include "state/journal/entry.h"

namespace rowtide {

// Holds what a stream has delivered, as journal entries, until capture appends them. An entry ends
// where a transaction ends, unless one transaction is too large to hold.
class ChangeBuffer : public ChangeSink {
 public:
  // A lane must read an entry whole, so entries are kept small beside a lane's memory.
  static constexpr std::size_t full_at = std::size_t{1} << 20;

  // What is ready for the journal.
  struct Taken {
    std::vector<std::pair<std::size_t, std::string>> entries;  // With the index of their table.
    std::vector<std::string> watermarks;
    bool unfinished = false;  // Part of an open transaction has been taken, now or before.
  };

  // An entry must stay under the billion bytes that a journal can hold as one.
  static constexpr std::size_t usual_largest_change = std::size_t{900} * 1000 * 1000;

  // Borrows the stream's tables. A change of over `largest_change` bytes first loses its large old
  // values, and if that is not enough it invalidates its table.
  explicit ChangeBuffer(std::span<const TableName> tables,
                        std::size_t largest_change = usual_largest_change)
      : tables_(tables),
        largest_change_(largest_change),
        writers_(tables.size()),
        is_touched_(tables.size()),
        is_committed_(tables.size()) {}

  void begin(const Transaction& transaction) override;
  void provenance(std::size_t table, const Provenance& provenance) override;
  void change(std::size_t table, const std::shared_ptr<const Layout>& layout,
              const Change& change) override;
  void truncate(std::size_t table) override;
  void truncate_part(std::size_t table, std::string_view what) override;
  void invalidate(std::size_t table, std::string_view reason) override;
  void doubt(std::size_t table, const TableName& part) override;
  void watermark(std::string_view token) override;
  void commit() override;
  bool has_enough() const override { return committed_.size() >= cuts::tables_per_slice; }

  // Tells every table that an unfinished transaction is about to come again. It stays unfinished
  // until the next commit().
  void restart();

  bool is_full() const { return committed_bytes_ + open_bytes_ >= full_at || has_enough(); }
  bool has_committed() const {
    return committed_bytes_ > 0 || has_finished_ || !watermarks_.empty();
  }
  bool has_open() const { return open_bytes_ > 0; }
  // When the latest transaction that it has been given was committed.
  auto latest_commit() const { return transaction_.committed_at; }
  // Whole transactions if there are any, and otherwise a large part of the open one.
  Taken take(CutCounter& counter);
  std::span<const TableName> tables() const { return tables_; }

 private:
  template <typename Write>
  void write(std::size_t table, const Write& to_writer);

  void large_change(std::size_t table, const std::shared_ptr<const Layout>& layout, Change change);

  std::span<const TableName> tables_;
  std::size_t largest_change_;
  std::vector<EntryWriter> writers_;
  Transaction transaction_;
  std::vector<std::size_t> touched_;  // By the open transaction.
  std::vector<bool> is_touched_;
  std::vector<std::size_t> committed_;  // The tables that have whole transactions to take.
  std::vector<bool> is_committed_;
  std::size_t committed_bytes_ = 0;
  std::size_t open_bytes_ = 0;
  bool unfinished_ = false;
  bool has_finished_ = false;  // An unfinished transaction has ended since the last take().
  std::vector<std::string> watermarks_;
};

}  // namespace rowtide
