#include "clients/mysql/target/statements.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "clients/mysql/tables.h"

namespace rowtide::mysql {
namespace {

using testing::ElementsAre;

constexpr StatementLimit roomy{100, 10'000};

Destination lines_table(const TableMapping& mapping = order_lines()) {
  const Traits traits{.exact_collation = "utf8mb4_nopad_bin"};
  return {mapping, as_made(mapping, traits), traits};
}

Rows two_lines() {
  Rows rows(4);
  rows.append(std::array{Cell("1"), Cell("it's"), Cell::null(), Cell("\\x00ff")});
  rows.append(std::array{Cell("2"), Cell("b"), Cell("a\\"), Cell::null()});
  return rows;
}

std::vector<std::string> puts_of(const Rows& rows, Put put, StatementLimit limit) {
  std::vector<std::string> all;
  put_statements(lines_table(), rows, put, limit, [&](const auto& one) { all.push_back(one); });
  return all;
}

TEST(RowStatements, Upsert) {
  EXPECT_THAT(puts_of(two_lines(), Put::upsert, roomy),
              ElementsAre("INSERT INTO `shop`.`Line ``A``` (`id`, `code`, `note`, `scan`) VALUES "
                          R"((1,'it''s',NULL,X'00ff'),(2,'b','a\\',NULL) ON DUPLICATE KEY UPDATE )"
                          "`note` = VALUES(`note`), `scan` = VALUES(`scan`)"));
}

TEST(RowStatements, Prepared) {
  std::vector<std::string> all;
  prepared_puts(lines_table(), two_lines(), Put::insert, roomy, [&](auto& text, const Rows& cells) {
    all = {text, std::string(cells[0][3].value())};
  });
  EXPECT_THAT(all, ElementsAre("INSERT INTO `shop`.`Line ``A``` (`id`, `code`, `note`, `scan`) "
                               "VALUES (?,?,?,?),(?,?,?,?)",
                               std::string("\0\xff", 2)));
}

TEST(RowStatements, KeepToTheirLimitsAndLoseNoRow) {
  EXPECT_TRUE(rc::check([] {
    const StatementLimit limit{*rc::gen::inRange<std::size_t>(1, 9),
                               *rc::gen::inRange<std::size_t>(200, 400)};
    Rows rows(4);
    for (int left = *rc::gen::inRange(0, 40); left > 0; --left) {
      const std::string note(*rc::gen::inRange<std::size_t>(0, 20), 'x');
      rows.append_copy(std::array{Cell("1"), Cell("#"), Cell(note), Cell::null()});
    }
    std::size_t total = 0;
    for (const std::string& statement : puts_of(rows, Put::upsert, limit)) {
      const auto count = static_cast<std::size_t>(std::ranges::count(statement, '#'));
      RC_ASSERT(count > 0U && count <= limit.rows && statement.size() <= limit.bytes);
      total += count;
    }
    RC_ASSERT(total == rows.size());
  }));
  EXPECT_THROW(puts_of(two_lines(), Put::insert, {100, 80}), RowTooLarge);
}

TEST(RowStatements, ADeleteLeavesOutKeysThatNoRowCanHave) {
  const std::string too_long(800, 'x');
  Rows keys = two_lines().project(std::array<std::size_t, 2>{0, 1});
  keys.append(std::array{Cell("3"), Cell(too_long)});
  std::vector<std::string> all;
  keyed_statements(lines_table(), "DELETE FROM t", encode_keys(lines_table(), keys), roomy,
                   [&](const auto& one) { all.push_back(one); });
  EXPECT_THAT(all, ElementsAre("DELETE FROM t WHERE (`id`, `code`) IN ((1,'it''s'),(2,'b'))"));
}

TEST(RowStatements, LoadAndMerge) {
  EXPECT_EQ(load_statement(lines_table(), {"r", "s"}),
            "LOAD DATA LOCAL INFILE 'rowtide' INTO TABLE `r`.`s` CHARACTER SET utf8mb4 "
            R"(FIELDS TERMINATED BY '\t' ESCAPED BY '\\' LINES TERMINATED BY '\n' )"
            "(`id`, `code`, `note`, @v4) SET `scan` = UNHEX(@v4)");
  EXPECT_EQ(merge_statement(lines_table(), {"r", "s"}),
            "INSERT INTO `shop`.`Line ``A``` (`id`, `code`, `note`, `scan`) "
            "SELECT `id`, `code`, `note`, `scan` FROM `r`.`s` ON DUPLICATE KEY UPDATE "
            "`note` = VALUES(`note`), `scan` = VALUES(`scan`)");
}

TEST(RowStatements, Scope) {
  TableMapping mapping = order_lines();
  mapping.scope = {{1, "e'ast"}};
  EXPECT_EQ(from_scope(lines_table(mapping)), "FROM `shop`.`Line ``A``` WHERE `code` = 'e''ast'");
}

TEST(Strategy, AnUpsertNeedsTheKeyToBeTheOnlyWayToClash) {
  const TableMapping mapping = order_lines();
  CatalogTable table = as_made(mapping, {});
  table.columns.push_back({.name = "serial", .extra = "auto_increment"});
  table.indexes.push_back({"own", {"serial"}, true});
  table.indexes.push_back({"plain", {"note"}});
  EXPECT_EQ(strategy_for(table, mapping), Strategy::upsert);
  table.indexes.back().is_unique = true;
  EXPECT_EQ(strategy_for(table, mapping), Strategy::replace);
  table.indexes.front().on_prefix = true;
  EXPECT_EQ(strategy_for(table, mapping), Strategy::replace_alone);
}

}  // namespace
}  // namespace rowtide::mysql
