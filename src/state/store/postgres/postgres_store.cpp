#include "state/store/postgres/postgres_store.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <map>
#include <ranges>
#include <utility>

#include "clients/pg/text_array.h"
#include "state/store/record_text.h"

namespace rowtide::cluster {
namespace {

using postgres::TextArray;

std::string in_hex(const std::string& bytes) { return absl::BytesToHexString(bytes); }

EntityRecord entity_in(const postgres::Record& row) {
  auto record = from_text<EntityRecord>(row.text(0));
  record.checkpoint = row.number<std::uint64_t>(1);
  return record;
}

template <typename Record>
std::optional<Record> record_in(const postgres::Result& rows) {
  return rows.empty() ? std::nullopt : std::optional(from_text<Record>(rows.front().text(0)));
}

std::vector<std::string> first_column(const postgres::Result& rows) {
  std::vector<std::string> values;
  for (const auto row : rows) values.push_back(bytes_in(row, 0));
  return values;
}

}  // namespace

PostgresStore::PostgresStore(Database& database, std::string pipeline, std::function<Stamp()> stamp)
    : database_(database), pipeline_(std::move(pipeline)), stamp_(std::move(stamp)) {}

// require() locks the claim until the commit, so no new owner can read what is about to change.
std::string PostgresStore::as_one_statement(std::initializer_list<std::string_view> changes) {
  std::string sql;
  for (int count = 0; const std::string_view change : changes) {
    sql += fmt::format("{} change{} AS ({})", sql.empty() ? "WITH" : ",", ++count, change);
  }
  return sql + " SELECT require($1::text, $2::text, $3::text)";
}

std::optional<PipelineRecord> PostgresStore::pipeline() {
  return record_in<PipelineRecord>(
      database_.ask("SELECT record FROM pipelines WHERE pipeline = $1", {pipeline_}));
}

void PostgresStore::save_pipeline(const PipelineRecord& record) {
  write({"INSERT INTO pipelines VALUES ($1, $4) ON CONFLICT (pipeline) DO UPDATE SET record = $4"},
        to_text(record));
}

void PostgresStore::remove_pipeline() {
  write({"DELETE FROM pipelines WHERE pipeline = $1", "DELETE FROM entities WHERE pipeline = $1",
         "DELETE FROM chunks WHERE pipeline = $1", "DELETE FROM quarantine WHERE pipeline = $1",
         "DELETE FROM requests WHERE pipeline = $1", "DELETE FROM clocks WHERE pipeline = $1",
         "DELETE FROM claims WHERE pipeline = $1 AND entity <> ''"});
}

std::int64_t PostgresStore::clock() {
  const auto rows = database_.ask("SELECT reached FROM clocks WHERE pipeline = $1", {pipeline_});
  return rows.empty() ? 0 : rows.front().number<std::int64_t>(0);
}

void PostgresStore::save_clock(std::int64_t microseconds) {
  database_.ask(R"(INSERT INTO clocks VALUES ($1, $2::text::int8) ON CONFLICT (pipeline)
                   DO UPDATE SET reached = greatest(clocks.reached, excluded.reached))",
                {pipeline_, std::to_string(microseconds)});
}

std::vector<EntityRecord> PostgresStore::entities_where(const IdFilter& is_wanted) {
  std::vector<EntityRecord> records;
  for (const auto row : database_.ask(
           "SELECT record, checkpoint, entity FROM entities WHERE pipeline = $1", {pipeline_})) {
    if (is_wanted(row.text(2))) records.push_back(entity_in(row));
  }
  return records;
}

std::optional<EntityRecord> PostgresStore::entity(const std::string& id) {
  const auto rows =
      database_.ask("SELECT record, checkpoint FROM entities WHERE pipeline = $1 AND entity = $2",
                    {pipeline_, id});
  return rows.empty() ? std::nullopt : std::optional(entity_in(rows.front()));
}

void PostgresStore::save_entity(const EntityRecord& record) {
  write({R"(INSERT INTO entities VALUES ($1, $4, $5::text::int8, $6) ON CONFLICT (pipeline, entity)
            DO UPDATE SET checkpoint = excluded.checkpoint, record = $6)"},
        record.id, std::to_string(record.checkpoint), to_text(record));
}

// Each checkpoint is fenced by the claim of its own lane.
void PostgresStore::save_checkpoints(std::span<const Checkpoint> checkpoints) {
  TextArray entities;
  TextArray offsets;
  TextArray claims;
  TextArray epochs;
  for (const Checkpoint& one : checkpoints) {
    const Stamp stamp = dynamic_cast<const PostgresStore&>(*one.store).stamp_();
    entities.push(Cell(one.entity));
    offsets.push(Cell(std::to_string(one.offset)));
    claims.push(Cell(stamp.entity));
    epochs.push(Cell(std::to_string(stamp.epoch)));
  }
  database_.ask(R"(WITH change AS (
                     UPDATE entities SET checkpoint = given.reached::int8
                     FROM unnest($2::text[], $3::text[]) given (id, reached)
                     WHERE pipeline = $1 AND entity = given.id)
                   SELECT require($1::text, claim, epoch)
                   FROM unnest($4::text[], $5::text[]) stamps (claim, epoch))",
                {pipeline_, entities.bytes(), offsets.bytes(), claims.bytes(), epochs.bytes()},
                stamp_().lapsed);
}

void PostgresStore::remove_entity(const std::string& entity) {
  write({"DELETE FROM entities WHERE pipeline = $1 AND entity = $4",
         "DELETE FROM chunks WHERE pipeline = $1 AND entity = $4",
         "DELETE FROM quarantine WHERE pipeline = $1 AND entity = $4"},
        entity);
}

std::vector<std::string> PostgresStore::chunks(const std::string& entity) {
  return first_column(
      database_.ask("SELECT chunk FROM chunks WHERE pipeline = $1 AND entity = $2 ORDER BY place",
                    {pipeline_, entity}));
}

void PostgresStore::save_chunks(const std::string& entity, std::span<const std::string> chunks) {
  write({"DELETE FROM chunks WHERE pipeline = $1 AND entity = $4",
         R"(INSERT INTO chunks SELECT $1, $4, place, decode(chunk, 'hex')
            FROM unnest($5::text[]) WITH ORDINALITY given (chunk, place))"},
        entity, TextArray::of(chunks, in_hex));
}

void PostgresStore::finish_chunk(const std::string& entity, const std::string& chunk) {
  write({"DELETE FROM chunks WHERE pipeline = $1 AND entity = $4 AND sha256(chunk) = sha256($5)"},
        entity, chunk);
}

std::vector<QuarantinedRow> PostgresStore::quarantine(const std::string& entity) {
  std::vector<QuarantinedRow> rows;
  for (const auto row : database_.ask(R"(SELECT key, label, problem FROM quarantine
                                         WHERE pipeline = $1 AND entity = $2
                                         ORDER BY length(key), key)",
                                      {pipeline_, entity})) {
    rows.push_back({bytes_in(row, 0), bytes_in(row, 1), from_text<Problem>(row.text(2))});
  }
  return rows;
}

void PostgresStore::update_quarantine(const std::string& entity,
                                      std::span<const QuarantinedRow> put,
                                      std::span<const std::string> removed_keys) {
  // One statement may change a row only once.
  std::map<std::string, const QuarantinedRow*> latest;
  for (const QuarantinedRow& row : put) latest[row.key] = &row;
  const auto rows = latest | std::views::values;
  write({R"(DELETE FROM quarantine WHERE pipeline = $1 AND entity = $4 AND sha256(key) IN (
              SELECT sha256(decode(gone, 'hex'))
              FROM (SELECT unnest($5::text[]) EXCEPT SELECT unnest($6::text[])) keys (gone)))",
         R"(INSERT INTO quarantine SELECT $1, $4, decode(key, 'hex'), decode(label, 'hex'), problem
            FROM unnest($6::text[], $7::text[], $8::text[]) given (key, label, problem)
            ON CONFLICT (pipeline, entity, sha256(key))
            DO UPDATE SET label = excluded.label, problem = excluded.problem)"},
        entity, TextArray::of(removed_keys, in_hex),
        TextArray::of(rows, [](const auto* row) { return in_hex(row->key); }),
        TextArray::of(rows, [](const auto* row) { return in_hex(row->label); }),
        TextArray::of(rows, [](const auto* row) { return to_text(row->problem); }));
}

std::vector<KnownTable> PostgresStore::known_tables() {
  const auto rows =
      database_.ask("SELECT record FROM known_tables WHERE pipeline = $1", {pipeline_});
  return record_in<std::vector<KnownTable>>(rows).value_or(std::vector<KnownTable>());
}

void PostgresStore::save_known_tables(const std::vector<KnownTable>& tables) {
  write(
      {"INSERT INTO known_tables VALUES ($1, $4) ON CONFLICT (pipeline) DO UPDATE SET record = $4"},
      to_text(tables));
}

std::optional<OwnershipRecord> PostgresStore::ownership(const std::string& id) {
  return record_in<OwnershipRecord>(database_.ask(
      "SELECT record FROM ownership WHERE pipeline = $1 AND id = $2", {pipeline_, id}));
}

std::vector<std::string> PostgresStore::ownership_ids() {
  std::vector<std::string> ids;
  for (const auto row :
       database_.ask("SELECT id FROM ownership WHERE pipeline = $1", {pipeline_})) {
    ids.push_back(row.text(0));
  }
  return ids;
}

void PostgresStore::save_ownership(const OwnershipRecord& record) {
  const std::string keeps_list = record.rows == OwnershipRecord::Rows::listed ? "t" : "f";
  write({"INSERT INTO ownership VALUES ($1, $4, $5) ON CONFLICT (pipeline, id) DO UPDATE SET "
         "record = $5",
         "DELETE FROM foreign_rows WHERE pipeline = $1 AND id = $4 AND NOT $6::text::bool"},
        record.id, to_text(record), keeps_list);
}

void PostgresStore::update_foreign_rows(const std::string& id, std::span<const std::string> added,
                                        std::span<const std::string> removed) {
  write(
      {R"(DELETE FROM foreign_rows WHERE pipeline = $1 AND id = $4
              AND digest = ANY (ARRAY(SELECT decode(gone, 'hex') FROM unnest($6::text[]) gone)))",
       R"(INSERT INTO foreign_rows SELECT $1, $4, decode(added, 'hex') FROM unnest($5::text[]) added
            ON CONFLICT DO NOTHING)"},
      id, TextArray::of(added, in_hex), TextArray::of(removed, in_hex));
}

std::vector<std::string> PostgresStore::foreign_rows_among(const std::string& id,
                                                           std::span<const std::string> rows) {
  return first_column(database_.ask(
      R"(SELECT digest FROM foreign_rows WHERE pipeline = $1 AND id = $2
           AND digest = ANY (ARRAY(SELECT decode(asked, 'hex') FROM unnest($3::text[]) asked)))",
      {pipeline_, id, TextArray::of(rows, in_hex)}));
}

std::vector<std::string> PostgresStore::foreign_rows_after(const std::string& id,
                                                           const std::string& row,
                                                           std::size_t most) {
  return first_column(database_.ask(
      R"(SELECT digest FROM foreign_rows WHERE pipeline = $1 AND id = $2 AND digest > $3
         ORDER BY digest LIMIT $4::text::int8)",
      {pipeline_, id, row, std::to_string(most)}));
}

}  // namespace rowtide::cluster
