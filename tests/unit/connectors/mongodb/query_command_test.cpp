#include <gmock/gmock.h>

#include "connectors/mongodb/query/command.h"

namespace rowtide::mongodb {
namespace {

using testing::HasSubstr;

QueryCommand command_of(const std::string& text) {
  return command_for({.text = text, .most_rows = 9, .time_limit = std::chrono::seconds(2)});
}

// With no spaces, or else the problem.
std::string command_text(const std::string& text) {
  try {
    std::string json = to_json(command_of(text).command.view());
    std::erase(json, ' ');
    return json;
  } catch (const Error& error) {
    return to_string(error.problem());
  }
}

TEST(QueryCommand, AFindHasItsLimits) {
  EXPECT_EQ(
      command_text("// top\r\ndb.a.b.find({n: {$gt: -1},}, {_id: 0}).sort({n: 1}).limit(99);"),
      R"({"find":"a.b","filter":{"n":{"$gt":-1}},"projection":{"_id":0},"sort":{"n":1},)"
      R"("limit":10,"batchSize":10,"maxTimeMS":2000})");
  EXPECT_THAT(command_text("db.t.findOne()"), HasSubstr(R"("limit":1,)"));
  EXPECT_EQ(command_of("db.getSiblingDB('x').getCollection('a b').find()").database, "x");
}

TEST(QueryCommand, AnAggregationEndsWithALimit) {
  EXPECT_EQ(command_text("db.t.aggregate([{$out: 'u'}])"),
            R"({"aggregate":"t","pipeline":[{"$out":"u"},{"$limit":10}],)"
            R"("cursor":{"batchSize":10},"maxTimeMS":2000})");
}

TEST(QueryCommand, ReadsTheShellsValues) {
  const auto values = std::to_array<std::pair<const char*, const char*>>({
      {R"('it\'s"x"\n')", R"("it's\"x\"\n")"},
      {"9007199254740993", "9007199254740993"},
      {"NumberDecimal('1.10')", R"({"$numberDecimal":"1.10"})"},
      {"new Date('2026-01-02')", R"({"$date":"2026-01-02T00:00:00Z"})"},
      {"ISODate('2026-01-02T03:00:00+01:00')", R"({"$date":"2026-01-02T02:00:00Z"})"},
      {"ISODate('1960-02-03 04:05')", R"({"$date":"1960-02-03T04:05:00Z"})"},
      {"new Date(-1)", R"({"$date":"1969-12-31T23:59:59.999Z"})"},
      {"new Date(253402300800000)", R"({"$date":"10000-01-01T00:00:00Z"})"},
      {"Timestamp(7, 2)", R"({"$timestamp":{"t":7,"i":2}})"},
      {"[19.99]", "[19.99]"},
      {"ObjectId('0123456789abcdef01234567')", R"({"$oid":"0123456789abcdef01234567"})"},
      {R"(/^a\/[/]\d/i)", R"({"$regularExpression":{"pattern":"^a\\/[/]\\d","options":"i"}})"},
      {R"({"$numberLong": "5"})", "5"},
  });
  for (const auto& [typed, json] : values) {
    EXPECT_THAT(command_text(std::string("db.t.find({v: ") + typed + "})"),
                HasSubstr(std::string(R"({"v":)") + json + '}'));
  }
}

TEST(QueryCommand, RefusesAllElse) {
  for (const char* write : {"db.t.drop()", "db.dropDatabase()", "db.t.findOneAndDelete({})",
                            "db.runCommand({drop: 't'})", "db.t.aggregate([]).out('u')"}) {
    EXPECT_THAT(command_text(write), HasSubstr("query.not_read_only")) << write;
  }
  const std::vector<std::string> unreadable{"",
                                            "db.t",
                                            "SELECT 1",
                                            "db.t.find({a: b})",
                                            "db.t.find({a: 'x})",
                                            "db.t.find(); db.t.drop()",
                                            "db.t.find({a: ObjectId('x')})",
                                            "db.t.find().forEach()",
                                            "db.t.distinct()",
                                            "db.t.find().limit('x')",
                                            "db.t.find({a: ISODate('soon')})",
                                            "db.t.find(" + std::string(9999, '[')};
  for (const std::string& text : unreadable) {
    EXPECT_THAT(command_text(text), HasSubstr("query.invalid")) << text;
  }
}

}  // namespace
}  // namespace rowtide::mongodb
