#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "engine/lane/documents.h"
#include "engine/memory_target.h"
#include "engine/mirror/fold.h"
#include "engine/pipeline/state_folder.h"
#include "engine/redaction/redactor.h"
#include "scratch_folder.h"

namespace rowtide {
namespace {

Layout logged_layout_of(const TableSchema& table) {
  Layout layout;
  for (const Column& column : table.columns) layout.push_back({column.name, "", column.id == 1});
  return layout;
}

ColumnRule any_rule(const std::string& column) {
  return *rc::gen::element(ColumnRule{.column = column}, ColumnRule{.column = column, .skip = true},
                           ColumnRule{.column = column, .mask = Mask{Mask::Method::hash, "a"}},
                           ColumnRule{.column = column, .mask = Mask{Mask::Method::hash, "b"}},
                           ColumnRule{.column = column, .mask = Mask{Mask::Method::fixed, "*"}});
}

class RedactionTest : public testing::Test {
 protected:
  EntryReader reader_with(std::vector<ColumnRule> rules) {
    Entity entity{.source = &source_, .target = &target_};
    entity.config.rules.columns = std::move(rules);
    return {entity, SavedSchema{.source = table_}};
  }

  EntryReader any_reader() { return reader_with({any_rule("a"), any_rule("b"), any_rule("c")}); }

  std::string entry_of(Row row, const Layout& layout, std::span<const TableSchema> versions,
                       const std::vector<const EntryReader*>& readers) {
    EntryWriter writer;
    const Change change{Operation::update, {}, row};
    if (auto plan = plan_redaction(layout, versions, readers)) {
      ChangeRedactor redactor(std::move(*plan), nullptr);
      writer.change({}, redactor.layout(), redactor.redact(change));
    } else {
      writer.change({}, std::make_shared<const Layout>(layout), change);
    }
    return writer.take_all(1);
  }

  // Whether the entry gives the reader's row, which must then be right, and not just its key.
  bool gives_row(const std::string& entry, Row row, const EntryReader& reader) {
    SharedStatus status({});
    const OpenTable table(
        reader.entity, table_,
        build_mapping({"", table_, reader.entity.config.rules, std::nullopt}, target_, {}),
        state_.store(), status);
    Fold fold(table.mapping.selection, *reader.saved, Fold::Mode::by_patch, 1);
    read_as_columns(std::array{std::string_view(entry)}, table, fold);
    const Folded folded = fold.result();
    RC_ASSERT(folded.patches.empty());
    if (folded.upserts.empty()) return false;
    Rows selected(table.mapping.selection.columns.size());
    for (const Column& column : table.mapping.selection.columns) {
      selected.push(row[static_cast<std::size_t>(column.id - 1)]);
    }
    RC_ASSERT(packed(table.mapper.map(folded.upserts).rows[0]) ==
              packed(table.mapper.map(selected).rows[0]));
    return true;
  }

  const TableSchema table_{
      .name = {"main", "t"},
      .columns = {{.id = 1, .name = "id", .nullable = false}, {2, "a"}, {3, "b"}, {4, "c"}},
      .key = {"id"},
      .unique_keys = {{"id"}}};
  MemorySource::Database source_data_;
  MemoryTarget::Database target_data_;
  MemorySource source_{source_data_};
  MemoryTarget target_{target_data_};
  ScratchFolder folder_;
  StateFolder state_{folder_.path(), "test"};
};

TEST_F(RedactionTest, EachReaderGetsItsRowAndAnyOtherARightOneOrALookup) {
  EXPECT_TRUE(rc::check([&] {
    const std::array readers{any_reader(), any_reader()};
    const auto cell = [](std::string_view text) {
      return *rc::gen::inRange(0, 4) == 0 ? Cell::null() : Cell(text);
    };
    const std::array row{Cell("1"), cell("value a"), cell("value b"), cell("value c")};
    const std::string entry =
        entry_of(row, logged_layout_of(table_), {&table_, 1}, {&readers[0], &readers[1]});

    for (std::size_t index = 0; index < 3; ++index) {
      const bool is_hidden = std::ranges::all_of(readers, [&](const EntryReader& reader) {
        const ColumnRule& rule = reader.entity.config.rules.columns[index];
        return rule.skip || rule.mask;
      });
      if (row[index + 1].has_value())
        RC_ASSERT(entry.contains(row[index + 1].value()) != is_hidden);
    }
    for (const EntryReader& reader : readers) RC_ASSERT(gives_row(entry, row, reader));
    gives_row(entry, row, any_reader());
  }));
}

TEST_F(RedactionTest, NoRunOfSchemaChangesBringsAHiddenValueOut) {
  EXPECT_TRUE(rc::check([&] {
    const int hidden = *rc::gen::inRange(2, 5);
    const EntryReader reader = reader_with({{.column = table_.column(hidden)->name, .skip = true}});
    std::vector<TableSchema> history{table_};
    int next_id = 5;
    for (int left = *rc::gen::inRange(1, 6); left > 0; --left) {
      TableSchema next = history.back();
      std::vector<Column> columns = next.columns;
      const auto pick = [&] { return *rc::gen::inRange<std::size_t>(1, columns.size()); };
      const int step = columns.size() == 1 ? 0 : *rc::gen::inRange(0, 4);
      const std::string fresh = "n" + std::to_string(left);
      if (step == 0) columns.push_back({next_id++, fresh});
      if (step == 1) columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(pick()));
      if (step == 2) columns[pick()].name = fresh;
      if (step == 3) std::swap(columns[pick()].name, columns[pick()].name);
      next.columns = std::move(columns);
      history.push_back(std::move(next));
    }
    // Capture has seen only the first and the last.
    const std::array versions{history.front(), history.back()};
    for (const TableSchema& then : history) {
      const Layout layout = logged_layout_of(then);
      std::vector<Cell> row;
      for (const Column& column : then.columns)
        row.emplace_back(column.id == hidden ? "SECRET" : "");
      RC_ASSERT(!entry_of(row, layout, versions, {&reader}).contains("SECRET"));
    }
  }));
}

}  // namespace
}  // namespace rowtide
