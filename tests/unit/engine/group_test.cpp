// Two tables that always have the same rows on the source, so that any commit which leaves them
// unequal has split a transaction.

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <thread>

#include "engine/memory_target.h"
#include "engine/pipeline/running_pipeline.h"
#include "engine/pipeline/state_folder.h"
#include "scratch_folder.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

class OneLogSource final : public MemorySource {
 public:
  using MemorySource::MemorySource;

  SourceTraits traits() const override { return {.default_schema = "main", .has_one_log = true}; }
};

struct Tables {
  MemoryTarget::Database& named(const std::string& name) { return name == "t" ? t : u; }

  MemoryTarget::Database t;
  MemoryTarget::Database u;
  std::atomic<bool> is_u_locked = false;

  std::mutex committing;
  std::atomic<int> commits = 0;
  std::atomic<int> uneven_commits = 0;
  std::atomic<int> loses_reply_every = 0;  // Such a commit lands, and then fails.
};

// Keeps its writes to itself until it commits.
class AtomicSession final : public TableSession {
 public:
  explicit AtomicSession(Tables& tables) : tables_(tables) {}

  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop) override {
    return std::make_unique<Writer>(*this, tables_.named(mapping.table.name));
  }
  void rollback(Stop) override { writes_.clear(); }

  std::vector<Problem> commit(Stop) override {
    const std::lock_guard committing(tables_.committing);
    for (const auto& [table, key, value] : std::exchange(writes_, {})) {
      const std::lock_guard lock(table->mutex);
      table->rows.erase(key);
      if (value) table->rows[key] = *value;
    }
    if (tables_.t.copy() != tables_.u.copy()) ++tables_.uneven_commits;
    const int count = ++tables_.commits;
    if (const int every = tables_.loses_reply_every; every > 0 && count % every == 0)
      throw Error(Problem{.retry = Retry::with_backoff});
    return {};
  }

 private:
  class Writer final : public TableWriter {
   public:
    Writer(AtomicSession& session, MemoryTarget::Database& table)
        : session_(session), table_(table) {}

    void write(const WriteBatch& batch, WriteMethod, Stop stop) override {
      if (&table_ == &session_.tables_.u && session_.tables_.is_u_locked) {
        session_.rollback(stop);
        throw TableLocked(Problem{.code = "test.locked", .retry = Retry::with_backoff});
      }
      erase(batch.deletes, stop);
      for (const Rows* rows : {&batch.inserts, &batch.upserts}) {
        for (const Row row : *rows)
          session_.writes_.emplace_back(&table_, row[0].value(), std::string(row[1].value()));
      }
    }
    void erase(const Rows& keys, Stop) override {
      for (const Row key : keys)
        session_.writes_.emplace_back(&table_, key[0].value(), std::nullopt);
    }
    void truncate(Stop) override { throw std::logic_error("the source truncates nothing"); }

   private:
    AtomicSession& session_;
    MemoryTarget::Database& table_;
  };

  Tables& tables_;
  std::vector<std::tuple<MemoryTarget::Database*, std::string, std::optional<std::string>>> writes_;
};

class AtomicTarget final : public MemoryTarget {
 public:
  explicit AtomicTarget(Tables& tables) : MemoryTarget(tables.t), tables_(tables) {}

  TargetTraits traits() const override { return {.has_transactions = true}; }
  std::map<TableName, TargetTable> describe(std::span<const TableName> names, Stop) override {
    std::map<TableName, TargetTable> described;
    for (const TableName& name : names) described[name] = {name.name};
    return described;
  }
  std::unique_ptr<TableSession> open_session(const SessionOptions&) override {
    return std::make_unique<AtomicSession>(tables_);
  }
  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return MemoryTarget(tables_.named(mapping.table.name)).open_reader(mapping, stop);
  }

 private:
  Tables& tables_;
};

class GroupTest : public testing::Test {
 protected:
  GroupTest() {
    current = this;
    // Before any thread starts, because ThreadSanitizer cannot see how spdlog guards its set-up.
    spdlog::default_logger();
    source_.put("0", "first");
  }

  void start() {
    pipeline_.reset();
    pipeline_ = std::make_unique<RunningPipeline>(config_, state_);
    pipeline_->start(Starter::command, {});
  }

  bool catch_up() { return pipeline_->catch_up(pipeline_->entities(), {}); }

  // Copies are not in step, so their commits do not count.
  void copy() {
    start();
    ASSERT_TRUE(catch_up());
    target_.uneven_commits = 0;
  }

  EntityStatus status_of(const std::string& table) const {
    const std::vector<EntityStatus> all = pipeline_->statuses();
    return *std::ranges::find(all, TableName{"main", table}, &EntityStatus::table);
  }

  static bool eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (!condition() && std::chrono::steady_clock::now() < deadline) sleep_for(5ms, {});
    return condition();
  }

  void expect_both_in_step_and_equal() {
    ASSERT_TRUE(catch_up());
    for (const char* table : {"t", "u"}) {
      EXPECT_EQ(target_.named(table).copy(), source_.rows);
      EXPECT_EQ(status_of(table).is_in_step, true);
      EXPECT_THAT(status_of(table).warnings, testing::IsEmpty());
    }
  }

  static inline GroupTest* current = nullptr;
  const Connector connector_{.make_source = [](const SourceOptions&) -> std::unique_ptr<Source> {
                               return std::make_unique<OneLogSource>(current->source_);
                             },
                             .make_target = [](const TargetOptions&) -> std::unique_ptr<Target> {
                               return std::make_unique<AtomicTarget>(current->target_);
                             }};
  PipelineConfig config_{.name = "test",
                         .source = {&connector_},
                         .targets = {{"mirror", &connector_}},
                         .entities = {{.table = {"main", "t"}, .target = "mirror"},
                                      {.table = {"main", "u"}, .target = "mirror"}}};
  MemorySource::Database source_;
  Tables target_;
  ScratchFolder folder_;
  StateFolder state_{folder_.path(), "test"};
  std::unique_ptr<RunningPipeline> pipeline_;
};

TEST_F(GroupTest, NoCommitSplitsATransactionThroughRestartsAndLostReplies) {
  copy();
  target_.loses_reply_every = 7;
  {
    const std::jthread writes([this](Stop stop) {
      for (int count = 0; sleep_unless_stopped(200us, stop); ++count) {
        source_.put(std::to_string(count % 50),
                    count % 7 == 0 ? std::nullopt : std::optional(std::to_string(count)));
      }
    });
    for (int restart = 0; restart < 5; ++restart) {
      const int commits = target_.commits;
      ASSERT_TRUE(eventually([&] { return target_.commits > commits + 8; }));
      start();
    }
  }
  target_.loses_reply_every = 0;
  expect_both_in_step_and_equal();
  EXPECT_EQ(target_.uneven_commits, 0);
}

TEST_F(GroupTest, ALockedTableStepsOutAndRejoins) {
  copy();
  target_.is_u_locked = true;
  source_.put("1", "new");
  ASSERT_TRUE(eventually([&] { return status_of("u").is_in_step == false; }));
  EXPECT_TRUE(target_.t.copy().contains("1"));
  EXPECT_THAT(status_of("u").warnings,
              testing::Contains(testing::Field(&Problem::code, "entity.out_of_step")));

  target_.is_u_locked = false;
  ASSERT_TRUE(eventually([&] { return status_of("u").is_in_step == true; }));
  expect_both_in_step_and_equal();
}

TEST_F(GroupTest, InAStrictOneTheOthersWaitForALockedTable) {
  config_.targets.at(0).atomicity = Atomicity::strict;
  copy();
  target_.is_u_locked = true;
  source_.put("1", "new");
  ASSERT_TRUE(eventually([&] {
    const Shared<Problem> problem = status_of("t").problem;
    return problem && problem->code == "entity.waits_for_group";
  }));
  EXPECT_FALSE(target_.t.copy().contains("1"));

  target_.is_u_locked = false;
  ASSERT_TRUE(eventually([&] { return !status_of("t").problem && !status_of("u").problem; }));
  expect_both_in_step_and_equal();
  EXPECT_EQ(target_.uneven_commits, 0);
}

}  // namespace
}  // namespace rowtide
