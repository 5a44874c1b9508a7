#include "hub/pipelines/supervisor.h"

#include <array>
#include <atomic>
#include <chrono>
#include <random>

#include "base/log.h"
#include "engine/memory_target.h"
#include "hub/errors.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"
#include "hub/scratch_hub.h"

namespace rowtide::supervisor {
namespace {

struct Outage {
  std::atomic<bool> is_on = false;
  std::atomic<Retry> retry = Retry::with_backoff;
  std::atomic<int> failed_checks = 0;
};

// A MemorySource whose connection check fails during an outage.
class UnreliableSource final : public Source {
 public:
  UnreliableSource(MemorySource::Database& database, Outage& outage)
      : inner_(database), outage_(outage) {}

  std::vector<Check> check_connection(Stop /*stop*/) override {
    if (!outage_.is_on) return {};
    ++outage_.failed_checks;
    return {Check::failed("connects", {.code = "memory.down", .retry = outage_.retry})};
  }

  SourceTraits traits() const override { return inner_.traits(); }
  DatabaseIdentity identify(Stop stop) override { return source().identify(stop); }
  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    return source().check(needs, stop);
  }
  SourceCatalog& catalog() override { return source().catalog(); }
  ChangeLog& log() override { return source().log(); }
  TableReader& reader() override { return source().reader(); }

 private:
  Source& source() { return inner_; }

  MemorySource inner_;
  Outage& outage_;
};

class SupervisorTest : public hub::HubTest {
 protected:
  SupervisorTest() {
    current = this;
    // Before any thread starts, because ThreadSanitizer cannot see how spdlog guards its set-up.
    log::debug("test", "");
    for (int id = 0; id < 100; ++id) source_.put(std::to_string(id), "first");
    restart();
    supervisor_->create("test", {.submission = document("64MB"), .starts = true}, {});
  }

  static Submission document(const std::string& memory) {
    return {tree::from_json({{"name", "test"},
                             {"memory", memory},
                             {"source", "memory://here"},
                             {"targets", {{"mirror", "memory://there"}}},
                             {"entities", {"t"}}})};
  }

  void restart() {
    supervisor_.reset();
    supervisor_.emplace(hub_, LoadContext{connectors_});
    supervisor_->resume_all();
  }

  // Restarts the hub during an outage, with a pipeline that allows two retries.
  void restart_in_outage(Retry retry) {
    Submission limited = document("64MB");
    tree::put(limited.document, "retry", tree::from_json({{"limit", 2}, {"wait", "20ms"}}));
    supervisor_->at("test")->editor.replace({limited}, {});
    supervisor_.reset();
    outage_.retry = retry;
    outage_.is_on = true;
    restart();
  }

  std::string problem_code() {
    return supervisor_->reports().at(0).problem.value_or(Problem{}).code;
  }

  static bool soon(const std::function<bool()>& holds) {
    for (int round = 0; round < 2000 && !holds(); ++round)
      sleep_for(std::chrono::milliseconds(5), {});
    return holds();
  }

  bool verifies() {
    PipelineHost& host = supervisor_->at("test")->host;
    const Job job = host.jobs().await(host.start_job("verify", {}, {}).id, {});
    return job.result && job.result->at("ok") == true;
  }

  void steer(const std::function<void(Draft&, const Chosen&)>& how) {
    supervisor_->at("test")->editor.change([&](Draft& draft) { how(draft, draft.choose({})); },
                                           Emptying::confirmed, {});
  }

  void do_something(std::size_t choice) {
    const auto pipeline = supervisor_->at("test");
    const auto actions = std::to_array<std::function<void()>>({
        [&] { pipeline->editor.pause({}, {}); },
        [&] { steer([](Draft& draft, const Chosen& all) { start(draft, all, {}); }); },
        [&] { steer(resync); },
        [&] { pipeline->host.start_job("repair", {}, {}); },
        [&] { pipeline->editor.replace({document(choice % 4 < 2 ? "32MB" : "64MB")}, {}); },
        [&] {
          pipeline->editor.start_copy({}, [](Draft&) {}, Existing::empty, Emptying::confirmed, {});
        },
    });
    try {
      actions.at(choice % actions.size())();
    } catch (const hub::Refused& refusal) {
      EXPECT_NE(dynamic_cast<const hub::Conflict*>(&refusal), nullptr) << refusal.what();
    }
  }

  static inline SupervisorTest* current = nullptr;
  const std::array<Connector, 1> connectors_{
      Connector{.schemes = {"memory"},
                .make_source = [](const SourceOptions&) -> std::unique_ptr<Source> {
                  return std::make_unique<UnreliableSource>(current->source_, current->outage_);
                },
                .make_target = [](const TargetOptions&) -> std::unique_ptr<Target> {
                  return std::make_unique<MemoryTarget>(current->target_);
                }}};
  Outage outage_;
  MemorySource::Database source_;
  MemoryTarget::Database target_;
  std::optional<Supervisor> supervisor_;
};

TEST_F(SupervisorTest, ConvergesWhateverTwoUsersDoAtOnce) {
  for (unsigned round = 0; round < 3; ++round) {
    const auto user = [this](unsigned seed) {
      std::minstd_rand random(seed);
      for (int step = 0; step < 20; ++step) {
        source_.put(std::to_string(random() % 100),
                    random() % 3 == 0 ? std::nullopt : std::optional(std::to_string(random())));
        do_something(random());
        EXPECT_EQ(supervisor_->reports().at(0).entities.size(), 1);
      }
    };
    {
      const std::jthread other(user, 1717 + round);
      user(1 + round);
    }
    restart();
  }
  steer([](Draft& draft, const Chosen& all) { start(draft, all, {}); });
  const auto pipeline = supervisor_->at("test");
  const Job job = pipeline->host.jobs().await(pipeline->host.start_job("verify", {}, {}).id, {});
  ASSERT_TRUE(job.result);
  EXPECT_EQ(job.result->at("ok"), true) << *job.result;
  EXPECT_EQ(target_.copy(), source_.rows);
}

TEST_F(SupervisorTest, GivesUpStartingAtTheRetryLimitUntilItIsRestarted) {
  const auto began = std::chrono::steady_clock::now();
  restart_in_outage(Retry::with_backoff);
  ASSERT_TRUE(soon([&] { return problem_code() == "source.gave_up"; }));
  EXPECT_GE(std::chrono::steady_clock::now() - began, std::chrono::milliseconds(40));
  EXPECT_EQ(outage_.failed_checks, 3);

  outage_.is_on = false;
  sleep_for(std::chrono::milliseconds(200), {});
  EXPECT_EQ(problem_code(), "source.gave_up");
  supervisor_->at("test")->host.restart({});
  EXPECT_TRUE(verifies());
}

TEST_F(SupervisorTest, KeepsTryingAtTheSetWaitWhileAProblemNeedsAPerson) {
  restart_in_outage(Retry::after_fix);
  // With the default waits, ten tries would take most of a minute.
  ASSERT_TRUE(soon([&] { return outage_.failed_checks >= 10; }));
  EXPECT_EQ(problem_code(), "memory.down");

  outage_.is_on = false;
  ASSERT_TRUE(soon([&] { return problem_code().empty(); }));
  EXPECT_TRUE(verifies());
}

}  // namespace
}  // namespace rowtide::supervisor
