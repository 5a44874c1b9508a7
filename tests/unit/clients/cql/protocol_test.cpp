#include <gmock/gmock.h>

#include <array>

#include "clients/cql/catalog.h"
#include "clients/cql/messages.h"
#include "clients/cql/request.h"

namespace rowtide::cql {
namespace {

using testing::ElementsAre;

Response result_of(const std::string& hex, std::uint8_t flags = 0) {
  const std::string body = from_hex(hex);
  return parse_response({.flags = flags, .opcode = Opcode::result, .body = body});
}

TEST(CqlFrames, ComeWholeHoweverTheyAreCut) {
  FrameSplitter splitter;
  std::vector<std::pair<int, std::string>> found;
  for (const char byte : from_hex("84 00 0007 08 00000002 6162  83 00 ffff 02 00000000")) {
    splitter.feed({&byte, 1});
    while (const auto frame = splitter.next()) found.emplace_back(frame->stream, frame->body);
  }
  EXPECT_THAT(found, ElementsAre(std::pair(7, "ab"), std::pair(-1, "")));
}

TEST(CqlFrames, AWrongHeaderIsRefusedWithoutWaitingForItsBody) {
  for (const char* hex : {"48", "04", "85", "84 00 0000 08 10000001", "84 00 0000 08 ffffffff"}) {
    FrameSplitter splitter;
    splitter.feed(from_hex(hex));
    EXPECT_EQ(fault_from([&] { splitter.next(); }), Fault::malformed) << hex;
  }
}

TEST(CqlRequests, OneBindingIsAnExecuteAndSeveralAreABatch) {
  const std::string binding = binding_of({"a"});
  const std::array<Binding, 2> bindings{binding, binding};
  const Statement statement{"", "I"};
  const Parameters parameters{.consistency = Consistency::local_quorum, .timestamp = 9};

  const Request one = run_request(statement, std::span(bindings).first(1), parameters);
  EXPECT_EQ(one.opcode, Opcode::execute);
  EXPECT_EQ(one.body, from_hex("0001 49  0006 21  0001 00000001 61  0000000000000009"));
  const Request both = run_request(statement, bindings, parameters);
  EXPECT_EQ(both.opcode, Opcode::batch);
  EXPECT_EQ(both.body, from_hex("01 0002  01 0001 49 0001 00000001 61  01 0001 49 0001 00000001 61"
                                "0006 20 0000000000000009"));
}

TEST(CqlResponses, RowsKeepNullApartFromEmpty) {
  // One column k.t.c of map<text, list<int>>, and a further page.
  const std::string hex =
      "00000002 00000003 00000001 00000001 50  0001 6b 0001 74 0001 63 0021 000d 0020 0009"
      "00000003 ffffffff 00000000 00000001 78";
  Response response = result_of(hex);
  EXPECT_EQ(response.paging_state, "P");
  const Rows rows = response.take_rows(1);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_TRUE(rows[0][0].is_null());
  EXPECT_EQ(rows[1][0], Cell(""));
  EXPECT_EQ(rows[2][0], Cell("x"));
  EXPECT_EQ(fault_from([&] { result_of(hex.substr(0, hex.size() - 2)); }), Fault::malformed);
}

TEST(CqlResponses, WarningsComeAfterTheTracingIdAndBeforeTheMessage) {
  const Response response = result_of(std::string(32, 'f') + "0001 0001 77 00000004 0001 49", 0x0A);
  EXPECT_THAT(response.warnings, ElementsAre("w"));
  EXPECT_EQ(response.prepared_id, "I");
}

TEST(CqlResponses, RolesThatCannotBeReadAreNotAWrongPassword) {
  const auto fault_of_login = [](std::string_view message) {
    std::string body = from_hex("00000100");
    append_short_bytes(body, message);
    return parse_response({.body = body}).failure.value().fault();
  };
  EXPECT_EQ(fault_of_login("Provided username a and/or password are incorrect"), Fault::login);
  EXPECT_EQ(fault_of_login("Unable to perform authentication: Cannot achieve consistency level"),
            Fault::unavailable);
}

TEST(CqlResponses, NestingIsLimited) {
  std::string hex = "00000002 00000001 00000001 0000 0000 0000";
  for (int level = 0; level < 33; ++level) hex += "0020";
  EXPECT_EQ(fault_from([&] { result_of(hex + "0009 00000000"); }), Fault::malformed);
}

TEST(CqlCatalog, ReadsTheTypesOfCassandra2) {
  const std::string package = "org.apache.cassandra.db.marshal.";
  EXPECT_EQ(type_of_validator(package + "TimeUUIDType"), "timeuuid");
  EXPECT_EQ(type_of_validator(package + "ReversedType(" + package + "TimestampType)"), "timestamp");
  EXPECT_EQ(type_of_validator("FrozenType(ListType(Int32Type))"), "frozen<list<int>>");
}

}  // namespace
}  // namespace rowtide::cql
