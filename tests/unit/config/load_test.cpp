#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "config/fake_context.h"

namespace rowtide {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Four lines.
const std::string ends = R"(source: sql://me@db/shop
targets:
  copy: sql://me@other/shop
  mirror: docs://docs/shop
)";

TEST(PipelineFile, DefaultsMatchThoseOfTheStructs) {
  const PipelineConfig pipeline = load_text(ends + "entities: [orders]");
  EXPECT_EQ(pipeline.name, "shop");
  EXPECT_EQ(pipeline.memory, PipelineConfig{}.memory);
  EXPECT_EQ(pipeline.journal.max_size, PipelineConfig{}.journal.max_size);
  const auto settings = [](const EntityConfig& e) {
    return std::tie(e.start, e.existing, e.on_duplicate_key, e.on_bad_row, e.on_schema_change,
                    e.on_dropped_column, e.copy.method, e.copy.readers, e.copy.writers,
                    e.copy.batch.rows, e.copy.batch.bytes, e.changes.method, e.changes.batch.rows,
                    e.changes.batch.bytes);
  };
  ASSERT_EQ(pipeline.entities.size(), 2U);
  EXPECT_EQ(settings(pipeline.entities[0]), settings(EntityConfig{}));
  EXPECT_EQ(pipeline.entities[0].target, "copy");
  EXPECT_EQ(pipeline.entities[1].target, "mirror");
}

TEST(PipelineFile, ChoicesReachTheirEnumerators) {
  const PipelineConfig pipeline = load_text(ends + R"(journal: {max_size: 1GiB, on_full: wait}
entities:
  - {table: t, start: NOW, existing: empty, on_duplicate_key: fail, on_bad_row: quarantine,
     on_schema_change: ignore, on_dropped_column: drop, copy: {method: bulk},
     changes: {method: standard}, columns: {a: {if_unfit: cut}}}
)");
  const EntityConfig& entity = pipeline.entities.at(0);
  EXPECT_EQ(pipeline.journal.on_full, OnJournalFull::wait);
  EXPECT_EQ(entity.start, Start::now);
  EXPECT_EQ(entity.existing, Existing::empty);
  EXPECT_EQ(entity.on_duplicate_key, OnDuplicateKey::fail);
  EXPECT_EQ(entity.on_bad_row, OnBadRow::quarantine);
  EXPECT_EQ(entity.on_schema_change, OnSchemaChange::ignore);
  EXPECT_EQ(entity.on_dropped_column, OnDroppedColumn::drop);
  EXPECT_EQ(entity.copy.method, WriteMethod::bulk);
  EXPECT_EQ(entity.changes.method, WriteMethod::standard);
  EXPECT_EQ(entity.rules.columns.at(0).if_unfit, IfUnfit::cut);
}

TEST(PipelineFile, TheLongFormWinsOverTheUrl) {
  const ScratchFile file(R"(source:
  url: sequel://me:old@db/shop?CONNECTTIMEOUT=5s&ca_file=ca.pem&dbname=other
  password: ${ODD}
targets:
  copy: {url: 'sql://a/b?timeout=1', timeout: 2m, user: you}
  mirror: docs://docs/shop?allow_emptying=no
entities: [t]
)");
  const PipelineConfig pipeline = load_pipeline(file.path(), fake_context());
  const Endpoint& source = pipeline.source.endpoint;
  EXPECT_EQ(source.password, fake_context().variable("ODD"));
  EXPECT_EQ(source.database, "other");
  EXPECT_EQ(source.settings.duration("timeout"), std::chrono::seconds(5));
  EXPECT_EQ(source.settings.text("ca_file"), file.path().parent_path() / "ca.pem");
  EXPECT_EQ(pipeline.targets[0].endpoint.user, "you");
  EXPECT_EQ(pipeline.targets[0].endpoint.settings.duration("timeout"), std::chrono::minutes(2));
  EXPECT_TRUE(pipeline.targets[0].allow_emptying);
  EXPECT_FALSE(pipeline.targets[1].allow_emptying);
}

TEST(PipelineFile, DefaultsMergeKeyByKey) {
  const PipelineConfig pipeline = load_text(ends + R"(defaults:
  target: mirror
  copy: {readers: 1, writers: 7}
  id: {prefix: p}
  columns: {email: {name: mail, mask: {hash: sha-256, salt: s}}, site: {constant: eu}}
entities:
  - table: t
    target: [copy, mirror]
    copy: {readers: 4}
    id: {separator: '', fields: [b, a]}
    columns: {email: {mask: {truncate: 3}}, site: {skip: true}}
  - u
)");
  ASSERT_EQ(pipeline.entities.size(), 3U);
  const EntityConfig& entity = pipeline.entities[1];
  EXPECT_EQ(entity.copy.readers, 4U);
  EXPECT_EQ(entity.copy.writers, 7U);
  EXPECT_EQ(entity.rules.table_settings.text("id.prefix"), "p");
  EXPECT_EQ(entity.rules.table_settings.text("id.separator"), "");
  EXPECT_THAT(entity.rules.table_settings.list("id.fields"), ElementsAre("b", "a"));
  EXPECT_FALSE(pipeline.entities[0].rules.table_settings.has("id.prefix"));
  ASSERT_EQ(entity.rules.columns.size(), 1U);
  EXPECT_EQ(entity.rules.columns[0].name, "mail");
  EXPECT_EQ(entity.rules.columns[0].mask->length, 3);
  EXPECT_EQ(pipeline.entities[2].rules.columns.at(0).mask->text, "s");
}

TEST(PipelineFile, AsEditorsSaveIt) {
  const std::string text = "\xEF\xBB\xBF---\n# é\n\n" + ends + R"(Entities:
  - &first
    table: t
    START: Now
    columns:
      null:
        if_unfit: null
  - {<<: *first, table: u}
---
)";
  const PipelineConfig pipeline = load_text(absl::StrReplaceAll(text, {{"\n", "\r\n"}}));
  ASSERT_EQ(pipeline.entities.size(), 4U);
  EXPECT_EQ(pipeline.entities[3].table.name, "u");
  EXPECT_EQ(pipeline.entities[3].rules.columns.at(0).column, "null");
  EXPECT_EQ(pipeline.entities[3].rules.columns.at(0).if_unfit, IfUnfit::null);
}

TEST(PipelineFile, PastedOrMisencodedTextHasItsCauseNamed) {
  EXPECT_EQ(load_text(absl::StrReplaceAll(ends, {{"\n", "\r"}}) + "entities: [t]").targets.size(),
            2U);
  EXPECT_THAT(complaints_about(ends + "entities: [caf\xE9]"), ElementsAre(says("line 5", "UTF-8")));
  EXPECT_THAT(complaints_about("```yaml\n" + ends), ElementsAre(says("backticks")));
  EXPECT_THAT(complaints_about("name:\u00A0a\n" + ends), ElementsAre(says("no-break space")));
  EXPECT_THAT(complaints_about("targets:\n\ta: b\n"), ElementsAre(says("with a tab")));
}

TEST(PipelineFile, WildcardsTakeASchemaAndConstants) {
  const PipelineConfig pipeline = load_text(
      ends + "entities: [{table: sales.*, to: old.*, columns: {a: {constant: 1}}}, sales.t]");
  EXPECT_TRUE(pipeline.entities.at(0).is_wildcard());
  EXPECT_EQ(pipeline.entities.at(0).rules.to, (TableName{"old", ""}));
}

TEST(PipelineFile, PatternsNarrowAWildcard) {
  const PipelineConfig pipeline = load_text(
      ends +
      "entities: [{table: '*.*', include: {schemas: 's.*'}, exclude: {tables: ['.*_old']}}]");
  const EntityConfig& entry = pipeline.entities.at(0);
  EXPECT_EQ(entry.table.schema, any_schema);
  EXPECT_TRUE(entry.filter.admits({"Sales", "orders"}));
  EXPECT_FALSE(entry.filter.admits({"Sales", "orders_old"}));
  EXPECT_FALSE(entry.filter.admits({"public", "orders"}));
}

TEST(PipelineFile, EachMistakeInAnEntryHasItsCode) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"t, T", "duplicate_entity"},
      {"{to: t}", "missing_key"},
      {"a.b.c", "bad_table_name"},
      {"[t]", "bad_value"},
      {"{table: t, table: u}", "duplicate_key"},
      {"{table: t, Table: u}", "duplicate_key"},
      {"{table: t, target: []}", "bad_value"},
      {"{table: t, target: miror}", "unknown_target"},
      {"{table: t, target: copy, id: {prefix: p}}", "misplaced_key"},
      {"{table: t, where: '${a-b}'}", "bad_variable"},
      {"{table: s.*, to: t}", "wildcard_rule"},
      {"'*.t'", "bad_table_name"},
      {"{table: t, exclude: {tables: u}}", "misplaced_key"},
      {"{table: s.*, exclude: {tables: '('}}", "bad_pattern"},
      {"{table: s.*, key: id}", "wildcard_rule"},
      {"{table: s.*, columns: {a: {skip: true}}}", "wildcard_rule"},
      {"{table: t, columns: {a: skip}}", "bad_value"},
      {"{table: t, columns: {a: {mask: {}}}}", "bad_value"},
      {"{table: t, columns: {a: {mask: }}}", "bad_value"},
      {"{table: t, columns: {a: {if_unfit: }}}", "bad_value"},
      {"{table: t, columns: {a: {constant: null}}}", "bad_value"},
      {"{table: t, columns: {a: {mask: {hash: sha-256}}}}", "bad_column_rule"},
      {"{table: t, columns: {a: {mask: {fixed: x, truncate: 1}}}}", "bad_column_rule"},
      {"{table: t, columns: {a: {constant: x, name: b}}}", "bad_column_rule"}};
  for (const auto& [entries, code] : cases) {
    const auto complaints = complaints_about(fmt::format("{}entities: [{}]", ends, entries));
    EXPECT_FALSE(complaints.empty()) << entries;
    EXPECT_THAT(complaints, Each(says("shop.yaml, line 5", "config." + code))) << entries;
  }
}

TEST(PipelineFile, AListOrAGlobInATablesNameIsCalledThat) {
  EXPECT_THAT(complaints_about(ends + "entities: ['a, b', 's.log_*']"),
              ElementsAre(says("bad_table_name", "It is a list."),
                          says("bad_table_name", "only for a whole name")));
}

TEST(PipelineFile, AllProblemsComeTogetherInOrder) {
  EXPECT_THAT(complaints_about(R"(name: a b
source: docs://a/b
targets:
  copy: sql://a/b?timeuot=1&allow_emptying=false
  other: ${UNSET}
defaults: {existing: empty, copy: {reeders: 1}}
jornal: {}
entities: [t, u]
)"),
              ElementsAre(says("line 1", "bad_name"), says("line 2", "Docs cannot be a source"),
                          says("line 4", "`timeuot`", "mean `timeout`"), says("line 5", "UNSET"),
                          says("line 6", "`reeders`", "mean `readers`"),
                          says("line 6", "emptying_forbidden"), says("line 7", "mean `journal`")));
}

TEST(PipelineFile, NoMessageShowsASecret) {
  for (const char* line :
       {"password: !Xq7", "password: !Xq7 b", "password: *Xq7", "password: &Xq7", "password: [Xq7]",
        "password: {Xq7}", "password: a: Xq7", "password: \"\\Xq7\"", "password: 'Xq7",
        "password:Xq7: 1", "pasword: Xq7", "timeout: Xq7", "password: ${Xq7 }",
        "sql://a:Xq7@b: 1"}) {
    const auto complaints =
        complaints_about(fmt::format("source:\n  url: sql://a/b\n  {}\n", line));
    EXPECT_THAT(complaints, Each(Not(HasSubstr("Xq7")))) << line;
    EXPECT_THAT(complaints, Not(testing::IsEmpty())) << line;
  }
  for (const char* entry :
       {"sql://me:Xq7@db/shop", "{table: t, columns: {a: {mask: {salt: a,Xq7}}}}"}) {
    EXPECT_THAT(complaints_about(ends + "entities:\n- " + entry),
                testing::AllOf(Not(testing::IsEmpty()), Each(Not(HasSubstr("Xq7")))));
  }
  EXPECT_THAT(complaints_about("source: sql://a/b?password=x&Xq7=y"), Each(Not(HasSubstr("Xq7"))));
}

TEST(PipelineFile, WhatIsNoPipelineIsRefused) {
  std::string doubling = "a0: &a0 [" + std::string(1000, 'x') + "]\n";
  for (int i = 1; i < 25; ++i) doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not_a_pipeline"},
      {"- a", "not_a_pipeline"},
      {",", "bad_yaml"},
      {"a: [", "bad_yaml"},
      {"a: {b: ${C}}", "bad_yaml"},
      {"a: 1\n---\nb: 2", "bad_yaml"},
      {"a: &a [*a]", "bad_yaml"},
      {"a: " + std::string(1000, '['), "too_deep"},
      {doubling, "too_large"},
      {std::string(5 * mebibyte, '#'), "too_large"}};
  for (const auto& [text, code] : cases) {
    EXPECT_THAT(complaints_about(text), ElementsAre(says("shop.yaml", "config." + code)))
        << text.substr(0, 40);
  }
  EXPECT_THAT(complaints_of([] { load_pipeline("/", fake_context()); }),
              ElementsAre(says("config.unreadable", "directory")));
}

TEST(PipelineFlags, ExcludeTakesNamesAndNotPatterns) {
  PipelineFlags flags{.from = "sql://a/b",
                      .to = {"sql://c/d"},
                      .tables = {"*.*"},
                      .exclude = {"Sales.Notes", R"(sales."A.b+")", "audit.*", "log"}};
  const TableFilter filter = load_pipeline(flags, fake_context()).entities.at(0).filter;
  for (const TableName& table : std::to_array<TableName>(
           {{"sales", "notes"}, {"sales", "A.b+"}, {"audit", "any"}, {"any", "log"}}))
    EXPECT_FALSE(filter.admits(table)) << to_string(table);
  for (const TableName& table : std::to_array<TableName>(
           {{"sales", "Notes"}, {"sales", "Axbb"}, {"audit2", "any"}, {"any", "blog"}}))
    EXPECT_TRUE(filter.admits(table)) << to_string(table);

  flags.tables = {"t"};
  EXPECT_THAT(complaints_of([&] { load_pipeline(flags, fake_context()); }), testing::SizeIs(1));
}

TEST(PipelineFlags, NameFollowsThePlacesAlone) {
  const auto load = [](const std::string& from) {
    return load_pipeline(
        PipelineFlags{
            .from = from, .to = {"sql://b/c", "docs://d/e", "sql://f/g"}, .tables = {"t"}},
        fake_context());
  };
  const PipelineConfig pipeline = load("sql://me:old@a/My%20Shop");
  EXPECT_THAT(pipeline.name, testing::MatchesRegex("my_shop_[0-9a-f]{8}"));
  EXPECT_EQ(pipeline.name, load("sequel://you:new@a/My%20Shop?timeout=1").name);
  EXPECT_NE(pipeline.name, load("sql://me:old@z/My%20Shop").name);
  ASSERT_EQ(pipeline.entities.size(), 3U);
  EXPECT_EQ(pipeline.entities[2].target, "sql_2");
  EXPECT_EQ(complaints_of([] { load_pipeline(PipelineFlags{}, fake_context()); }).size(), 3U);
}

}  // namespace
}  // namespace rowtide
