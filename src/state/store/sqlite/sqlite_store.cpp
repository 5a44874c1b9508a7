#include "state/store/sqlite/sqlite_store.h"

#include <array>
#include <functional>
#include <utility>

#include "base/mutex.h"
#include "clients/sqlite/database.h"
#include "state/store/record_text.h"

namespace rowtide {
namespace {

constexpr std::array store_migrations{R"(
  CREATE TABLE pipelines (pipeline TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE entities (
    pipeline TEXT NOT NULL,
    entity TEXT NOT NULL,
    checkpoint INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (pipeline, entity));
  CREATE TABLE chunks (
    pipeline TEXT NOT NULL,
    entity TEXT NOT NULL,
    chunk BLOB NOT NULL,
    PRIMARY KEY (pipeline, entity, chunk));
  CREATE TABLE quarantine (
    pipeline TEXT NOT NULL,
    entity TEXT NOT NULL,
    key BLOB NOT NULL,
    label TEXT NOT NULL,
    problem TEXT NOT NULL,
    PRIMARY KEY (pipeline, entity, key));
  CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pipeline TEXT NOT NULL,
    body TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    answer TEXT);
)",
                                      R"(
  CREATE TABLE clocks (pipeline TEXT PRIMARY KEY, reached INTEGER NOT NULL);
)",
                                      R"(
  CREATE TABLE known_tables (pipeline TEXT PRIMARY KEY, record TEXT NOT NULL);
  CREATE TABLE ownership (
    pipeline TEXT NOT NULL,
    id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (pipeline, id));
  CREATE TABLE foreign_rows (
    pipeline TEXT NOT NULL,
    id TEXT NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (pipeline, id, digest)) WITHOUT ROWID;
)"};

constexpr sqlite::Format store_format{
    "store", store_migrations,
    "Restore the state folder from a backup. Or delete the file, and for each pipeline run "
    "`rowtide drop` and then `rowtide run`."};

class SqliteStore final : public Store, public Mailbox {
 public:
  SqliteStore(const std::filesystem::path& file, std::string pipeline)
      : database_(file, store_format), pipeline_(std::move(pipeline)) {}

  std::optional<PipelineRecord> pipeline() override {
    return read_record<PipelineRecord>("SELECT record FROM pipelines WHERE pipeline = ?");
  }

  void save_pipeline(const PipelineRecord& record) override {
    write("REPLACE INTO pipelines VALUES (?, ?)", to_text(record));
  }

  void remove_pipeline() override {
    transaction([&]() REQUIRES(mutex_) {
      run("DELETE FROM pipelines WHERE pipeline = ?");
      run("DELETE FROM entities WHERE pipeline = ?");
      run("DELETE FROM chunks WHERE pipeline = ?");
      run("DELETE FROM quarantine WHERE pipeline = ?");
      run("DELETE FROM requests WHERE pipeline = ?");
      run("DELETE FROM clocks WHERE pipeline = ?");
    });
  }

  std::int64_t clock() override {
    const Lock lock(mutex_);
    auto row = query("SELECT reached FROM clocks WHERE pipeline = ?");
    return row.next() ? static_cast<std::int64_t>(row.number(0)) : 0;
  }

  void save_clock(std::int64_t microseconds) override {
    write("REPLACE INTO clocks VALUES (?, ?)", static_cast<std::uint64_t>(microseconds));
  }

  std::vector<EntityRecord> entities_where(const IdFilter& is_wanted) override {
    const Lock lock(mutex_);
    std::vector<EntityRecord> records;
    for (auto row = query("SELECT entity, checkpoint, record FROM entities WHERE pipeline = ?");
         row.next();) {
      if (!is_wanted(row.bytes(0))) continue;
      records.emplace_back(from_text<EntityRecord>(row.bytes(2))).checkpoint = row.number(1);
    }
    return records;
  }

  void save_entity(const EntityRecord& record) override {
    write("REPLACE INTO entities VALUES (?, ?, ?, ?)", record.id, record.checkpoint,
          to_text(record));
  }

  void save_checkpoints(std::span<const Checkpoint> checkpoints) override {
    transaction([&]() REQUIRES(mutex_) {
      for (const Checkpoint& one : checkpoints) {
        run("UPDATE entities SET checkpoint = ?3 WHERE pipeline = ?1 AND entity = ?2", one.entity,
            one.offset);
      }
    });
  }

  void remove_entity(const std::string& entity) override {
    transaction([&]() REQUIRES(mutex_) {
      run("DELETE FROM entities WHERE pipeline = ? AND entity = ?", entity);
      run("DELETE FROM chunks WHERE pipeline = ? AND entity = ?", entity);
      run("DELETE FROM quarantine WHERE pipeline = ? AND entity = ?", entity);
    });
  }

  std::vector<std::string> chunks(const std::string& entity) override {
    return read_column("SELECT chunk FROM chunks WHERE pipeline = ? AND entity = ? ORDER BY rowid",
                       entity);
  }

  void save_chunks(const std::string& entity, std::span<const std::string> all) override {
    transaction([&]() REQUIRES(mutex_) {
      run("DELETE FROM chunks WHERE pipeline = ? AND entity = ?", entity);
      for (const std::string& chunk : all) {
        run("INSERT INTO chunks VALUES (?, ?, ?)", entity, sqlite::Blob{chunk});
      }
    });
  }

  void finish_chunk(const std::string& entity, const std::string& chunk) override {
    write("DELETE FROM chunks WHERE pipeline = ? AND entity = ? AND chunk = ?", entity,
          sqlite::Blob{chunk});
  }

  std::vector<QuarantinedRow> quarantine(const std::string& entity) override {
    const Lock lock(mutex_);
    std::vector<QuarantinedRow> rows;
    for (auto row = query("SELECT key, label, problem FROM quarantine "
                          "WHERE pipeline = ? AND entity = ? ORDER BY length(key), key",
                          entity);
         row.next();) {
      rows.push_back(
          {std::string(row.bytes(0)), std::string(row.bytes(1)), from_text<Problem>(row.bytes(2))});
    }
    return rows;
  }

  void update_quarantine(const std::string& entity, std::span<const QuarantinedRow> put,
                         std::span<const std::string> removed_keys) override {
    transaction([&]() REQUIRES(mutex_) {
      for (const std::string& key : removed_keys) {
        run("DELETE FROM quarantine WHERE pipeline = ? AND entity = ? AND key = ?", entity,
            sqlite::Blob{key});
      }
      for (const QuarantinedRow& row : put) {
        run("REPLACE INTO quarantine VALUES (?, ?, ?, ?, ?)", entity, sqlite::Blob{row.key},
            row.label, to_text(row.problem));
      }
    });
  }

  std::vector<KnownTable> known_tables() override {
    using Tables = std::vector<KnownTable>;
    return read_record<Tables>("SELECT record FROM known_tables WHERE pipeline = ?")
        .value_or(Tables());
  }

  void save_known_tables(const std::vector<KnownTable>& tables) override {
    write("REPLACE INTO known_tables VALUES (?, ?)", to_text(tables));
  }

  std::optional<OwnershipRecord> ownership(const std::string& id) override {
    return read_record<OwnershipRecord>(
        "SELECT record FROM ownership WHERE pipeline = ? AND id = ?", id);
  }

  std::vector<std::string> ownership_ids() override {
    return read_column("SELECT id FROM ownership WHERE pipeline = ?");
  }

  void save_ownership(const OwnershipRecord& record) override {
    transaction([&]() REQUIRES(mutex_) {
      run("REPLACE INTO ownership VALUES (?, ?, ?)", record.id, to_text(record));
      if (record.rows == OwnershipRecord::Rows::listed) return;
      run("DELETE FROM foreign_rows WHERE pipeline = ? AND id = ?", record.id);
    });
  }

  void update_foreign_rows(const std::string& id, std::span<const std::string> added,
                           std::span<const std::string> removed) override {
    transaction([&]() REQUIRES(mutex_) {
      for (const std::string& row : removed) {
        run("DELETE FROM foreign_rows WHERE pipeline = ? AND id = ? AND digest = ?", id,
            sqlite::Blob{row});
      }
      for (const std::string& row : added) {
        run("REPLACE INTO foreign_rows VALUES (?, ?, ?)", id, sqlite::Blob{row});
      }
    });
  }

  std::vector<std::string> foreign_rows_among(const std::string& id,
                                              std::span<const std::string> rows) override {
    const Lock lock(mutex_);
    std::vector<std::string> listed;
    for (const std::string& row : rows) {
      if (query("SELECT 1 FROM foreign_rows WHERE pipeline = ? AND id = ? AND digest = ?", id,
                sqlite::Blob{row})
              .next()) {
        listed.push_back(row);
      }
    }
    return listed;
  }

  std::vector<std::string> foreign_rows_after(const std::string& id, const std::string& row,
                                              std::size_t most) override {
    return read_column(
        "SELECT digest FROM foreign_rows "
        "WHERE pipeline = ? AND id = ? AND digest > ? ORDER BY digest LIMIT ?",
        id, sqlite::Blob{row}, std::uint64_t{most});
  }

  Mailbox* mailbox() override { return this; }

  std::uint64_t post_request(const std::string& body) override {
    std::uint64_t id = 0;
    transaction([&]() REQUIRES(mutex_) {
      for (auto row =
               query("INSERT INTO requests (pipeline, body) VALUES (?, ?) RETURNING id", body);
           row.next();) {
        id = row.number(0);
      }
    });
    return id;
  }

  std::optional<Request> take_request() override {
    const Lock lock(mutex_);
    std::optional<Request> request;
    for (auto row = query(
             "SELECT id, body FROM requests WHERE pipeline = ? AND NOT taken ORDER BY id LIMIT 1");
         row.next();) {
      request = {row.number(0), std::string(row.bytes(1))};
    }
    if (request) run("UPDATE requests SET taken = 1 WHERE pipeline = ? AND id = ?", request->id);
    return request;
  }

  void answer_request(std::uint64_t id, const std::string& text) override {
    write("UPDATE requests SET answer = ?3 WHERE pipeline = ?1 AND id = ?2", id, text);
  }

  std::optional<std::string> answer(std::uint64_t id) override {
    const Lock lock(mutex_);
    auto row = query("SELECT answer FROM requests WHERE pipeline = ? AND id = ?", id);
    if (!row.next()) return std::nullopt;
    return std::string(row.bytes(0));
  }

  void withdraw_request(std::uint64_t id) override {
    write("DELETE FROM requests WHERE pipeline = ? AND id = ?", id);
  }

  void clear_requests() override { write("DELETE FROM requests WHERE pipeline = ?"); }

 private:
  // The first parameter of every statement is the pipeline.
  template <typename... Values>
  sqlite::Query query(const char* sql, const Values&... values) REQUIRES(mutex_) {
    return database_.query(sql, pipeline_, values...);
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) REQUIRES(mutex_) {
    database_.run(sql, pipeline_, values...);
  }

  std::vector<std::string> read_column(const char* sql, const auto&... values) {
    const Lock lock(mutex_);
    std::vector<std::string> column;
    for (auto row = query(sql, values...); row.next();) column.emplace_back(row.bytes(0));
    return column;
  }

  template <typename Record>
  std::optional<Record> read_record(const char* sql, const auto&... values) {
    const std::vector<std::string> texts = read_column(sql, values...);
    return texts.empty() ? std::nullopt : std::optional(from_text<Record>(texts.front()));
  }

  void transaction(const std::function<void()>& work) {
    const Lock lock(mutex_);
    database_.transaction(work);
  }

  void write(const char* sql, const auto&... values) {
    const Lock lock(mutex_);
    database_.transaction([&]() REQUIRES(mutex_) { run(sql, values...); });
  }

  Mutex mutex_;
  sqlite::Database database_ GUARDED_BY(mutex_);
  const std::string pipeline_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file, std::string pipeline) {
  return std::make_unique<SqliteStore>(file, std::move(pipeline));
}

std::vector<std::string> pipelines_in_store(const std::filesystem::path& file) {
  sqlite::Database database(file, store_format);
  std::vector<std::string> names;
  for (auto row =
           database.query("SELECT pipeline FROM pipelines UNION SELECT pipeline FROM entities");
       row.next();) {
    names.emplace_back(row.bytes(0));
  }
  return names;
}

}  // namespace rowtide
