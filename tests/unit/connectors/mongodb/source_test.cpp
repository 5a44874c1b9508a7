#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "connectors/mongodb/bson_generators.h"
#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/source/splitter.h"
#include "connectors/mongodb/source/watch.h"
#include "connectors/mongodb/target/values.h"
#include "model/type_mismatch.h"
#include "sdk/source.h"

namespace rowtide::mongodb {
namespace {

using testing::ElementsAre;

std::string cell_in(Form form, const Bson& value) {
  std::string cell;
  write_cell(cell, form, value.view());
  return cell;
}

bool mismatches_in(Form form, const Bson& value) {
  return is_type_mismatch(Cell(cell_in(form, value)));
}

std::vector<std::string> tags_of(const Fields& fields) {
  std::vector<std::string> tags;
  for (const Column& column : fields.columns()) tags.push_back(column.name + ':' + column.type_tag);
  return tags;
}

TEST(Forms, DecimalsLoseTheirExponentAndKeepTheirZeros) {
  for (const auto& [stored, plain] : {std::pair("1.20e3", "1200"),
                                      {"12.50", "12.50"},
                                      {"-1e-8", "-0.00000001"},
                                      {"-0.00", "0.00"},
                                      {"0e9", "0"},
                                      {"NaN", "NaN"},
                                      {"-Infinity", "-Infinity"}}) {
    EXPECT_EQ(cell_in(Form::decimal, decimal_of(stored)), plain);
  }
}

TEST(Forms, DatesBefore1970RoundDownAndThoseBeyondAnyTimestampMismatch) {
  const auto date = [](std::int64_t milliseconds) {
    return value_of_bits(BsonType::date, milliseconds);
  };
  EXPECT_EQ(cell_in(Form::date, date(-1)), "1969-12-31 23:59:59.999+00");
  EXPECT_EQ(cell_in(Form::date, date(-86'400'000)), "1969-12-31 00:00:00+00");
  EXPECT_TRUE(mismatches_in(Form::date, date(INT64_MAX)));
  EXPECT_TRUE(mismatches_in(Form::date, date(INT64_MIN)));
}

TEST(Forms, ANumberOfAnotherTypeFitsOnlyIfItIsExact) {
  EXPECT_EQ(cell_in(Form::integer, double_of(5)), "5");
  EXPECT_TRUE(mismatches_in(Form::integer, double_of(5.5)));
  EXPECT_TRUE(mismatches_in(Form::integer, double_of(std::nan(""))));
  EXPECT_TRUE(mismatches_in(Form::integer, "5"));
  EXPECT_EQ(cell_in(Form::real, 5), "5");
  EXPECT_TRUE(mismatches_in(Form::real, (std::int64_t{1} << 53) + 1));
  EXPECT_TRUE(mismatches_in(Form::decimal, double_of(0.1)));
}

TEST(Forms, TheTargetsEncoderGivesEachValueBack) {
  EXPECT_TRUE(rc::check([] {
    const Bson value = any_scalar();
    const BsonType type = value.view().type;
    const Form form = form_of_field(value.view()).value_or(Form::json);
    const std::string cell = cell_in(form, value);
    RC_PRE(form != Form::json && form != Form::object_id && form != Form::uuid);
    std::string bytes;
    const auto stored = ValueEncoder(true).append(bytes, {.stored = type}, Cell(cell));
    RC_PRE(stored || type != BsonType::date);  // It takes only the years 1 to 9999.
    const Bson back(stored.value_or(BsonType::missing), bytes);
    // A decimal may come back with its zeros in another place.
    RC_ASSERT(
        (type == BsonType::decimal128 ? cell_in(form, back) == cell : back.view() == value.view()));
  }));
}

TEST(Forms, AnIdComesBackFromItsCellInAnyFormOfKey) {
  EXPECT_TRUE(rc::check([] {
    const Bson id = any_value();
    const Form form = *rc::gen::element(form_of_id(id.view()), Form::object_id, Form::string,
                                        Form::integer, Form::uuid, Form::json_key);
    const std::string cell = cell_in(form, id);
    const Bson back = id_of(form, Cell(cell));
    RC_ASSERT(!mismatches_in(form_of_id(id.view()), id));
    RC_ASSERT((form == Form::integer && !is_type_mismatch(Cell(cell))
                   ? back.view().integer() == id.view().integer()
                   : back.view() == id.view()));
  }));
}

TEST(Fields, ASampleWidensFormsButLaterFieldsChangeNone) {
  Fields sampled;
  sampled.note_document(document({{"_id", 1}, {"n", 1}, {"any", 1}, {"none", nullptr}}).view());
  sampled.note_document(document({{"_id", 2}, {"any", "x"}, {"n", double_of(0.5)}}).view());
  EXPECT_THAT(tags_of(sampled), ElementsAre("_id:long", "n:double", "any:any"));

  Fields discovered;
  discovered.note_document(document({{"_id", "x"}, {"n", "x"}, {"new", true}}).view());
  Fields known(sampled.columns());
  known.adopt(discovered);
  EXPECT_THAT(tags_of(known), ElementsAre("_id:long", "n:double", "any:any", "new:bool"));
}

TEST(Splitter, OnlyAValueThatNoColumnStandsForIsNew) {
  const TableSchema table{.name = {"db", "t"}};
  const Selection selection{
      .table = table.name,
      .columns = {column_of("_id", Form::integer, 0), column_of("v", Form::string, 1)},
      .key = {0},
      .unselected = {{"skipped"}}};
  DiscoveredFields discovered;
  Splitter splitter(selection, discovered);
  Rows rows(2);
  splitter.add_document(document({{"_id", 1}, {"skipped", 1}, {"none", nullptr}}).view(), rows);
  splitter.add_key(Bson(2).view(), rows);
  splitter.require_no_new_fields();
  EXPECT_THAT(rows[0], ElementsAre(Cell("1"), Cell::null()));
  EXPECT_THAT(rows[1], ElementsAre(Cell("2"), Cell::unchanged()));

  splitter.add_document(document({{"_id", 3}, {"new", 1}}).view(), rows);
  EXPECT_THROW(splitter.require_no_new_fields(), NewColumns);
  EXPECT_TRUE(discovered.of(table).has("new"));
}

TEST(ResumePoint, OnlyMovesOnAndSurvivesItsStoredForm) {
  ResumePoint point{.time = 5, .scope = "scope"};
  EXPECT_TRUE(point.advance(document({{"_data", "820000000100000002AA"}}).view()));
  EXPECT_FALSE(point.advance(document({{"_data", "820000000100000001FF"}}).view()));
  EXPECT_FALSE(point.advance({}));
  EXPECT_EQ(point.encode().encoded, R"({"time":{"$timestamp":{"t":1,"i":2}},)"
                                    R"("token":{"_data":"820000000100000002AA"},"scope":"scope"})");
  EXPECT_EQ(ResumePoint::decode(point.encode()).encode(), point.encode());
  EXPECT_THROW(ResumePoint::decode({"0/16B3748"}), Gap);
}

TEST(SessionId, OnlyAMarkedOneIsTakenForRowtides) {
  const auto is_marked = [](const SessionId& id) {
    return is_marked_session(document({{"id", binary(uuid_subtype, id.bytes)}}).view());
  };
  EXPECT_TRUE(is_marked(SessionId::marked("owner")));
  EXPECT_FALSE(is_marked(SessionId::random()));
  EXPECT_FALSE(is_marked_session({}));
}

}  // namespace
}  // namespace rowtide::mongodb
