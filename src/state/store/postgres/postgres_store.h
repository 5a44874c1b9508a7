#pragma once

#include <functional>
#include <stop_token>

#include "state/store/postgres/database.h"
#include "state/store/store.h"

namespace rowtide::cluster {

// The fencing token of a write: the claim that it is made under, and the epoch of that claim.
struct Stamp {
  std::string entity;  // Empty for the claim on the whole pipeline.
  std::uint64_t epoch = 0;
  std::stop_token lapsed;  // Triggered when the hub's lease ends.
};

// One pipeline's part of a cluster's store. Each write, other than of the clock, commits only if
// the claim still has the epoch of the stamp, and else throws Error "cluster.fenced".
class PostgresStore final : public Store {
 public:
  PostgresStore(Database& database, std::string pipeline, std::function<Stamp()> stamp);

  std::optional<PipelineRecord> pipeline() override;
  void save_pipeline(const PipelineRecord& record) override;
  void remove_pipeline() override;

  std::int64_t clock() override;
  void save_clock(std::int64_t microseconds) override;

  std::vector<EntityRecord> entities_where(const IdFilter& is_wanted) override;
  std::optional<EntityRecord> entity(const std::string& id);
  void save_entity(const EntityRecord& record) override;
  void save_checkpoints(std::span<const Checkpoint> checkpoints) override;
  void remove_entity(const std::string& entity) override;

  std::vector<std::string> chunks(const std::string& entity) override;
  void save_chunks(const std::string& entity, std::span<const std::string> chunks) override;
  void finish_chunk(const std::string& entity, const std::string& chunk) override;

  std::vector<QuarantinedRow> quarantine(const std::string& entity) override;
  void update_quarantine(const std::string& entity, std::span<const QuarantinedRow> put,
                         std::span<const std::string> removed_keys) override;

  std::vector<KnownTable> known_tables() override;
  void save_known_tables(const std::vector<KnownTable>& tables) override;

  std::optional<OwnershipRecord> ownership(const std::string& id) override;
  std::vector<std::string> ownership_ids() override;
  void save_ownership(const OwnershipRecord& record) override;
  void update_foreign_rows(const std::string& id, std::span<const std::string> added,
                           std::span<const std::string> removed) override;
  std::vector<std::string> foreign_rows_among(const std::string& id,
                                              std::span<const std::string> rows) override;
  std::vector<std::string> foreign_rows_after(const std::string& id, const std::string& row,
                                              std::size_t most) override;

  // Runs `changes` as one fenced statement. $1 is the pipeline, and `values` are $4 and on.
  template <typename... Values>
  void write(std::initializer_list<std::string_view> changes, const Values&... values) {
    const Stamp stamp = stamp_();
    database_.ask(as_one_statement(changes),
                  {pipeline_, stamp.entity, std::to_string(stamp.epoch), values...}, stamp.lapsed);
  }

 private:
  static std::string as_one_statement(std::initializer_list<std::string_view> changes);

  Database& database_;
  const std::string pipeline_;
  const std::function<Stamp()> stamp_;
};

}  // namespace rowtide::cluster
