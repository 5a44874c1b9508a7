#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "state/store/records.h"

namespace rowtide {

// Carries requests, such as to verify, from a command to the process that is running the pipeline.
// Safe to call from several threads and processes.
class Mailbox {
 public:
  virtual ~Mailbox() = default;

  // For the command. It posts a request, polls for the answer, and then withdraws the request.
  virtual std::uint64_t post_request(const std::string& body) = 0;
  // Empty until the request is answered, and absent if the request is gone.
  virtual std::optional<std::string> answer(std::uint64_t id) = 0;
  virtual void withdraw_request(std::uint64_t id) = 0;

  // For the running pipeline. Each request is handed out once, the oldest first.
  virtual std::optional<Request> take_request() = 0;
  virtual void answer_request(std::uint64_t id, const std::string& answer) = 0;
  virtual void clear_requests() = 0;
};

class Store;

// An entity's new checkpoint, and the store that its lane writes through.
struct Checkpoint {
  const Store* store = nullptr;
  std::string_view entity;
  std::uint64_t offset = 0;
};

// What one pipeline remembers, apart from its journal. Each call is atomic, and durable when it
// returns. Safe to call from several threads and processes.
class Store {
 public:
  virtual ~Store() = default;

  virtual std::optional<PipelineRecord> pipeline() = 0;
  virtual void save_pipeline(const PipelineRecord& record) = 0;
  // Removes everything but what keeps a later run safe: the known tables, and the ownership records
  // with their foreign rows.
  virtual void remove_pipeline() = 0;

  // A time that no write has passed (see WriteClock), or 0.
  virtual std::int64_t clock() = 0;
  virtual void save_clock(std::int64_t microseconds) = 0;

  // A record takes a while to decode, so `is_wanted` chooses by id. It must not use the store.
  using IdFilter = std::function<bool(std::string_view id)>;
  virtual std::vector<EntityRecord> entities_where(const IdFilter& is_wanted) = 0;
  std::vector<EntityRecord> entities() {
    return entities_where([](std::string_view /*id*/) { return true; });
  }
  virtual void save_entity(const EntityRecord& record) = 0;
  // Each names this store, or another of the same kind for the same pipeline.
  virtual void save_checkpoints(std::span<const Checkpoint> checkpoints) = 0;
  // Removes the entity's chunks and quarantine too.
  virtual void remove_entity(const std::string& entity) = 0;

  // The chunks that are still to copy, in their order.
  virtual std::vector<std::string> chunks(const std::string& entity) = 0;
  virtual void save_chunks(const std::string& entity, std::span<const std::string> chunks) = 0;
  virtual void finish_chunk(const std::string& entity, const std::string& chunk) = 0;

  virtual std::vector<QuarantinedRow> quarantine(const std::string& entity) = 0;
  virtual void update_quarantine(const std::string& entity, std::span<const QuarantinedRow> put,
                                 std::span<const std::string> removed_keys) = 0;

  // Known tables need no PipelineRecord, so a pipeline that only copies has them too.
  virtual std::vector<KnownTable> known_tables() = 0;
  virtual void save_known_tables(const std::vector<KnownTable>& tables) = 0;

  virtual std::optional<OwnershipRecord> ownership(const std::string& id) = 0;
  virtual std::vector<std::string> ownership_ids() = 0;
  // Also forgets the table's foreign rows, unless the record says that they are listed.
  virtual void save_ownership(const OwnershipRecord& record) = 0;

  // Foreign rows are those that a target table had before Rowtide wrote to it, and the source
  // lacks. Each is a short digest, listed under an ownership record. There may be many millions.
  virtual void update_foreign_rows(const std::string& id, std::span<const std::string> added,
                                   std::span<const std::string> removed) = 0;
  // Those of `rows` that are listed, in any order.
  virtual std::vector<std::string> foreign_rows_among(const std::string& id,
                                                      std::span<const std::string> rows) = 0;
  // Up to `most` digests that sort after `row`, in the order of their bytes.
  virtual std::vector<std::string> foreign_rows_after(const std::string& id, const std::string& row,
                                                      std::size_t most) = 0;

  // Null if commands in other processes cannot reach this store. It lives as long as the store.
  virtual Mailbox* mailbox() { return nullptr; }
};

}  // namespace rowtide
