#include "sdk/query.h"

#include <gmock/gmock.h>

#include <array>

#include "sdk/sql/screening.h"

namespace rowtide {
namespace {

using testing::ElementsAre;

const sql::QueryRules standard_rules{.dollar_quotes = true,
                                     .first_words = {"select", "with"},
                                     .refused_words = {"into"},
                                     .refused_functions = {"act"}};
const sql::QueryRules backslash_rules{.line_comments = {"--", "#"},
                                      .name_quote = '`',
                                      .backslashes = true,
                                      .dashes_need_space = true,
                                      .first_words = {"select"},
                                      .refused_words = {"into"},
                                      .refused_functions = {"act"}};

std::string verdict_on(std::string_view text, const sql::QueryRules& rules) {
  try {
    sql::screen_query(text, rules);
    return "passed";
  } catch (const Error& error) {
    return error.problem().code;
  }
}

void expect_verdict(const std::string& verdict, const sql::QueryRules& rules,
                    std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts) EXPECT_EQ(verdict_on(text, rules), verdict) << text;
}

TEST(Screening, WordsInQuotesAndCommentsAreText) {
  expect_verdict("passed", standard_rules,
                 {"-- into; act(\r\n(SELECT 1) /* ; into */ ;; -- end", "select 'it''s; into act('",
                  R"(select "into", 'a\', act)", R"(select E'\'; into')",
                  "select $a$ $$ ; into $a$", "select a$b$ from t", "select 2 /* x */* 3"});
  expect_verdict("passed", backslash_rules,
                 {R"(select 'a\'; into', "b\"; into", `into` # ; into)", "select 1 --\n"});
}

TEST(Screening, WhatCouldWriteIsRefusedHoweverItIsSpelled) {
  expect_verdict(
      "query.not_read_only", standard_rules,
      {"/* select */ DELETE FROM t", "'select'", "select 1 InTo t", "select ACT /**/ (1)",
       R"(select s."act"(1))", "select (1).act", R"(select 'a\', act(1) --')",
       "select E'a'\n'\\'', act(1) --'", "select a$$, act(1), b$$"});
  expect_verdict("query.not_read_only", backslash_rules,
                 {R"(select '\'' into @a -- ')", "select 1e5into @a", "select `act`(1)",
                  "select $$ into @a -- $$"});
}

TEST(Screening, WhatServersMightReadDifferentlyIsRefused) {
  expect_verdict("query.invalid", standard_rules,
                 {"", " ; -- nothing", "select 1; select 2", "select 'open", "select $a$ open",
                  "select 1 /* open", "select /* /* */ 1 */", "select 1 -- a\r, act(1)",
                  R"(select U&"\0061ct"(1))", "select 1 \\g", R"(select E'\)"});
  expect_verdict("query.invalid", backslash_rules,
                 {"select 1 /*! into @a */", "select 1 /*M! into @a */", "select 1--1 into @a"});
}

TEST(Screening, GivesTheStatementAndWhatItMayCall) {
  const auto screened = sql::screen_query("SELECT Max(t.n), plain FROM t; -- end", standard_rules);
  EXPECT_EQ(screened.statement, "SELECT Max(t.n), plain FROM t");
  EXPECT_THAT(screened.callees, ElementsAre("max", "n"));
}

TEST(QueryResult, IsCutOnlyIfARowIsLeftOut) {
  QueryResult result({.most_rows = 1, .most_bytes = 100}, {{"a"}});
  EXPECT_TRUE(result.add(std::array{Cell("x")}));
  EXPECT_EQ(result.cut(), QueryResult::Cut::none);
  EXPECT_FALSE(result.add(std::array{Cell("y")}));
  EXPECT_EQ(result.cut(), QueryResult::Cut::rows);
}

TEST(QueryResult, TakesNothingAfterARowThatIsTooLarge) {
  QueryResult result({.most_rows = 10, .most_bytes = 100}, {{"a"}});
  const std::string large(100, 'x');
  EXPECT_FALSE(result.add(std::array{Cell(large)}));
  EXPECT_FALSE(result.add(std::array{Cell("x")}));
  EXPECT_EQ(result.cut(), QueryResult::Cut::bytes);
  EXPECT_TRUE(result.rows().empty());
}

}  // namespace
}  // namespace rowtide
