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
    if (!in_flight_.empty() && job_.on_unknown_outcome) job_.on_unknown_outcome();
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
        throw Failure(*retry_cause_);
      }
      if (!retry_cause_ || retry_cause_->fault() == Fault::unprepared) continue;
      if (retry_cause_->fault() == Fault::overloaded ||
          retry_cause_->fault() == Fault::replica_timeout) {
        window_ = std::max<std::size_t>(1, window_ / 2);
      }
      sleep_for(first_pause * (1 << fruitless_rounds), stop);
    }
  }

 private:
  struct InFlight {
    const Call* call;
    std::shared_ptr<const Connection> connection;
    Clock::time_point deadline;
  };

  // Sends until all calls are out or one needs a retry, and then waits for every answer.
  void run_round(Stop stop) {
    retry_cause_.reset();
    const auto ring = cluster_.ring(job_.keyspace, stop);
    Parameters parameters = job_.parameters;
    if (job_.timestamp) parameters.timestamp = job_.timestamp();
    do {
      while (!waiting_.empty() && in_flight_.size() < window_ && !retry_cause_ && !thrown_) {
        send(cluster_.connection(*ring, waiting_.front()->token, stop), parameters);
      }
      receive(stop);
    } while (!in_flight_.empty() || (!waiting_.empty() && !retry_cause_ && !thrown_));
    if (thrown_) std::rethrow_exception(thrown_);
    for (const auto& connection : std::exchange(unprepared_, {})) prepare_on(*connection, stop);
  }

  void send(const std::shared_ptr<const Connection>& connection, const Parameters& parameters) {
    const Call* call = waiting_.front();
    waiting_.pop_front();
    in_flight_.emplace(++last_tag_, InFlight{call, connection, Clock::now() + timeout_});
    connection->channel().send(run_request(job_.statement, call->bindings, parameters),
                               inbox_.handler_for(last_tag_));
  }

  void receive(Stop stop) {
    const InFlight& oldest = in_flight_.begin()->second;
    std::vector<Inbox::Reply> replies = inbox_.take(oldest.deadline, stop);
    if (replies.empty()) oldest.connection->give_up(timeout_);
    for (Inbox::Reply& reply : replies) {
      settle(in_flight_.extract(reply.tag).mapped(), std::move(reply.response));
    }
  }

  void settle(const InFlight& sent, Response response) {
    if (response.failure) {
      const Fault fault = response.failure->fault();
      if (has_unknown_outcome(fault) && job_.on_unknown_outcome) job_.on_unknown_outcome();
      if (fault == Fault::unprepared) unprepared_.insert(sent.connection);
      if (fault == Fault::unprepared || is_transient(fault)) {
        retry_cause_ = response.failure;
        waiting_.push_back(sent.call);
        return;
      }
    }
    try {
      if (!thrown_) on_response_(*sent.call, std::move(response));
    } catch (...) {
      thrown_ = std::current_exception();
    }
  }

  // Prepares the statement on a node that has restarted, or that has never seen it.
  void prepare_on(const Connection& connection, Stop stop) {
    try {
      if (connection.prepare(job_.statement.text, stop).id == job_.statement.id) return;
      retry_cause_ = Failure(Fault::unprepared, "The nodes give one statement different ids.");
    } catch (const Failure& failure) {
      if (!is_transient(failure.fault())) throw;
      retry_cause_ = failure;
    }
  }

  Cluster& cluster_;
  const Job& job_;
  const OnResponse& on_response_;
  const std::chrono::milliseconds timeout_;
  std::size_t window_;

  Inbox inbox_;
  std::deque<const Call*> waiting_;
  std::map<std::size_t, InFlight> in_flight_;  // By tag, and so the oldest first.
  std::size_t last_tag_ = 0;
  std::set<std::shared_ptr<const Connection>> unprepared_;
  std::optional<Failure> retry_cause_;  // The last failure of this round that calls for a retry.
  std::exception_ptr thrown_;
};

}  // namespace

void dispatch(Cluster& cluster, const Job& job, std::span<const Call> calls,
              const OnResponse& on_response, Stop stop) {
  Dispatcher(cluster, job, calls, on_response).run(stop);
}

}  // namespace rowtide::cql
