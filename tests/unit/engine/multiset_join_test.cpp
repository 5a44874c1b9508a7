#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "engine/memory_target.h"
#include "engine/pipeline/state_folder.h"
#include "engine/verify/multiset_join.h"
#include "scratch_folder.h"

namespace rowtide {
namespace {

using Values = std::vector<std::string>;

Rows rows_of(const Values& values) {
  Rows rows(1);
  for (const std::string& value : values) rows.push_copy(Cell(value));
  return rows;
}

// Holds a table of one column and no key.
class KeylessTarget final : public MemoryTarget {
 public:
  using MemoryTarget::MemoryTarget;

  std::unique_ptr<Reader> open_reader(const TableMapping&, Stop) override {
    return std::make_unique<Scan>(values);
  }

  Values values;

 private:
  class Scan final : public Reader {
   public:
    explicit Scan(const Values& values) : values_(values) {}

    Rows stored_form(const Rows& rows, Stop) override {
      return rows.project(std::array<std::size_t, 2>{0, 0});
    }
    void scan(Detail, BatchLimit, const RowSink& sink, Stop stop) override {
      if (!values_.empty()) sink(stored_form(rows_of(values_), stop));
    }
    Rows addresses(const Rows&, Stop) override { throw std::logic_error("it has no key"); }
    void fetch(const Rows&, Detail, BatchLimit, const RowSink&, Stop) override {
      throw std::logic_error("it has no key");
    }
    std::string describe(std::string_view address) const override { return std::string(address); }
    bool is_empty(Stop) override { return values_.empty(); }

   private:
    const Values& values_;
  };
};

class MultisetJoinTest : public testing::Test, public ScratchFolder {
 protected:
  MultisetJoin::Counts join(const Values& on_source, const Values& on_target,
                            const Values& written) {
    MemorySource::Database source_database;
    for (const std::string& value : on_source)
      source_database.put(std::to_string(source_database.rows.size()), value);
    MemorySource source(source_database);
    MemoryTarget::Database unused;
    KeylessTarget target(unused);
    target.values = on_target;

    // Without its `id`, the source's table has equal rows.
    const TableSchema schema{.name = {"main", "t"}, .columns = {{.id = 2, .name = "v"}}};
    const Entity entity{.source = &source, .target = &target};
    const MappingRules rules;
    SharedStatus status({});
    const OpenTable table(
        entity, schema,
        build_mapping({"owner", schema, rules, std::nullopt, false, true}, target, {}),
        state_.store(), status);
    MultisetJoin join(table, path(), {});
    join.writing(rows_of(written), {});
    join.scan({});
    return join.counts();
  }

  StateFolder state_{path(), "test"};
};

std::size_t surplus(Values these, Values those, const Values& written) {
  std::erase_if(these,
                [&](const std::string& value) { return std::ranges::count(written, value) > 0; });
  std::ranges::sort(these);
  std::ranges::sort(those);
  Values left;
  std::ranges::set_difference(these, those, std::back_inserter(left));
  return left.size();
}

TEST_F(MultisetJoinTest, CountsEachCopyThatASideLacksUnlessItIsBeingWritten) {
  EXPECT_TRUE(rc::check([this] {
    const auto value = rc::gen::element<std::string>("", "a", "b", "ab", "c");
    const auto on_source = *rc::gen::container<Values>(value);
    const auto on_target = *rc::gen::container<Values>(value);
    const auto written = *rc::gen::container<Values>(*rc::gen::inRange(0UL, 3UL), value);
    const MultisetJoin::Counts counts = join(on_source, on_target, written);
    RC_ASSERT(counts.source == on_source.size());
    RC_ASSERT(counts.target == on_target.size());
    RC_ASSERT(counts.missing == surplus(on_source, on_target, written));
    RC_ASSERT(counts.extra == surplus(on_target, on_source, written));
  }));
}

}  // namespace
}  // namespace rowtide
