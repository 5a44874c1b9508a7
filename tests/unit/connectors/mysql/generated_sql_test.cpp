#include <gmock/gmock.h>

#include "clients/mysql/tables.h"
#include "clients/mysql/target/table_plan.h"
#include "connectors/mysql/dialect.h"

namespace rowtide::mysql {
namespace {

using namespace mysql;
using enum Alteration::Action;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Traits& mariadb() { return mariadb_dialect().traits(); }

TEST(MysqlSql, CreateTable) {
  EXPECT_EQ(creation_of(order_lines(), mariadb_dialect()),
            R"(CREATE TABLE IF NOT EXISTS `shop`.`Line ``A``` (
  `id` bigint NOT NULL,
  `code` varchar(766) CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin NOT NULL,
  `note` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
  `scan` longblob,
  PRIMARY KEY (`id`, `code`)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COMMENT='rowtide:1')");
  EXPECT_THAT(creation_of(order_lines(), mysql_dialect()),
              HasSubstr("`code` varchar(766) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT"));
}

TEST(MysqlSql, KeyPartsShareAnIndex) {
  const TableMapping mapping{
      .columns = {mapped("a", {}), mapped("b", {.length = 8}), mapped("c", {.kind = Kind::bytes})},
      .key = {0, 1, 2}};
  const auto columns = columns_for(mapping, mariadb());
  EXPECT_EQ(columns[0].type.name, "varchar(380)");
  EXPECT_EQ(columns[1].type.name, "varchar(8)");
  EXPECT_EQ(columns[2].type.name, "varbinary(1520)");
}

TEST(MysqlSql, AWideRowGivesUpVarchars) {
  for (const auto& [length, kept] : {std::pair(50, 23), std::pair(255, 61)}) {
    const TableMapping mapping{.columns = std::vector(100, mapped("c", {.length = length}))};
    const auto is_varchar = [](const CatalogColumn& column) { return !column.type.is_large; };
    EXPECT_EQ(std::ranges::count_if(columns_for(mapping, mariadb()), is_varchar), kept);
  }
}

TEST(MysqlSql, AlterTable) {
  TableMapping mapping = order_lines();
  mapping.table = {"s", "t"};
  CatalogTable table = as_made(mapping, mariadb());
  table.columns[2] = {"note", parse_type("varchar(5)"), false, "latin1", "latin1_bin", "'x'", "",
                      "?"};
  const auto steps = [&](const Alteration& alteration) {
    return alter_statements(mapping, alteration, table, mariadb());
  };
  EXPECT_THAT(steps({add, "n", "", {"int"}}),
              ElementsAre("ALTER TABLE `s`.`t` ADD COLUMN `n` int"));
  EXPECT_THAT(steps({rename, "id", "n"}),
              ElementsAre("ALTER TABLE `s`.`t` RENAME COLUMN `id` TO `n`"));
  EXPECT_THAT(steps({drop, "scan"}), ElementsAre("ALTER TABLE `s`.`t` DROP COLUMN `scan`"));
  EXPECT_THAT(steps({retype, "note", "", {"varchar(20)"}}),
              ElementsAre("ALTER TABLE `s`.`t` MODIFY COLUMN `note` varchar(20) CHARACTER SET "
                          "latin1 COLLATE latin1_bin NOT NULL DEFAULT 'x' COMMENT '?'"));
  EXPECT_THAT(steps({allow_null, "note"}),
              ElementsAre("ALTER TABLE `s`.`t` MODIFY COLUMN `note` varchar(5) CHARACTER SET "
                          "latin1 COLLATE latin1_bin NULL DEFAULT 'x' COMMENT '?'"));
  for (const Alteration& taken : std::vector<Alteration>{{add, "id", "", {"int"}},
                                                         {rename, "gone", "id"},
                                                         {retype, "code", "", {"longtext"}},
                                                         {allow_null, "scan"},
                                                         {drop, "gone"}}) {
    EXPECT_THAT(steps(taken), IsEmpty()) << taken.column;
  }
}

TEST(MysqlPlan, AKeyMustNotMergeValues) {
  const auto fails_with = [](const std::string& collation) {
    CatalogTable table = as_made(order_lines(), mariadb());
    table.columns[1].collation = collation;
    return check_columns(order_lines(), table, false, mariadb()).front().problem.code;
  };
  for (const auto* loose : {"utf8mb4_general_ci", "utf8mb4_bin", "utf8mb4_0900_as_cs"}) {
    EXPECT_EQ(fails_with(loose), "mysql.key_not_distinct") << loose;
  }
  EXPECT_EQ(fails_with("utf8mb4_nopad_bin"), "");
  EXPECT_EQ(fails_with("utf8mb4_0900_bin"), "");
}

}  // namespace
}  // namespace rowtide::mysql
