#include "connectors/mongodb/target/documents.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/mappings.h"

namespace rowtide::mongodb {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string upsert_for(const std::string& column, const std::string& update) {
  const DocumentShape shape(
      mapping_of({{column, Kind::int32}}, 1, {{"update", update}, {"document_key.prefix", ""}}),
      {});
  DocumentEncoder encoder(shape);
  std::string statement;
  append_upsert(statement, encoder.document_of(cells_of({"7"})), shape.update);
  std::string json = to_json(BsonView{BsonType::document, statement}["u"]);
  std::erase(json, ' ');
  return json;
}

TEST(Documents, HaveTheIdFirstAndNullForNull) {
  const DocumentShape shape(mapping_of({{"id", Kind::int32}, {"note", Kind::text}}, 1), {});
  const std::vector row{Cell("51"), Cell::null()};
  EXPECT_EQ(to_json(DocumentEncoder(shape).document_of(row)),
            R"({ "_id" : "public::lines::51", "id" : 51, "note" : null })");
}

TEST(Documents, OddNamesGoThroughAPipelineOnlyWhereTheyMust) {
  EXPECT_EQ(upsert_for("a.b", "replace"), R"({"_id":"7","a.b":7})");
  EXPECT_EQ(upsert_for("a", "set"), R"({"$set":{"_id":"7","a":7}})");
  EXPECT_EQ(upsert_for("$a", "replace"), R"([{"$replaceWith":{"$literal":{"_id":"7","$a":7}}}])");
  EXPECT_THAT(upsert_for("a.b", "set"),
              HasSubstr(R"(["$$ROOT",{"$literal":{"_id":"7","a.b":7}}])"));
}

TEST(Documents, ARowOverSixteenMegabytesIsRefusedWithItsLargestColumn) {
  const DocumentShape shape(mapping_of({{"id", Kind::int32}, {"note", Kind::text}}, 1), {});
  const Problem problem = problem_from([&] {
    DocumentEncoder(shape).document_of(cells_of({"1", std::string(largest_document, 'x')}));
  });
  EXPECT_EQ(problem.code, "mongodb.document_too_large");
  EXPECT_EQ(problem.retry, Retry::without_row);
  EXPECT_EQ(problem.column, "note");
}

TEST(WriteErrors, OneThatBelongsToARowQuotesNoValue) {
  const Bson error = document(
      {{"code", duplicate_key},
       {"errmsg", R"(E11000 duplicate key error collection: a.b index: email_1 dup key: "secret")"},
       {"keyPattern", document({{"email", 1}})}});
  const Problem problem = write_problem(error.view());
  EXPECT_EQ(problem.retry, Retry::without_row);
  EXPECT_EQ(problem.column, "email");
  EXPECT_THAT(problem.cause, HasSubstr("email_1"));
  EXPECT_THAT(to_string(problem), Not(HasSubstr("secret")));
}

TEST(WriteErrors, OthersNeverBlameTheRow) {
  const auto retry_for = [](int code) {
    return write_problem(document({{"code", code}}).view()).retry;
  };
  EXPECT_EQ(retry_for(50), Retry::with_backoff);     // Out of time.
  EXPECT_EQ(retry_for(10107), Retry::with_backoff);  // No longer the primary.
  EXPECT_EQ(retry_for(14031), Retry::after_fix);     // Out of disk.
}

}  // namespace
}  // namespace rowtide::mongodb
