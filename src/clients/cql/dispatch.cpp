#include "clients/cql/dispatch.h"

#include <algorithm>
#include <deque>
#include <exception>
#include <map>
#include <set>
#include <utility>

namespace rowtide::cql {
namespace {

class Dispatcher {
 public:
  Dispatcher(Cluster& cluster, const Job& job, std::span<const Call> calls,
             const OnResponse& on_response)
      : cluster_(cluster),
        job_(job),
        on_response_(on_response),
        timeout_(cluster.options().timeout),
        window_(job.most_in_flight) {
    for (const Call& call : calls) waiting_.push_back(&call);
  }

  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  ~Dispatcher() {
    if (!flights_.empty() && job_.on_doubt) job_.on_doubt();
  }

  void run(Stop stop) {
    constexpr int most_fruitless_rounds = 6;
    constexpr std::chrono::milliseconds first_pause(25);
    int fruitless_rounds = 0;
    for (auto last_progress = Clock::now(); !waiting_.empty();) {
      const std::size_t before = waiting_.size();
      run_round(stop);
      if (waiting_.size() < before) {
        fruitless_rounds = 0;
        last_progress = Clock::now();
      } else if (++fruitless_rounds == most_fruitless_rounds ||
                 (fruitless_rounds > 1 && Clock::now() - last_progress > timeout_)) {
        throw Failure(*setback_);
      }
      if (!setback_ || setback_->fault() == Fault::unprepared) continue;
      if (setback_->fault() == Fault::overloaded || setback_->fault() == Fault::replica_timeout) {
        window_ = std::max<std::size_t>(1, window_ / 2);
      }
      sleep_for(first_pause * (1 << fruitless_rounds), stop);
    }
  }

 private:
  struct Flight {
    const Call* call;
    std::shared_ptr<const Connection> connection;
    Clock::time_point deadline;
  };

  // Sends until all calls are out or one meets a setback, and waits for every answer.
  void run_round(Stop stop) {
    setback_.reset();
    const auto ring = cluster_.ring(job_.keyspace, stop);
    Parameters parameters = job_.parameters;
    if (job_.timestamp) parameters.timestamp = job_.timestamp();
    do {
      while (!waiting_.empty() && flights_.size() < window_ && !setback_ && !thrown_) {
        send(cluster_.connection(*ring, waiting_.front()->token, stop), parameters);
      }
      receive(stop);
    } while (!flights_.empty() || (!waiting_.empty() && !setback_ && !thrown_));
    if (thrown_) std::rethrow_exception(thrown_);
    for (const auto& connection : std::exchange(unprepared_, {})) prepare_on(*connection, stop);
  }

  void send(const std::shared_ptr<const Connection>& connection, const Parameters& parameters) {
    const Call* call = waiting_.front();
    waiting_.pop_front();
    flights_.emplace(++last_tag_, Flight{call, connection, Clock::now() + timeout_});
    connection->channel().send(run_request(job_.statement, call->bindings, parameters),
                               inbox_.handler_for(last_tag_));
  }

  void receive(Stop stop) {
    const Flight& oldest = flights_.begin()->second;
    std::vector<Inbox::Letter> letters = inbox_.take(oldest.deadline, stop);
    if (letters.empty()) oldest.connection->give_up(timeout_);
    for (Inbox::Letter& letter : letters) {
      settle(flights_.extract(letter.tag).mapped(), std::move(letter.response));
    }
  }

  void settle(const Flight& flight, Response response) {
    if (response.failure) {
      const Fault fault = response.failure->fault();
      if (leaves_doubt(fault) && job_.on_doubt) job_.on_doubt();
      if (fault == Fault::unprepared) unprepared_.insert(flight.connection);
      if (fault == Fault::unprepared || may_pass(fault)) {
        setback_ = response.failure;
        waiting_.push_back(flight.call);
        return;
      }
    }
    try {
      if (!thrown_) on_response_(*flight.call, std::move(response));
    } catch (...) {
      thrown_ = std::current_exception();
    }
  }

  // A node forgets statements when it restarts, and others have never seen them.
  void prepare_on(const Connection& connection, Stop stop) {
    try {
      if (connection.prepare(job_.statement.text, stop).id == job_.statement.id) return;
      setback_ = Failure(Fault::unprepared, "The nodes give one statement different ids.");
    } catch (const Failure& failure) {
      if (!may_pass(failure.fault())) throw;
      setback_ = failure;
    }
  }

  Cluster& cluster_;
  const Job& job_;
  const OnResponse& on_response_;
  const std::chrono::milliseconds timeout_;
  std::size_t window_;

  Inbox inbox_;
  std::deque<const Call*> waiting_;
  std::map<std::size_t, Flight> flights_;  // By tag, and so the oldest first.
  std::size_t last_tag_ = 0;
  std::set<std::shared_ptr<const Connection>> unprepared_;
  std::optional<Failure> setback_;  // The last of this round.
  std::exception_ptr thrown_;
};

}  // namespace

void dispatch(Cluster& cluster, const Job& job, std::span<const Call> calls,
              const OnResponse& on_response, Stop stop) {
  Dispatcher(cluster, job, calls, on_response).run(stop);
}

}  // namespace rowtide::cql
