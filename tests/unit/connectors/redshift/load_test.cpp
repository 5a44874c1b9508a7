#include "connectors/redshift/load.h"

#include <gmock/gmock.h>
#include <libdeflate.h>
#include <rapidcheck.h>

#include "base/handle.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/tables.h"

namespace rowtide::redshift {
namespace {

using testing::ElementsAre;

constexpr std::nullopt_t absent = std::nullopt;

std::string gunzipped(const std::string& file) {
  const Handle<libdeflate_decompressor, libdeflate_free_decompressor> inflater(
      libdeflate_alloc_decompressor());
  std::string text(100'000, '\0');
  std::size_t size = 0;
  EXPECT_EQ(libdeflate_gzip_decompress(inflater.get(), file.data(), file.size(), text.data(),
                                       text.size(), &size),
            LIBDEFLATE_SUCCESS);
  return text.substr(0, size);
}

// Takes what is between two `quote`s off the front. In SQL a backslash escapes too.
std::string take_quoted(std::string_view& text, char quote) {
  std::string value;
  std::size_t at = 1;
  for (; text.at(at) != quote || text.at(at + 1) == quote; ++at) {
    if (text[at] == quote || (quote == '\'' && text[at] == '\\')) ++at;
    value += text.at(at);
  }
  text.remove_prefix(at + 1);
  return value;
}

// As COPY reads text columns, where even quotes do not protect the marker.
void read_csv(std::string_view csv, Values& fields) {
  for (; !csv.empty(); csv.remove_prefix(1)) {
    std::string field(csv.substr(0, csv.find_first_of(",\n")));
    if (csv.starts_with('"')) {
      field = take_quoted(csv, '"');
    } else {
      csv.remove_prefix(field.size());
    }
    fields.push_back(field == null_marker ? absent : std::optional(field));
  }
}

rc::Gen<std::string> awkward_text() {
  return rc::gen::container<std::string>(rc::gen::elementOf(std::string("'\"\\,\n\r @Nx")));
}

TEST(RedshiftLoad, TextComesBackFromAnyNumberOfFiles) {
  EXPECT_TRUE(rc::check([] {
    const auto texts = *rc::gen::container<std::vector<std::string>>(
        rc::gen::distinctFrom(awkward_text(), std::string(null_marker)));
    const auto files = *rc::gen::inRange<std::size_t>(1, 6);
    Values sent;
    for (const std::string& text : texts) {
      sent.emplace_back(text);
      sent.push_back(text.size() % 2 == 0 ? absent : std::optional(text));
    }
    const Destination table({.columns = {column_of("k", {}), column_of("v", {})}, .key = {0}});
    const Load load = encode_load(table, {.inserts = rows_of(2, {sent})}, files);
    Values read;
    for (const std::string& file : load.files) read_csv(gunzipped(file), read);
    RC_ASSERT_FALSE(read != sent);
    RC_ASSERT(load.rows_in_files == texts.size());
    RC_ASSERT(load.files.size() <= files);
  }));
}

TEST(RedshiftLoad, ALiteralEndsWhereItShouldAndHoldsItsText) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *awkward_text();
    const std::string statement = literal(text) + ",'next'";
    std::string_view rest = statement;
    RC_ASSERT(take_quoted(rest, '\'') == text);
    RC_ASSERT(std::string(rest) == ",'next'");
  }));
}

TEST(RedshiftLoad, DeletesAndPutsShareAFileButForWhatCopyCannotCarry) {
  const WriteBatch batch{rows_of(2, {{"1", "a"}}), rows_of(4, {{"2", "b", "", "\\x00ff"}}),
                         rows_of(4, {{"3", "c", absent, "\\x"}})};
  const Load bulk = encode_load(Destination(order_lines()), batch, 1);
  EXPECT_EQ(gunzipped(bulk.files.at(0)), "1,\"a\",@N,,t\n2,\"b\",\"\",00ff,f\n");
  EXPECT_THAT(bulk.value_lists, ElementsAre("('3','c',NULL,FROM_HEX(''),false)"));

  const Load standard = encode_load(Destination(order_lines()), batch, 0);
  EXPECT_TRUE(standard.files.empty());
  EXPECT_THAT(standard.value_lists,
              ElementsAre("('1','a',NULL,NULL,true),('2','b','',FROM_HEX('00ff'),false),"
                          "('3','c',NULL,FROM_HEX(''),false)"));
}

TEST(RedshiftLoad, ADeleteNeedsNoWiderColumn) {
  const WriteBatch batch{rows_of(2, {{"1", "longer than eight"}, {"2", std::string(70'000, 'x')}})};
  const Load load = encode_load(Destination(order_lines()), batch, 0);
  EXPECT_THAT(load.value_lists, ElementsAre("('1','longer than eight')"));
  EXPECT_EQ(load.staging.fields.at(1).type.name, "varchar(17)");
  EXPECT_EQ(load.longest.at(1), 0);
}

TEST(RedshiftLoad, ALargeRowGoesByInsertUntilNoStatementHoldsIt) {
  const auto load_with = [](std::size_t bytes) {
    const Values row{"1", "a", absent, "\\x" + std::string(2 * bytes, '0')};
    return encode_load(Destination(order_lines()), {.inserts = rows_of(4, {row})}, 1);
  };
  const Load large = load_with(2'100'000);
  EXPECT_TRUE(large.files.empty());
  EXPECT_EQ(large.value_lists.size(), 1);
  const auto blames_scan = [](const Error& error) { return error.problem().column == "scan"; };
  EXPECT_THAT([&] { load_with(8'000'000); }, testing::Throws<Error>(testing::Truly(blames_scan)));
}

}  // namespace
}  // namespace rowtide::redshift
