#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/redaction/redaction_plan.h"
#include "state/store/store.h"

namespace rowtide {

// Knows who reads each table's entries, and so what capture must keep out of the journal: the
// values of a column that every entity skips or masks, unless a key or a filter needs them. Safe to
// call from several threads.
class Redactor {
 public:
  Redactor(Source& source, Store& store) : source_(source), store_(store) {}

  // Adds an entity, or replaces the one with its id. One that does not read its table's entries
  // counts only while no other does. `shape` is from before its lane has run.
  void set_entity(const Entity& entity, const std::optional<SavedSchema>& shape,
                  bool reads_entries);
  // Takes note of the tables as they are now, and of the shapes that lanes have saved.
  void observe(const std::map<TableName, TableSchema>& catalog);

  // Rises whenever an earlier plan may no longer hold.
  std::uint64_t generation() const { return generation_; }
  // Nothing if the rows go to the journal as they are. For a table that may have hidden columns and
  // a layout that is news, it asks the source's catalog.
  std::optional<RedactionPlan> plan(const TableName& name, const Layout& layout, Stop stop);

  // The tables that may have had columns hidden anew since the last call.
  std::set<TableName> take_newly_hidden();

 private:
  struct Table {
    std::map<std::string, EntryReader> entities;
    std::set<std::string> idle;
    std::vector<TableSchema> versions;  // The latest is last.
    bool is_described = false;          // That one is from the catalog.
    bool may_hide = false;

    std::vector<const EntryReader*> readers() const;
    void add_saved(const TableSchema& saved);
    // Returns whether it is news.
    bool add_described(const TableSchema& described);
  };

  Source& source_;
  Store& store_;
  std::atomic<std::uint64_t> generation_ = 0;
  std::mutex mutex_;
  std::map<TableName, Table> tables_;
  std::set<TableName> newly_hidden_;
};

}  // namespace rowtide
