#include <gmock/gmock.h>

#include "connectors/redshift/ddl.h"
#include "connectors/redshift/statements.h"
#include "connectors/redshift/tables.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

using Action = Alteration::Action;

Staging staging_in(std::string schema, bool marks_deletes) {
  return {{std::move(schema), "stage"}, Destination(order_lines()).fields, marks_deletes};
}

std::string script_for(const Alteration& alteration) {
  const TableMapping mapping = order_lines();
  return sql::list(alter_statements(mapping, alteration, usual_primary_key(mapping)), {}, "\n");
}

TEST(RedshiftSql, Table) {
  EXPECT_EQ(create_table(order_lines({{"dist_key", "ID"}, {"sort_key", "code,id"}})),
            R"(CREATE TABLE IF NOT EXISTS "sales"."lines" (
  "id" integer NOT NULL,
  "code" varchar(8) NOT NULL,
  "note" varchar(65535),
  "scan" varbyte(16777216),
  PRIMARY KEY ("id", "code")
) DISTSTYLE KEY DISTKEY ("id") SORTKEY ("code", "id"))");
  EXPECT_THAT(create_table(order_lines({{"dist_style", "all"}})),
              testing::EndsWith(") DISTSTYLE ALL"));
  EXPECT_THAT(create_table(order_lines()), testing::EndsWith("\n)"));
}

TEST(RedshiftSql, Merge) {
  const Destination table(order_lines());
  const Staging staging = staging_in("", true);
  EXPECT_EQ(create_staging(staging),
            R"(CREATE TEMP TABLE "stage" ("id" integer, "code" varchar(8), )"
            R"("note" varchar(65535), "scan" varbyte(16777216), "stage" boolean))");
  EXPECT_EQ(insert_into(staging),
            R"(INSERT INTO "stage" ("id", "code", "note", "scan", "stage") VALUES )");
  EXPECT_EQ(delete_staged_keys(table, staging),
            R"(DELETE FROM "sales"."lines" USING "stage" WHERE "lines"."id" = "stage"."id" )"
            R"(AND "lines"."code" = "stage"."code" )"
            R"(AND OCTET_LENGTH("lines"."code") = OCTET_LENGTH("stage"."code"))");
  EXPECT_EQ(insert_staged_rows(table, staging),
            R"(INSERT INTO "sales"."lines" ("id", "code", "note", "scan") )"
            R"(SELECT "id", "code", "note", "scan" FROM "stage" WHERE NOT "stage")");
}

TEST(RedshiftSql, Copy) {
  const auto copy_with = [](const Typed& typed, bool is_manifest) {
    return copy_into(staging_in("work", false),
                     {"s3://b/it's", is_manifest, "eu-west-1", {"K", "S", "T"}},
                     settings_from(connector().target_settings, typed));
  };
  EXPECT_EQ(copy_with({}, false),
            R"(COPY "work"."stage" ("id", "code", "note", "scan") FROM 's3://b/it''s' )"
            "ACCESS_KEY_ID 'K' SECRET_ACCESS_KEY 'S' SESSION_TOKEN 'T' REGION 'eu-west-1' CSV GZIP "
            "NULL AS '@N' DATEFORMAT 'auto' TIMEFORMAT 'auto' COMPUPDATE OFF STATUPDATE OFF");
  EXPECT_EQ(copy_with({{"iam_role", "arn:r"}, {"compupdate", "on"}, {"statupdate", "on"}}, true),
            R"(COPY "work"."stage" ("id", "code", "note", "scan") FROM 's3://b/it''s' )"
            "IAM_ROLE 'arn:r' REGION 'eu-west-1' MANIFEST CSV GZIP "
            "NULL AS '@N' DATEFORMAT 'auto' TIMEFORMAT 'auto' COMPUPDATE ON STATUPDATE ON");
  EXPECT_THAT(copy_with({{"iam_role", "default"}}, false),
              testing::HasSubstr(" IAM_ROLE default "));
}

TEST(RedshiftSql, Reads) {
  TableMapping mapping = order_lines();
  mapping.scope = {{1, "e "}};
  EXPECT_EQ(from_scope(Destination(mapping)),
            R"(FROM "sales"."lines" WHERE "code" = 'e ' AND OCTET_LENGTH("code") = 2)");
  EXPECT_EQ(from_keys(Destination(mapping), rows_of(2, {{"1", "\\'"}, {"2", ""}})),
            R"(FROM "sales"."lines" WHERE )"
            R"(("id" = '1' AND "code" = '\\''' AND OCTET_LENGTH("code") = 2) OR )"
            R"(("id" = '2' AND "code" = '' AND OCTET_LENGTH("code") = 0))");
  mapping.key = {3};
  EXPECT_EQ(from_keys(Destination(mapping), rows_of(1, {{"\\x00"}, {"\\x"}})),
            R"(FROM "sales"."lines" WHERE "scan" IN (FROM_HEX('00'), FROM_HEX('')))");
}

TEST(RedshiftSql, AlterationsInPlace) {
  EXPECT_EQ(script_for({.action = Action::add, .column = "a\"b", .type = {"date"}}),
            R"(ALTER TABLE "sales"."lines" ADD COLUMN "a""b" date)");
  EXPECT_EQ(script_for({.action = Action::rename, .column = "note", .new_name = "remark"}),
            R"(ALTER TABLE "sales"."lines" RENAME COLUMN "note" TO "remark")");
  EXPECT_EQ(script_for({.action = Action::drop, .column = "note"}),
            R"(ALTER TABLE "sales"."lines" DROP COLUMN "note")");
  EXPECT_EQ(script_for({Action::retype, "code", "", {"varchar(80)"}, "varchar(8)"}),
            R"(ALTER TABLE "sales"."lines" DROP CONSTRAINT "lines_pkey"
ALTER TABLE "sales"."lines" ALTER COLUMN "code" TYPE varchar(80)
ALTER TABLE "sales"."lines" ADD PRIMARY KEY ("id", "code"))");
}

TEST(RedshiftSql, AlterationsThatReplaceTheColumn) {
  EXPECT_EQ(script_for({Action::retype, "id", "", {"bigint"}, "integer"}), R"(BEGIN
ALTER TABLE "sales"."lines" ADD COLUMN "rowtide_successor" bigint
UPDATE "sales"."lines" SET "rowtide_successor" = "id"
ALTER TABLE "sales"."lines" DROP CONSTRAINT "lines_pkey"
ALTER TABLE "sales"."lines" DROP COLUMN "id"
ALTER TABLE "sales"."lines" RENAME COLUMN "rowtide_successor" TO "id"
COMMIT)");
  EXPECT_THAT(script_for({.action = Action::allow_null, .column = "scan"}),
              testing::HasSubstr(R"("rowtide_successor" varbyte(16777216)
UPDATE "sales"."lines" SET "rowtide_successor" = "scan")"));
  EXPECT_THAT(script_for({Action::retype, "scan", "", {"varchar(99)"}, "varbyte(16)"}),
              testing::HasSubstr(R"(SET "rowtide_successor" = '\\x' || TO_HEX("scan"))"));
}

}  // namespace
}  // namespace rowtide::redshift
