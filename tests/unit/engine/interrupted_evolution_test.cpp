// The source's columns change at random, and a crash cuts short the target's alterations.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "engine/schema/evolution.h"

namespace rowtide {
namespace {

TargetType as_on_target(const Column& column) { return {to_string(column.type), column.type}; }

class History {
 public:
  History(unsigned seed, bool renames_columns) : chance_(seed), renames_columns_(renames_columns) {
    table_.columns.emplace();
    source_.columns.update([this](std::vector<Column>& columns) { add("a", columns); });
    follow();
  }

  void go_on() {
    change_source();
    const std::size_t then = pick(5);
    if (then < 2) crash();
    if (then == 2) follow();
  }

  void follow() {
    const Evolution evolution = plan();
    run(evolution.alterations);
    saved_ = {.source = source_, .retired = evolution.retired};
    for (const Column& column : source_.columns) {
      saved_.columns.push_back({column.id, column.name, column.name, as_on_target(column).name});
    }
    story_ += "follow; ";
  }

  // Each source column has its place, and the others are known to be no longer written.
  testing::AssertionResult fits() const {
    const auto& columns = *table_.columns;
    for (const Column& column : source_.columns) {
      const auto found = std::ranges::find(columns, column.name, &TargetTable::Column::name);
      if (found == columns.end() || !widens(column.type, found->type.holds)) {
        return testing::AssertionFailure() << column.name << " does not fit after: " << story_;
      }
    }
    for (const TargetTable::Column& column : columns) {
      if (source_.column(column.name) == nullptr &&
          std::ranges::count(saved_.retired, column.name) == 0) {
        return testing::AssertionFailure() << column.name << " is left over after: " << story_;
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  std::size_t pick(std::size_t count) { return chance_() % count; }

  void change_source() {
    source_.columns.update([this](std::vector<Column>& columns) { change(columns); });
  }

  void change(std::vector<Column>& columns) {
    const std::string name(1, static_cast<char>('a' + pick(4)));
    const auto named = std::ranges::find(columns, name, &Column::name);
    if (named == columns.end() && !columns.empty() && pick(2) == 0) {
      Column& column = columns[pick(columns.size())];
      story_ += fmt::format("rename {} to {}; ", column.name, name);
      column.name = name;
    } else if (named == columns.end()) {
      add(name, columns);
    } else if (pick(2) == 0) {
      retype(*named);
    } else {
      story_ += fmt::format("drop {}; ", name);
      columns.erase(named);
    }
  }

  void crash() {
    const Evolution evolution = plan();
    saved_ = evolution.interim;
    std::vector<Alteration> steps = evolution.alterations;
    steps.resize(pick(steps.size() + 1));
    run(steps);
    story_ += fmt::format("crash after {} steps; ", steps.size());
  }

  void add(const std::string& name, std::vector<Column>& columns) {
    story_ += "add and ";
    retype(columns.emplace_back(Column{.id = ++last_id_, .name = name}));
  }

  void retype(Column& column) {
    constexpr std::array kinds{Kind::int32, Kind::int64, Kind::bytes, Kind::date};
    column.type = {kinds.at(pick(kinds.size()))};
    column.type_tag = to_string(column.type);
    story_ += fmt::format("make {} {}; ", column.name, column.type_tag);
  }

  Evolution plan() {
    Mapping wanted{.selection = {.columns = source_.columns}};
    for (const Column& column : source_.columns) {
      wanted.origins.push_back({wanted.origins.size()});
      wanted.target.columns.push_back({column.name, column.type, as_on_target(column)});
    }
    return evolve({saved_, SourceChange(saved_.source, source_), wanted, table_, pick(2) == 0});
  }

  void run(const std::vector<Alteration>& steps) {
    table_ = altered(table_, steps);
    for (TargetTable::Column& column : *table_.columns) column.renamable = renames_columns_;
  }

  std::mt19937 chance_;
  bool renames_columns_;
  int last_id_ = 0;
  TableSchema source_;
  SavedSchema saved_;
  TargetTable table_;
  std::string story_;
};

TEST(InterruptedEvolution, EndsWithATableThatFitsTheSource) {
  // Short histories come first, so that a failure is easy to read.
  for (unsigned seed = 0; seed < 2'000; ++seed) {
    History history(seed, seed % 4 != 0);
    for (unsigned events = 0; events < 3 + (seed / 100); ++events) history.go_on();
    history.follow();
    ASSERT_TRUE(history.fits()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace rowtide
