#pragma once

#include <array>
#include <mutex>

#include "engine/memory_source.h"
#include "sdk/target.h"

namespace rowtide {

// A target for MemorySource's table. It refuses the value "bad", and can fail now and then.
class MemoryTarget : public Target, TargetCatalog, TableTarget, SchemaEditor {
 public:
  struct Database {
    MemoryTable copy() {
      const std::lock_guard lock(mutex);
      return rows;
    }

    std::mutex mutex;
    MemoryTable rows;
    int writes = 0;
    int loses_reply_every = 0;  // Such a write lands, and then fails.
  };

  explicit MemoryTarget(Database& database) : database_(database) {}

  std::vector<Check> check_connection(Stop) override { return {}; }
  TableName place(const TableName& source, const TableName&) const override { return source; }
  std::map<TableName, TargetTable> describe(std::span<const TableName> names, Stop) override {
    return {{names.front(), {"only"}}};
  }
  TargetTraits traits() const override { return {}; }
  TargetCatalog& catalog() override { return *this; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return *this; }
  TargetType propose_type(const Type& source, Stop) override { return {"any", source}; }
  TargetType resolve_type(const std::string& name, const Type& source, Stop) override {
    return {name, source};
  }
  TargetPlan plan(const TableMapping&, Stop) override { return {}; }
  void create(const TableMapping&, Stop) override {}
  std::string render(const TableMapping&, const Alteration&) const override { return {}; }
  void alter(const TableMapping&, const Alteration&, Stop) override {}
  void fence(const TableMapping&, Stop) override {}
  std::unique_ptr<TableSession> open_session(const SessionOptions&) override {
    return std::make_unique<Access>(database_);
  }
  std::unique_ptr<Reader> open_reader(const TableMapping&, Stop) override {
    return std::make_unique<Access>(database_);
  }

 private:
  class Access final : public TableSession, public TableWriter, public Reader {
   public:
    explicit Access(Database& database) : database_(database) {}

    std::unique_ptr<TableWriter> open_writer(const TableMapping&, Stop) override {
      return std::make_unique<Access>(database_);
    }
    std::vector<Problem> commit(Stop) override { return {}; }

    void write(const WriteBatch& batch, WriteMethod, Stop stop) override {
      erase(batch.deletes, stop);
      const std::lock_guard lock(database_.mutex);
      for (const Rows* rows : {&batch.inserts, &batch.upserts}) {
        for (const Row row : *rows) {
          if (row[1].value() == "bad") throw Error(Problem{.retry = Retry::without_row});
          database_.rows[std::string(row[0].value())] = row[1].value();
        }
      }
      if (database_.loses_reply_every > 0 &&
          ++database_.writes % database_.loses_reply_every == 0) {
        throw Error(Problem{.retry = Retry::with_backoff});
      }
    }

    void erase(const Rows& addresses, Stop) override {
      const std::lock_guard lock(database_.mutex);
      for (const Row address : addresses) database_.rows.erase(std::string(address[0].value()));
    }

    void truncate(Stop) override {
      const std::lock_guard lock(database_.mutex);
      database_.rows.clear();
    }

    Rows stored_form(const Rows& rows, Stop) override {
      return rows.project(std::array<std::size_t, 3>{0, 0, 1});
    }
    Rows addresses(const Rows& keys, Stop) override { return keys.slice(0, keys.size()); }
    std::string describe(std::string_view address) const override { return std::string(address); }
    bool is_empty(Stop) override { return database_.copy().empty(); }

    void scan(Detail detail, BatchLimit, const RowSink& sink, Stop) override {
      send(database_.copy(), detail, sink);
    }

    void fetch(const Rows& wanted, Detail detail, BatchLimit, const RowSink& sink, Stop) override {
      MemoryTable all = database_.copy();
      MemoryTable found;
      for (const Row address : wanted) found.insert(all.extract(std::string(address[0].value())));
      send(found, detail, sink);
    }

   private:
    static void send(const MemoryTable& table, Detail detail, const RowSink& sink) {
      Rows rows(detail == Detail::rows ? 3 : 1);
      for (const auto& [id, value] : table) {
        const std::array cells{Cell(id), Cell(id), Cell(value)};
        rows.append_copy(Row(cells).first(rows.width()));
      }
      if (!rows.empty()) sink(std::move(rows));
    }

    Database& database_;
  };

  Database& database_;
};

}  // namespace rowtide
