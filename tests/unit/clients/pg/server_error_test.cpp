#include "clients/pg/server_error.h"

#include <gmock/gmock.h>

namespace rowtide::postgres {
namespace {

using testing::HasSubstr;
using testing::Not;

Problem of_write(const Diagnostics& diagnostics) {
  return ServerError(diagnostics, "db1").as_write_problem();
}

TEST(PostgresErrors, ConnectionFailuresAreToldApart) {
  const auto code = [](const std::string& reason) {
    return connect_problem("connection to server at \"::1\", port 5432 failed: " + reason, "db1")
        .code;
  };
  EXPECT_EQ(code("FATAL:  28P01: password authentication failed\nLOCATION:  auth_failed\n"),
            "postgres.auth_failed");
  EXPECT_EQ(code("FATAL:  28000: no pg_hba.conf entry for host, SSL encryption"),
            "postgres.auth_failed");
  EXPECT_EQ(code("fe_sendauth: no password supplied"), "postgres.auth_failed");
  EXPECT_EQ(code("FATAL:  3D000: database \"SSL\" does not exist"), "postgres.no_database");
  EXPECT_EQ(code("FATAL:  53300: too many clients"), "postgres.out_of_resources");
  EXPECT_EQ(code("SSL error: certificate verify failed"), "postgres.tls_failed");
  EXPECT_EQ(code("SSL SYSCALL error: EOF detected"), "postgres.unreachable");
  EXPECT_EQ(code("SSL error: unexpected eof while reading"), "postgres.unreachable");
  EXPECT_EQ(code("server sent an error response during SSL exchange"), "postgres.unreachable");
  EXPECT_EQ(connect_problem("connection to server at \"certificates\" failed: refused", "db1").code,
            "postgres.unreachable");
  EXPECT_EQ(code("Connection refused\n\tIs the server running?"), "postgres.unreachable");
}

TEST(PostgresErrors, TheStateSaysHowToRetry) {
  for (const char* state : {"22001", "23502", "23514", "54000", "21000"}) {
    EXPECT_EQ(of_write({state}).retry, Retry::without_row) << state;
  }
  for (const char* state : {"40P01", "55P03", "57P01", "08006", "53100"}) {
    EXPECT_EQ(of_write({state}).retry, Retry::with_backoff) << state;
  }
  for (const char* state : {"42501", "P0001", "XX000"}) {
    EXPECT_EQ(of_write({state}).retry, Retry::after_fix) << state;
  }
  EXPECT_TRUE(of_write({"23505"}).conflict);
  EXPECT_FALSE(of_write({"23502"}).conflict);
}

TEST(PostgresErrors, AWriteNamesTheColumnAndQuotesNoRow) {
  for (const char* state : {"22001", "P0001"}) {
    const Problem problem = of_write({.sqlstate = state,
                                      .message = "value too long",
                                      .detail = "Failing row contains (private).",
                                      .context = "COPY t, line 3, column note: \"private\""});
    EXPECT_THAT(to_string(problem), Not(HasSubstr("private")));
    EXPECT_EQ(problem.cause, "value too long");
  }
  EXPECT_EQ(of_write({.sqlstate = "22001", .context = "COPY t, line 3, column note: \"x\""}).column,
            "note");
  EXPECT_EQ(of_write({.sqlstate = "23514", .context = "COPY t, line 3: \", column x: \""}).column,
            "");
  EXPECT_EQ(of_write({.sqlstate = "23502", .column = "id"}).column, "id");
}

}  // namespace
}  // namespace rowtide::postgres
