#include <gmock/gmock.h>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/target/column_types.h"
#include "connectors/postgres/target/schema_objects.h"
#include "sdk/sql/statements.h"

namespace rowtide::postgres {
namespace {

using enum sql::Input;
using testing::ElementsAre;

sql::Table lines() {
  return {.name = {"shop", "Line \"A\""},
          .columns = {{"note", "character varying"},
                      {"id", "bigint"},
                      {"path", "ext.ltree", "OPERATOR(ext.=)"}},
          .key = {2, 1}};
}

TEST(GeneratedSql, UsersTextStaysText) {
  EXPECT_EQ(quote("a\"; --"), R"("a""; --")");
  EXPECT_EQ(literal("it's"), "'it''s'");
  EXPECT_EQ(literal(R"(\'; --)"), R"(E'\\''; --')");
}

TEST(GeneratedSql, CreateTable) {
  const TableMapping mapping{
      .table = {"shop", "select"},
      .columns = {{.name = "Note", .type = {"text"}},
                  {.name = "id", .type = {"numeric(9,0)"}, .nullable = false}},
      .key = {1, 0}};
  EXPECT_EQ(sql::create_table(dialect(), mapping), R"(CREATE TABLE "shop"."select" (
  "Note" text,
  "id" numeric(9,0) NOT NULL,
  PRIMARY KEY ("id", "Note")
))");
}

TEST(GeneratedSql, AlterTable) {
  using enum Alteration::Action;
  const auto clause = [](const Alteration& alteration) {
    const std::string statement = sql::alter_table(dialect(), {"s", "t"}, alteration);
    const std::string_view start = R"(ALTER TABLE "s"."t" )";
    EXPECT_TRUE(statement.starts_with(start));
    return statement.substr(start.size());
  };
  const TargetType mood{"s.mood", {.user_types = {{.name = {"s", "mood"}}}}};
  EXPECT_EQ(clause({add, "c", "", {"bigint"}}), R"(ADD COLUMN "c" bigint)");
  EXPECT_EQ(clause({rename, "c", "D"}), R"(RENAME COLUMN "c" TO "D")");
  EXPECT_EQ(clause({retype, "c", "", {"text"}}), R"(ALTER COLUMN "c" TYPE text)");
  EXPECT_EQ(clause({retype, "c", "", mood}),
            R"(ALTER COLUMN "c" TYPE s.mood USING "c"::text::s.mood)");
  EXPECT_EQ(clause({allow_null, "c"}), R"(ALTER COLUMN "c" DROP NOT NULL)");
  EXPECT_EQ(clause({drop, "c"}), R"(DROP COLUMN "c")");
}

TEST(GeneratedSql, UpsertOfOneRow) {
  EXPECT_EQ(sql::upsert(dialect(), lines(), one_row),
            R"(INSERT INTO "shop"."Line ""A""" ("note", "id", "path") OVERRIDING SYSTEM VALUE )"
            R"(VALUES (CAST($1::text AS character varying), CAST($2::text AS bigint), )"
            R"(CAST($3::text AS ext.ltree)) )"
            R"(ON CONFLICT ("path", "id") DO UPDATE SET "note" = excluded."note")");
}

TEST(GeneratedSql, UpsertOfStagedRowsThatAreAllKey) {
  EXPECT_EQ(
      sql::upsert(dialect(), sql::key_columns(lines()), staged),
      R"(INSERT INTO "shop"."Line ""A""" ("path", "id") OVERRIDING SYSTEM VALUE )"
      R"(SELECT CAST(s.c1 AS ext.ltree), CAST(s.c2 AS bigint) )"
      R"(FROM (SELECT pg_catalog.unnest($1::text[]) AS c1, pg_catalog.unnest($2::text[]) AS c2) AS s )"
      R"(ON CONFLICT ("path", "id") DO NOTHING)");
}

TEST(GeneratedSql, DeleteAndSelectByKey) {
  EXPECT_EQ(sql::delete_by_key(dialect(), lines(), one_row),
            R"(DELETE FROM "shop"."Line ""A""" AS t )"
            R"(WHERE t."path" OPERATOR(ext.=) CAST($1::text AS ext.ltree) )"
            R"(AND t."id" = CAST($2::text AS bigint))");
  const sql::Table parent{
      {"s", "p"}, {{"v", "text"}, {"id", "uuid"}}, {1}, /*omits_children=*/true};
  EXPECT_EQ(
      sql::delete_by_key(dialect(), parent, staged),
      R"(DELETE FROM ONLY "s"."p" AS t USING (SELECT pg_catalog.unnest($1::text[]) AS c1) AS s )"
      R"(WHERE t."id" = CAST(s.c1 AS uuid))");
  EXPECT_EQ(
      sql::select_by_key(dialect(), parent),
      R"(SELECT "v", "id" FROM ONLY "s"."p" AS t WHERE EXISTS (SELECT 1 )"
      R"(FROM (SELECT pg_catalog.unnest($1::text[]) AS c1) AS s WHERE t."id" = CAST(s.c1 AS uuid)))");
}

TEST(GeneratedSql, Scope) {
  const std::vector<TableMapping::Constant> scope{{0, "o'hare"}};
  EXPECT_EQ(sql::from_scope(dialect(), lines(), {}), R"(FROM "shop"."Line ""A""" AS t)");
  EXPECT_EQ(sql::from_scope(dialect(), lines(), scope),
            R"(FROM "shop"."Line ""A""" AS t )"
            R"(WHERE t."note" = CAST('o''hare' AS character varying))");
}

TEST(GeneratedSql, UserTypes) {
  using enum UserType::Form;
  EXPECT_EQ(create_type({{"s", "e"}, enumeration, {"a", "it's"}}),
            R"(CREATE TYPE "s"."e" AS ENUM ('a', 'it''s'))");
  EXPECT_EQ(create_type({{"s", "d"}, domain, {"numeric(5,2)"}}),
            R"(CREATE DOMAIN "s"."d" AS numeric(5,2))");
  EXPECT_EQ(create_type({{"s", "c"}, composite, {"x integer", "y s.e[]"}}),
            R"(CREATE TYPE "s"."c" AS (x integer, y s.e[]))");
  EXPECT_EQ(create_type({{"s", "r"}, range, {"SUBTYPE = real"}}),
            R"(CREATE TYPE "s"."r" AS RANGE (SUBTYPE = real))");
}

TEST(GeneratedSql, NewLabelsKeepTheSourcesOrder) {
  const std::vector<std::string> present{"c", "theirs"};
  EXPECT_THAT(add_labels({.name = {"s", "e"}, .parts = {"a", "b", "c", "d"}}, present),
              ElementsAre(R"(ALTER TYPE "s"."e" ADD VALUE 'a' BEFORE 'c')",
                          R"(ALTER TYPE "s"."e" ADD VALUE 'b' AFTER 'a')",
                          R"(ALTER TYPE "s"."e" ADD VALUE 'd' AFTER 'c')"));
}

TEST(GeneratedSql, TypesForOtherSystemsValues) {
  EXPECT_EQ(type_by_kind({.kind = Kind::text, .array = true, .length = 8}).name,
            "character varying(8)[]");
  EXPECT_EQ(type_by_kind({.kind = Kind::decimal, .precision = 12, .scale = 2}).name,
            "numeric(12,2)");
  EXPECT_EQ(type_by_kind({.kind = Kind::decimal, .precision = 2000}).name, "numeric");
  EXPECT_EQ(type_by_kind({.kind = Kind::timestamptz, .scale = 3}).name,
            "timestamp(3) with time zone");
  EXPECT_EQ(type_by_kind({.kind = Kind::time, .scale = 9}).holds.scale, 6);
  EXPECT_EQ(type_by_kind({.kind = Kind::other}).holds.kind, Kind::text);
}

}  // namespace
}  // namespace rowtide::postgres
