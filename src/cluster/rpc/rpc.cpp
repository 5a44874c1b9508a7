#include "cluster/rpc/rpc.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 250ms;
// A hub that has only just joined takes this long to be on every membership.
constexpr auto membership_delay = 1s;

Problem no_answer() {
  return {.code = "cluster.no_answer",
          .summary = "The hub that had this work has just given it up.",
          .fix = "Try again in a moment.",
          .retry = Retry::with_backoff};
}

Problem hub_lost() {
  return {
      .code = "cluster.hub_lost",
      .summary = "The hub that had this work was lost before it answered.",
      .fix = "Another takes over within seconds. Look whether a change was made, and repeat it.",
      .retry = Retry::with_backoff};
}

}  // namespace

Rpc::Rpc(Lease& lease, const hub::Vault& vault, Stop stop)
    : lease_(lease), vault_(vault), session_(lease.database().connect(stop)) {
  session_->run("LISTEN rowtide_" + lease_.id(), stop);
  listener_ = std::jthread([this](Stop done) { listen(done); });
}

void Rpc::close() {
  listener_ = {};
  hang_up([](const Answering&) { return true; });
}

std::shared_ptr<void> Rpc::serve(const std::string& address, Handler handler) {
  const std::lock_guard lock(mutex_);
  handlers_[address] = std::move(handler);
  return {this, [address](Rpc* self) {
            std::unique_lock closing(self->mutex_);
            self->handlers_.erase(address);
            closing.unlock();
            self->hang_up([&](const Answering& one) { return one.address == address; });
          }};
}

void Rpc::hang_up(const std::function<bool(const Answering&)>& is_affected) {
  std::unique_lock lock(mutex_);
  const auto must_end = [&](const Answering& one) { return !one.is_done && is_affected(one); };
  for (Answering& one : answering_) {
    if (must_end(one)) one.thread.request_stop();
  }
  changed_.wait(lock, [&] { return std::ranges::none_of(answering_, must_end); });
}

void Rpc::send(const std::string& hub, const Letter& letter) {
  try {
    lease_.database().ask(R"(WITH sent AS (INSERT INTO mail (recipient, letter) VALUES ($1, $2))
                             SELECT pg_notify('rowtide_' || $1, ''))",
                          {hub, vault_.seal(to_wire(letter), "mail/" + hub)}, lease_.lapsed());
  } catch (const Error& error) {
    lease_.lapse(error.problem());
  } catch (const Cancelled&) {
    log::debug("cluster", "A letter was not sent, because the lease has lapsed.");
  }
}

std::string Rpc::call(const std::string& hub, const std::string& address, std::string request,
                      Stop stop) {
  throw_if_stopped(stop);
  std::unique_lock lock(mutex_);
  const std::uint64_t number = ++last_call_;
  std::optional<Letter>& reply = replies_[number];
  lock.unlock();
  send(hub, {Letter::Kind::request, lease_.id(), number, address, std::move(request)});

  const auto sent_at = std::chrono::steady_clock::now();
  const auto may_answer = [&] {
    return lease_.is_valid() && (std::chrono::steady_clock::now() < sent_at + membership_delay ||
                                 lease_.membership()->is_alive(hub));
  };
  lock.lock();
  while (!changed_.wait_for(lock, stop, look_interval, [&] { return reply.has_value(); }) &&
         !stop.stop_requested() && may_answer()) {
  }
  std::optional<Letter> outcome = std::move(replies_.extract(number).mapped());
  lock.unlock();
  if (!outcome && stop.stop_requested()) {
    send(hub, {Letter::Kind::cancel, lease_.id(), number});
    throw Cancelled{};
  }
  if (!outcome) throw Error(hub_lost());
  if (!outcome->problems.empty()) throw Error(std::move(outcome->problems));
  return std::move(outcome->body);
}

void Rpc::listen(Stop stop) {
  try {
    while (lease_.is_valid()) {
      for (const auto row : session_->ask(
               R"(WITH taken AS (DELETE FROM mail WHERE recipient = $1 RETURNING id, letter)
                  SELECT letter FROM taken ORDER BY id)",
               {lease_.id()}, stop)) {
        take(from_wire<Letter>(vault_.open(row.cell(0).value(), "mail/" + lease_.id())));
      }
      while (!session_->was_notified() && lease_.is_valid()) {
        session_->receive(postgres::Clock::now() + look_interval, stop);
        const std::shared_ptr<const Membership> membership = lease_.membership();
        const std::lock_guard lock(mutex_);
        answering_.remove_if([](const Answering& one) { return one.is_done; });
        for (Answering& one : answering_) {
          if (membership->is_lost(one.caller)) one.thread.request_stop();
        }
      }
    }
  } catch (const Cancelled&) {
    return;
  } catch (const std::exception& failure) {
    lease_.lapse(problem_of(failure));
  }
}

void Rpc::take(Letter letter) {
  std::unique_lock lock(mutex_);
  if (letter.kind == Letter::Kind::reply) {
    const auto waiting = replies_.find(letter.call);
    if (waiting != replies_.end()) waiting->second = std::move(letter);
    changed_.notify_all();
  } else if (letter.kind == Letter::Kind::cancel) {
    for (Answering& one : answering_) {
      if (one.caller == letter.sender && one.call == letter.call) one.thread.request_stop();
    }
  } else if (handlers_.contains(letter.address)) {
    answering_.remove_if([](const Answering& one) { return one.is_done; });
    Answering& one = answering_.emplace_back(letter.sender, letter.call, letter.address);
    one.thread = std::jthread(
        [this, &one, handler = handlers_.at(one.address), request = std::move(letter)](Stop stop) {
          answer(handler, request, stop);
          const std::lock_guard finishing(mutex_);
          one.is_done = true;
          changed_.notify_all();
        });
  } else {
    lock.unlock();
    send(letter.sender,
         {.kind = Letter::Kind::reply, .call = letter.call, .problems = {no_answer()}});
  }
}

void Rpc::answer(const Handler& handler, const Letter& request, Stop stop) {
  Letter reply{.kind = Letter::Kind::reply, .call = request.call};
  try {
    reply.body = handler(request.body, stop);
  } catch (const Cancelled&) {
    reply.problems = {hub_lost()};
  } catch (const Error& error) {
    reply.problems = error.problems();
  } catch (const std::exception& failure) {
    reply.problems = {problem_of(failure)};
  }
  send(request.sender, reply);
}

}  // namespace rowtide::cluster
