#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <array>
#include <functional>
#include <thread>

#include "state/store/record_text.h"
#include "state/store/store.h"

// What every Store must do.

namespace rowtide {

// Opens a pipeline's part of one store, which is empty at first.
using StoreOpener = std::function<std::unique_ptr<Store>(const std::string& pipeline)>;

inline void save_checkpoint(Store& store, std::string_view entity, std::uint64_t offset) {
  store.save_checkpoints(std::array{Checkpoint{&store, entity, offset}});
}

class StoreContract : public testing::TestWithParam<StoreOpener (*)()> {
 protected:
  const StoreOpener open = GetParam()();
  std::unique_ptr<Store> store_ = open("shop");
};

// As format 1 wrote it. It must read the same for ever.
inline constexpr std::string_view stored_entity =
    R"({"altering_to":"d2","chunk_count":3,"history":"h","id":"e","phase":"sweeping",)"
    R"("resync_reason":"why","shape":{"columns":[{"in_key":true,"name":"ID","proposed_name":"id",)"
    R"("proposed_nullable":false,"proposed_type":"int","source_id":1}],)"
    R"("former_names":[{"name":"old","source_id":1}],"ignored":[4],"retired":["gone"],)"
    R"("rules_fingerprint":"r","shares_table":true,)"
    R"("source":{"columns":[{"backfilled":true,"generated":false,"id":1,)"
    R"("name":"id","nullable":false,"type":{"array":true,"kind":"decimal","length":null,)"
    R"("native":"d[]","padded":false,"precision":5,"scale":2,"system":"s","user_types":[{)"
    R"("form":"domain","name":{"name":"d","schema":"p"},"parts":["n"]}]},"type_tag":"7"}],)"
    R"("key":["id"],"name":{"name":"t","schema":"p"},)"
    R"("revision":{"definition":"d","identity":"t","lineage":"l","storage":"f"},)"
    R"("unique_keys":[["id"]]},)"
    R"("target_fingerprint":"f","target_identity":"i"},"table":{"name":"t","schema":"p"},)"
    R"("target":"mirror","target_was_empty":true,"unsettled_until":18446744073709551615})";

TEST_P(StoreContract, KeepsEveryFieldOfFormatOne) {
  auto record = from_text<EntityRecord>(stored_entity);
  EXPECT_EQ(record.phase, EntityRecord::Phase::sweeping);
  record.checkpoint = 7;
  store_->save_entity(record);
  save_checkpoint(*store_, "e", 9);

  const std::vector<EntityRecord> read = open("shop")->entities();
  ASSERT_EQ(read.size(), 1);
  EXPECT_EQ(read[0].checkpoint, 9);
  // Later fields may have joined them.
  const auto fields = nlohmann::json::parse(to_text(read[0])).flatten();
  const auto stored = nlohmann::json::parse(stored_entity).flatten();
  for (const auto& [path, value] : stored.items()) EXPECT_EQ(fields.at(path), value) << path;
  EXPECT_EQ(read[0].patches_from, EntityRecord::never);
  EXPECT_FALSE(read[0].databases);
}

TEST_P(StoreContract, SavesSeveralCheckpointsAndNoOthers) {
  const std::string awkward = R"(a "b", {c} \ NULL)";
  const auto other = open("other");
  other->save_entity({.id = "b", .checkpoint = 1});
  for (const std::string& id : {awkward, std::string("b"), std::string("c")})
    store_->save_entity({.id = id, .checkpoint = 1});
  store_->save_checkpoints(std::to_array<Checkpoint>(
      {{store_.get(), awkward, 5}, {store_.get(), "b", 1UL << 40}, {store_.get(), "gone", 9}}));

  std::map<std::string, std::uint64_t> saved;
  for (const EntityRecord& record : open("shop")->entities()) saved[record.id] = record.checkpoint;
  EXPECT_EQ(saved, (decltype(saved){{awkward, 5}, {"b", 1UL << 40}, {"c", 1}}));
  EXPECT_EQ(other->entities().at(0).checkpoint, 1);
}

TEST_P(StoreContract, ChunksKeepTheirOrderUntilFinished) {
  store_->save_chunks("e", std::to_array<std::string>({"z", "a", "m"}));
  store_->finish_chunk("e", "a");
  EXPECT_THAT(store_->chunks("e"), testing::ElementsAre("z", "m"));
}

TEST_P(StoreContract, QuarantineIsKeyed) {
  const std::string key("\0k", 2);
  const Problem later{.code = "second", .column = "c", .conflict = true};
  store_->update_quarantine("e", std::array{QuarantinedRow{key, "id=1", {"first"}}}, {});
  store_->update_quarantine("e", std::array{QuarantinedRow{key, "id=1", later}}, {});
  const std::vector<QuarantinedRow> rows = store_->quarantine("e");
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].key, key);
  EXPECT_EQ(rows[0].problem, later);
  store_->update_quarantine("e", {}, std::array{key});
  EXPECT_THAT(store_->quarantine("e"), testing::IsEmpty());
}

TEST_P(StoreContract, RemovingAPipelineLeavesTheOthers) {
  const auto other = open("other");
  for (Store* store : {store_.get(), other.get()}) {
    store->save_pipeline({{"sales.*"}});
    store->save_entity({.id = "e"});
  }
  store_->remove_pipeline();
  EXPECT_FALSE(store_->pipeline());
  EXPECT_THAT(store_->entities(), testing::IsEmpty());
  EXPECT_THAT(other->pipeline().value_or(PipelineRecord{}).wildcards,
              testing::ElementsAre("sales.*"));
  EXPECT_EQ(other->entities().size(), 1);
}

TEST_P(StoreContract, ForeignRowsAreListedUntilTheirRecordSaysOtherwise) {
  using testing::ElementsAre;
  const std::string zero("\0\xff", 2);
  OwnershipRecord table{
      .id = "t", .rows = OwnershipRecord::Rows::listed, .columns = {{"c", "s", "m"}}};
  store_->update_foreign_rows("t", std::to_array<std::string>({"b", zero, "a", "b"}), {});
  store_->update_foreign_rows("u", std::to_array<std::string>({"c"}), {});
  store_->save_ownership(table);
  store_->update_foreign_rows("t", {}, std::to_array<std::string>({"a", "absent"}));
  store_->remove_pipeline();

  EXPECT_EQ(open("shop")->ownership("t"), table);
  EXPECT_FALSE(open("other")->ownership("t"));
  EXPECT_THAT(store_->ownership_ids(), ElementsAre("t"));
  EXPECT_THAT(store_->foreign_rows_among("t", std::to_array<std::string>({"a", "b", "c"})),
              ElementsAre("b"));
  EXPECT_THAT(store_->foreign_rows_after("t", "", 1), ElementsAre(zero));
  EXPECT_THAT(store_->foreign_rows_after("t", zero, 5), ElementsAre("b"));

  table.rows = OwnershipRecord::Rows::own;
  store_->save_ownership(table);
  EXPECT_THAT(store_->foreign_rows_after("t", "", 5), testing::IsEmpty());
  EXPECT_THAT(store_->foreign_rows_after("u", "", 5), ElementsAre("c"));
}

TEST_P(StoreContract, KnownTablesOutliveThePipeline) {
  const std::vector<KnownTable> tables{
      {.identity = "7", .name = {"p", "cards"}, .restrictions = {{.rule = "number"}}}};
  store_->save_known_tables({});
  store_->save_known_tables(tables);
  store_->remove_pipeline();
  EXPECT_EQ(open("shop")->known_tables(), tables);
  EXPECT_THAT(open("other")->known_tables(), testing::IsEmpty());
}

TEST_P(StoreContract, ThreadsSaveSideBySide) {
  {
    std::vector<std::jthread> threads;
    for (const char* id : {"a", "b", "c"}) {
      threads.emplace_back([this, id] {
        store_->save_entity({.id = id});
        for (std::uint64_t offset = 1; offset <= 20; ++offset) save_checkpoint(*store_, id, offset);
      });
    }
  }
  EXPECT_THAT(store_->entities(),
              testing::AllOf(testing::SizeIs(3),
                             testing::Each(testing::Field(&EntityRecord::checkpoint, 20))));
}

TEST_P(StoreContract, KeepsAClockForEachPipeline) {
  EXPECT_EQ(store_->clock(), 0);
  store_->save_clock(7);
  store_->save_clock(9);
  EXPECT_EQ(open("shop")->clock(), 9);
  EXPECT_EQ(open("other")->clock(), 0);
}

TEST_P(StoreContract, TakesLongKeysAndOneThatIsBothRemovedAndPut) {
  std::string key;
  for (int n = 0; n < 5000; ++n) key += std::to_string(n * 7919);
  const std::array rows{QuarantinedRow{key, "old", {"first"}},
                        QuarantinedRow{key, "new", {"second"}}};
  store_->update_quarantine("e", std::span(rows).first(1), {});
  store_->update_quarantine("e", rows, std::array{key});
  EXPECT_THAT(store_->quarantine("e"),
              testing::ElementsAre(testing::Field(&QuarantinedRow::label, "new")));
  store_->save_chunks("e", std::array{key});
  store_->remove_entity("e");
  EXPECT_THAT(store_->chunks("e"), testing::IsEmpty());
  EXPECT_THAT(store_->quarantine("e"), testing::IsEmpty());
}

}  // namespace rowtide
