#include <gmock/gmock.h>

#include "clients/cql/messages.h"
#include "connectors/cassandra/layout.h"
#include "connectors/cassandra/mappings.h"
#include "connectors/cassandra/plan.h"
#include "connectors/cassandra/statements.h"
#include "connectors/cassandra/writer.h"

namespace rowtide::cassandra {
namespace {

using testing::ElementsAre;

TableMapping notes(const std::map<std::string, std::string>& settings = {}) {
  return lines_of({{"no\"te", "text"}, {"line", "int"}, {"shop", "text"}}, {2, 1}, settings);
}

TEST(CassandraStatements, QuoteEveryName) {
  EXPECT_EQ(create_statement(notes(), wanted_key(notes())),
            R"(CREATE TABLE IF NOT EXISTS "shop"."lines" (
  "no""te" text,
  "line" int,
  "shop" text,
  PRIMARY KEY (("shop"), "line")
) WITH comment = 'Made by Rowtide')");
  EXPECT_EQ(delete_statement(notes().table, wanted_key(notes()).columns()),
            R"(DELETE FROM "shop"."lines" WHERE "shop" = ? AND "line" = ?)");
}

TEST(CassandraPlan, ATableFitsByItsWholeKeyAndItsTypes) {
  using enum cql::ColumnSchema::Role;
  cql::TableDefinition table{
      .columns = {{"line", "int", partition_key}, {"shop", "varchar", clustering}}};
  const auto code_for = [&](const TableMapping& mapping) {
    return recreate_reason_of(mapping, table).value_or(Problem{}).code;
  };
  EXPECT_EQ(code_for(notes()), "");
  EXPECT_EQ(code_for(notes({{"partition_key", "shop"}})), "cassandra.key_mismatch");
  table.dropped_columns = {{"no\"te", "int"}};
  EXPECT_EQ(code_for(notes()), "cassandra.type_mismatch");
  table.columns.push_back({"no\"te", "text", clustering});
  EXPECT_EQ(code_for(notes()), "cassandra.key_mismatch");
}

TEST(CassandraLayout, BindsTheKeyFirstInTheTablesOrder) {
  const TableLayout layout(notes(), {{"line"}, {"shop"}});
  const std::array row{Cell::null(), Cell("7"), Cell("a")};
  const std::string key = "00000004 00000007 00000001 61";
  std::string bytes;
  layout.bind_row(bytes, row, TableLayout::Nulls::write);
  EXPECT_EQ(bytes, cql::from_hex("0003" + key + "ffffffff"));
  layout.bind_row(bytes, row, TableLayout::Nulls::leave_unset);
  EXPECT_EQ(bytes, cql::from_hex("0003" + key + "fffffffe"));
  layout.address_of_key(bytes, std::array{Cell("a"), Cell("7")});
  EXPECT_EQ(bytes, cql::from_hex("0002" + key));
  EXPECT_EQ(layout.describe(bytes), "line=7, shop=a");
}

TEST(CassandraLayout, AKeyThatCannotBeStoredStillHasAnAddress) {
  const TableLayout layout(notes(), wanted_key(notes()));
  std::string bytes;
  layout.address_of_key(bytes, std::array{Cell(""), Cell("7")});
  EXPECT_FALSE(TableLayout::is_storable(bytes));
  EXPECT_EQ(layout.describe(bytes), "shop=, line=7");
}

// Each batch as its rows' letters. A capital has other replicas, and a letter is a partition.
std::vector<std::string> batches_of(std::string_view letters, const BatchRules& rules) {
  std::vector<std::string> bindings;
  for (const char& letter : letters) bindings.push_back(cql::binding_of({{&letter, 1}}));
  std::vector<Mutation> mutations;
  for (const std::string& binding : bindings) {
    mutations.push_back({binding.back() < 'a' ? 1U : 0U, binding.back(), binding});
  }
  std::vector<std::string> found;
  const Batches batches(std::move(mutations), rules);
  for (const cql::Call& call : batches.calls()) {
    std::string& batch = found.emplace_back();
    for (const cql::Binding binding : call.bindings) batch += binding.back();
  }
  return found;
}

TEST(CassandraBatches, KeepToEachLimitAndTakeReplicasInTurn) {
  const std::size_t row = measured_size(cql::binding_of({"a"}));
  EXPECT_THAT(batches_of("abAcab", {.bytes = 9 * row, .rows = 9, .partitions = 2}),
              ElementsAre("aabb", "A", "c"));
  EXPECT_THAT(batches_of("aaa", {.bytes = 9 * row, .rows = 2, .partitions = 1}),
              ElementsAre("aa", "a"));
  EXPECT_THAT(batches_of("aaa", {.bytes = 2 * row, .rows = 9, .partitions = 1}),
              ElementsAre("aa", "a"));
  EXPECT_THAT(batches_of("aa", {.bytes = 1, .rows = 9, .partitions = 1}), ElementsAre("a", "a"));
}

}  // namespace
}  // namespace rowtide::cassandra
