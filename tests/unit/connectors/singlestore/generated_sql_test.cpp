#include <gmock/gmock.h>

#include "clients/mysql/tables.h"
#include "clients/mysql/target/staging.h"
#include "connectors/singlestore/connector.h"
#include "connectors/singlestore/dialect.h"

namespace rowtide::singlestore {
namespace {

using namespace mysql;
using testing::ElementsAre;

TableMapping lines_with(const std::map<std::string_view, std::string_view>& settings) {
  const std::vector<SettingSpec> specs = connector().table_settings;
  TableMapping mapping = order_lines();
  mapping.table = {"s", "t"};
  mapping.settings = Settings(specs);
  for (const auto& [name, value] : settings) {
    mapping.settings.set(*std::ranges::find(specs, name, &SettingSpec::name), value);
  }
  return mapping;
}

TEST(SingleStoreSql, Columnstore) {
  EXPECT_EQ(creation_of(lines_with({{"shard_key", "id"}, {"sort_key", "note,id"}}), dialect()),
            R"(CREATE TABLE IF NOT EXISTS `s`.`t` (
  `id` bigint NOT NULL,
  `code` varbinary(3064) NOT NULL,
  `note` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
  `scan` longblob,
  PRIMARY KEY (`id`, `code`),
  SHARD KEY (`id`),
  SORT KEY (`note`, `id`)
) COMMENT='rowtide:1')");
}

TEST(SingleStoreSql, Rowstore) {
  const std::string statement = creation_of(lines_with({{"table_type", "rowstore"}}), dialect());
  EXPECT_THAT(statement, testing::StartsWith("CREATE ROWSTORE TABLE IF NOT EXISTS `s`.`t` ("));
  EXPECT_THAT(statement, testing::EndsWith("  SHARD KEY (`id`, `code`)\n) COMMENT='rowtide:1'"));
}

TEST(SingleStoreSql, StagingTable) {
  const TableMapping mapping = lines_with({});
  const Destination table(mapping, as_made(mapping, dialect().traits()), dialect().traits());
  EXPECT_EQ(Staging(Settings(target_settings()), mapping.owner).create_statement(table, dialect()),
            R"(CREATE TABLE IF NOT EXISTS `rowtide`.`stage_a8dcf148a6e7c783` (
  `id` bigint,
  `code` varbinary(3064),
  `note` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
  `scan` longblob,
  SHARD KEY (),
  SORT KEY ()
))");
}

TEST(SingleStoreSql, ARetypeGoesOnWhereItWasCutShort) {
  TableMapping mapping = lines_with({});
  CatalogTable table = as_made(mapping, dialect().traits());
  mapping.columns[2].type = {"bigint"};
  const auto steps = [&] {
    return alter_statements(mapping, {Alteration::Action::retype, "note", "", {"bigint"}}, table,
                            dialect().traits());
  };
  const std::string last = "ALTER TABLE `s`.`t` CHANGE `rowtide_new_note` `note`";
  EXPECT_THAT(steps(),
              ElementsAre("ALTER TABLE `s`.`t` ADD COLUMN `rowtide_new_note` bigint AFTER `note`",
                          "UPDATE `s`.`t` SET `rowtide_new_note` = `note`",
                          "ALTER TABLE `s`.`t` DROP COLUMN `note`", last));
  table.columns.push_back(plain_column("rowtide_new_note", parse_type("bigint")));
  EXPECT_EQ(steps().front(), "ALTER TABLE `s`.`t` DROP COLUMN `rowtide_new_note`");
  table.columns.erase(table.columns.begin() + 2);
  EXPECT_THAT(steps(), ElementsAre(last));
}

TEST(SingleStorePlan, CatchesBadKeysBeforeTheServer) {
  const auto code = [](const std::map<std::string_view, std::string_view>& settings) {
    return dialect().check_new_table(lines_with(settings)).front().problem.code;
  };
  EXPECT_EQ(code({{"shard_key", "ID"}, {"sort_key", "note"}}), "");
  EXPECT_EQ(code({{"shard_key", "note"}}), "singlestore.shard_key");
  EXPECT_EQ(code({{"sort_key", "nope"}}), "singlestore.bad_setting");
  EXPECT_EQ(code({{"table_type", "rowstore"}, {"sort_key", "id"}}), "singlestore.bad_setting");
}

}  // namespace
}  // namespace rowtide::singlestore
