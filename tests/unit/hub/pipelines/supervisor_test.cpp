#include "hub/pipelines/supervisor.h"

#include <array>
#include <random>

#include "base/log.h"
#include "clients/http/message.h"
#include "engine/memory_target.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"
#include "hub/scratch_hub.h"

namespace rowtide::supervisor {
namespace {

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

  void steer(const std::function<void(Draft&, const Chosen&)>& how) {
    supervisor_->at("test")->change([&](Draft& draft) { how(draft, draft.choose({})); },
                                    Emptying::confirmed, {});
  }

  void do_something(std::size_t choice) {
    const auto pipeline = supervisor_->at("test");
    const auto actions = std::to_array<std::function<void()>>({
        [&] { pipeline->pause({}, {}); },
        [&] { steer([](Draft& draft, const Chosen& all) { start(draft, all, {}); }); },
        [&] { steer(resync); },
        [&] { pipeline->start_job("repair", {}, {}); },
        [&] { pipeline->replace({document(choice % 4 < 2 ? "32MB" : "64MB")}, {}); },
        [&] { pipeline->start_copy({}, [](Draft&) {}, Existing::empty, Emptying::confirmed, {}); },
    });
    try {
      actions.at(choice % actions.size())();
    } catch (const http::Refusal& refusal) {
      EXPECT_EQ(refusal.status(), 409) << refusal.what();
    }
  }

  static inline SupervisorTest* current = nullptr;
  const std::array<Connector, 1> connectors_{
      Connector{.schemes = {"memory"},
                .make_source = [](const Endpoint&, const std::string&) -> std::unique_ptr<Source> {
                  return std::make_unique<MemorySource>(current->source_);
                },
                .make_target = [](const Endpoint&) -> std::unique_ptr<Target> {
                  return std::make_unique<MemoryTarget>(current->target_);
                }}};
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
  const Job job = pipeline->jobs().await(pipeline->start_job("verify", {}, {}).id, {});
  ASSERT_TRUE(job.result);
  EXPECT_EQ(job.result->at("ok"), true) << *job.result;
  EXPECT_EQ(target_.copy(), source_.rows);
}

}  // namespace
}  // namespace rowtide::supervisor
