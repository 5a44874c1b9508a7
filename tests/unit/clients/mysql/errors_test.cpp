#include "clients/mysql/errors.h"

#include <gmock/gmock.h>

#include "clients/mysql/grants.h"

namespace rowtide::mysql {
namespace {

Problem about_rows(const Diagnostic& diagnostic) {
  return write_problem(diagnostic, std::array<std::string, 2>{"id", "note"});
}

TEST(Errors, NeverRepeatAValue) {
  const std::vector<Diagnostic> all{
      {1062, "23000", "Duplicate entry 'secret' for key 'secret' for key 'note'"},
      {1366, "", "Incorrect string value: 'secret' for column `d`.`t`.`note` at row 1"},
      {1644, "45000", "secret is not allowed"},
      {1064, "42000", "You have an error in your SQL syntax near 'secret'"},
      {9999, "", "A new warning about secret"}};
  for (const Diagnostic& diagnostic : all) {
    EXPECT_FALSE(to_string(about_rows(diagnostic)).contains("secret")) << diagnostic.number;
  }
}

TEST(Errors, BlameARowOnlyForItsValues) {
  const Problem cut = about_rows({1265, "", "Data 'column 'id'' cut for column 'note' at row 2"});
  EXPECT_EQ(std::tuple(cut.retry, cut.column, cut.conflict),
            std::tuple(Retry::without_row, "note", false));
  EXPECT_TRUE(about_rows({1062, "", "Duplicate entry '1' for key 'PRIMARY'"}).conflict);
  EXPECT_EQ(about_rows({1213, "40001", "Deadlock"}).retry, Retry::with_backoff);
  EXPECT_EQ(about_rows({1364, "", "Field 'x' has no default"}).retry, Retry::after_fix);
  EXPECT_EQ(about_rows({1142, "42000", "INSERT command denied"}).code, "mysql.permission_denied");
}

TEST(Errors, TellFailuresToConnectApart) {
  EXPECT_EQ(connect_problem({1045}, "h:1").code, "mysql.login_failed");
  EXPECT_EQ(connect_problem({1049}, "h:1").code, "mysql.no_database");
  EXPECT_EQ(connect_problem({2026}, "h:1").code, "mysql.tls");
  EXPECT_EQ(connect_problem({2002}, "h:1").retry, Retry::with_backoff);
  EXPECT_EQ(connect_problem({1040}, "h:1").code, "mysql.busy");
}

// One that needs a person would turn bulk loads off for good.
TEST(Errors, AShortageOrAFailedCommitMayPass) {
  for (const unsigned number : {1021U, 1114U, 1180U, 1461U, 1615U, 3101U}) {
    EXPECT_EQ(about_rows({number, "HY000"}).retry, Retry::with_backoff) << number;
  }
  EXPECT_TRUE(ends_session({2014}));  // The driver is out of step with the server.
}

TEST(Grants, AreReadAtEveryLevel) {
  const Grants grants(std::array<std::string, 5>{
      "GRANT `writer` TO `u`@`%`", "GRANT SELECT ON *.* TO `u`@`%` IDENTIFIED BY PASSWORD '*AB'",
      "GRANT INSERT, CREATE VIEW ON `sh\\_p%`.* TO `writer`",
      "GRANT UPDATE (`a`, `b`), DELETE ON `sh_p1`.`t``.x` TO `u`@`%`",
      "GRANT ALL PRIVILEGES ON own.* TO 'u'@'%'"});
  const auto lacking = [&](const TableName& table) {
    return grants.lacking({{"SELECT", "INSERT", "UPDATE", "DELETE", "CREATE"}, table});
  };
  EXPECT_EQ(lacking({"sh_p1", "t`.x"}).grant_to("u"), "GRANT CREATE ON `sh_p1`.`t``.x` TO u");
  EXPECT_EQ(lacking({"sh_p1", ""}).grant_to("u"), "GRANT UPDATE, DELETE, CREATE ON `sh_p1`.* TO u");
  EXPECT_THAT(lacking({"shop", "t"}).privileges, testing::Contains("INSERT"));
  EXPECT_THAT(lacking({"own", "t"}).privileges, testing::IsEmpty());
}

}  // namespace
}  // namespace rowtide::mysql
