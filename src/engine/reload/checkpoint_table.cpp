#include "engine/reload/checkpoint_table.h"

#include <algorithm>
#include <array>

#include "engine/safety/ownership.h"
#include "sdk/connector.h"

namespace rowtide {

namespace {

TableMapping mapping_for(const Entity& entity, Stop stop) {
  const TableName name{entity.to.schema, std::string(checkpoint_table_name)};
  const auto text = [](int id, const char* column, int length) {
    return Column{.id = id,
                  .name = column,
                  .type = {.kind = Kind::text, .length = length},
                  .nullable = false};
  };
  const TableSchema schema{.name = name,
                           .columns = {text(1, "entity", 16), text(2, "reached", 80)},
                           .key = {"entity"},
                           .unique_keys = {{"entity"}}};
  const MappingRules rules{.to = name,
                           .table_settings = Settings(entity.target_connector->table_settings)};
  const std::optional<TargetTable> existing = describe_one(entity.target->catalog(), name, stop);
  // It has the entity's owner, so that the entity's fence covers it.
  Mapping mapping = build_mapping({entity.owner, schema, rules, existing}, *entity.target, stop);
  require_passed(mapping.checks);
  return std::move(mapping.target);
}

class CheckpointRow final : public TargetCheckpoint {
 public:
  CheckpointRow(const Entity& entity, TableSession& session, Stop stop)
      : target_(*entity.target),
        mapping_(mapping_for(entity, stop)),
        key_(short_digest(entity.owner)) {
    target_.catalog().create(mapping_, stop);
    writer_ = session.open_writer(mapping_, stop);
  }

  std::string recover(Stop stop) override {
    Rows keys;
    keys.push(Cell(key_));
    std::string reached;
    const auto reader = target_.tables()->open_reader(mapping_, stop);
    reader->fetch(
        reader->addresses(keys, stop), Reader::Detail::rows, {.rows = 1, .bytes = 1},
        [&](const Rows& rows) { reached = rows[0].back().value(); }, stop);
    return reached;
  }

  void save(std::string_view checkpoint, Stop stop) override {
    WriteBatch batch{.inserts = Rows(2), .upserts = Rows(2)};
    batch.upserts.append(std::array{Cell(key_), Cell(checkpoint)});
    writer_->write(batch, WriteMethod::standard, stop);
  }

 private:
  Target& target_;
  const TableMapping mapping_;
  const std::string key_;
  std::unique_ptr<TableWriter> writer_;
};

}  // namespace

void plan_checkpoint_table(const Entity& entity, TablePlan& table_plan, std::vector<Check>& checks,
                           Stop stop) {
  const Mapping& mapping = table_plan.mapping;
  if (!mapping.is_reloaded || !mapping.target.key.empty() ||
      !entity.target->traits().has_transactions)
    return;
  TargetPlan plan = entity.target->catalog().plan(mapping_for(entity, stop), stop);
  for (Check& check : plan.checks) {
    if (check.outcome != Check::Outcome::failed) continue;
    check.problem.summary += " Tables with no key need it for their checkpoints.";
    checks.push_back(std::move(check));
  }
  const auto add_new = [](std::vector<std::string>& all, const std::vector<std::string>& more) {
    for (const std::string& statement : more) {
      if (std::ranges::count(all, statement) == 0) all.push_back(statement);
    }
  };
  add_new(table_plan.target.ddl, plan.ddl);
  add_new(table_plan.target.grants, plan.grants);
}

std::unique_ptr<TargetCheckpoint> open_checkpoint_table(const Entity& entity, TableSession& session,
                                                        Stop stop) {
  return std::make_unique<CheckpointRow>(entity, session, stop);
}

}  // namespace rowtide
