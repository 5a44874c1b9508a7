#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "engine/capture/change_buffer.h"
#include "engine/redaction/redaction_plan.h"
#include "state/store/store.h"

namespace rowtide {

// Decides what capture must keep out of the journal: the values of any column that all entities of
// its table skip or mask, unless a key or a filter needs them. Safe to call from several threads.
class Redactor {
 public:
  Redactor(Source& source, Store& store) : source_(source), store_(store) {}

  // Adds an entity, or replaces the one with its id. An entity that does not read its table's
  // entries counts only while no entity of that table does. `saved` is its saved schema from before
  // its lane runs.
  void set_entity(const Entity& entity, const Shared<SavedSchema>& saved, bool reads_entries);
  // Whether observe() has any use for the table.
  bool may_hide(const TableName& table);
  // Learns the tables' present versions from `catalog`, and the lanes' saved schemas from the
  // store.
  void observe(const std::map<TableName, TableSchema>& catalog);

  // Rises whenever an earlier plan may no longer hold.
  std::uint64_t generation() const { return generation_; }
  // Nothing if the rows go to the journal as they are. Asks the source's catalog if the table may
  // have hidden columns and the layout is not of its latest known version.
  std::optional<RedactionPlan> plan(const TableName& name, const Layout& layout, Stop stop);

  // The tables that may have gained a hidden column since the last call.
  std::set<TableName> take_newly_hidden();

 private:
  struct TableReaders {
    // Null for an entity that hides nothing, since nothing else about it matters.
    std::map<std::string, std::unique_ptr<EntryReader>> entities;
    std::set<std::string> idle;         // The ids of the entities that read no entries.
    std::vector<TableSchema> versions;  // The latest is last.
    bool is_described = false;          // The latest version is from the catalog.
    bool may_hide = false;

    std::vector<const EntryReader*> readers() const;
    void add_saved(const TableSchema& saved);
    // Returns whether the latest version has changed.
    bool add_described(const TableSchema& described);
  };

  Source& source_;
  Store& store_;
  std::atomic<std::uint64_t> generation_ = 0;
  Mutex mutex_;
  std::map<TableName, TableReaders> tables_ GUARDED_BY(mutex_);
  std::set<TableName> newly_hidden_ GUARDED_BY(mutex_);
};

// Applies a RedactionPlan to changes of the layout that it was made for. One thread at a time.
class ChangeRedactor {
 public:
  // `documents` may be null unless the plan has fields.
  ChangeRedactor(RedactionPlan plan, const DocumentSource* documents);

  const std::shared_ptr<const Layout>& layout() const { return plan_.layout; }
  // The result borrows from `change` and from this object, until the next call.
  Change redact(Change change);

 private:
  struct Storage {
    std::vector<Cell> cells;
    std::vector<std::string> values;
  };

  Row redact_row(Row row, Storage& storage) const;
  Row redact_document(Row row, Storage& storage);

  const RedactionPlan plan_;
  const DocumentSource* documents_;
  Storage before_;
  Storage after_;
  std::vector<std::optional<std::string>> fields_;
};

// Capture's buffer, which redacts each change on its way in, so that no hidden value reaches the
// journal.
class RedactingBuffer final : public ChangeBuffer {
 public:
  // Borrows its arguments. `tables` are those that the stream was opened with.
  RedactingBuffer(std::span<const TableName> tables, Redactor& redactor,
                  const DocumentSource* documents, std::stop_token stop)
      : ChangeBuffer(tables),
        redactor_(redactor),
        documents_(documents),
        stop_(std::move(stop)),
        plans_(tables.size()) {}

  void change(std::size_t table, const std::shared_ptr<const Layout>& layout,
              const Change& change) override;

 private:
  struct Planned {
    std::shared_ptr<const Layout> logged;
    std::unique_ptr<ChangeRedactor> redactor;  // Null if the layout's rows stay as they are.
  };

  struct TablePlans {
    std::uint64_t generation = 0;  // The Redactor's, when the plans were made.
    std::vector<Planned> layouts;
  };

  ChangeRedactor* redactor_for(std::size_t table, const std::shared_ptr<const Layout>& layout);

  Redactor& redactor_;
  const DocumentSource* documents_;
  const std::stop_token stop_;
  std::vector<TablePlans> plans_;
};

}  // namespace rowtide
