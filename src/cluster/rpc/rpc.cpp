#include "cluster/rpc/rpc.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 250ms;
// A hub that has only just joined may take this long to appear in the membership here.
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
  cancel_incoming([](const IncomingCall&) { return true; });
}

std::shared_ptr<void> Rpc::serve(const std::string& address, Handler handler) {
  const Lock lock(mutex_);
  handlers_[address] = std::move(handler);
  return {this, [address](Rpc* self) {
            Lock closing(self->mutex_);
            self->handlers_.erase(address);
            closing.unlock();
            self->cancel_incoming([&](const IncomingCall& one) { return one.address == address; });
          }};
}

void Rpc::cancel_incoming(const std::function<bool(const IncomingCall&)>& is_affected) {
  Lock lock(mutex_);
  const auto must_end = [&](const IncomingCall& one) { return !one.is_done && is_affected(one); };
  for (IncomingCall& one : incoming_) {
    if (must_end(one)) one.thread.request_stop();
  }
  changed_.wait(lock, [&]() REQUIRES(mutex_) { return std::ranges::none_of(incoming_, must_end); });
}

void Rpc::send(const std::string& hub, const Message& message) {
  try {
    lease_.database().ask(R"(WITH sent AS (INSERT INTO mail (recipient, letter) VALUES ($1, $2))
                             SELECT pg_notify('rowtide_' || $1, ''))",
                          {hub, vault_.seal(to_wire(message), "mail/" + hub)}, lease_.lapsed());
  } catch (const Error& error) {
    lease_.lapse(error.problem());
  } catch (const Cancelled&) {
    log::debug("cluster", "A letter was not sent, because the lease has lapsed.");
  }
}

std::string Rpc::call(const std::string& hub, const std::string& address, std::string request,
                      Stop stop) {
  throw_if_stopped(stop);
  Lock lock(mutex_);
  const std::uint64_t number = ++last_call_;
  std::optional<Message>& reply = replies_[number];
  lock.unlock();
  send(hub, {Message::Kind::request, lease_.id(), number, address, std::move(request)});

  const auto sent_at = std::chrono::steady_clock::now();
  const auto may_answer = [&] {
    return lease_.is_valid() && (std::chrono::steady_clock::now() < sent_at + membership_delay ||
                                 lease_.membership()->is_alive(hub));
  };
  lock.lock();
  while (!changed_.wait_for(lock, stop, poll_interval, [&] { return reply.has_value(); }) &&
         !stop.stop_requested() && may_answer()) {
  }
  std::optional<Message> outcome = std::move(replies_.extract(number).mapped());
  lock.unlock();
  if (!outcome && stop.stop_requested()) {
    send(hub, {Message::Kind::cancel, lease_.id(), number});
    throw Cancelled{};
  }
  if (!outcome) throw HubLost(hub_lost());
  if (outcome->problems.empty()) return std::move(outcome->body);
  if (outcome->failure == Message::Failure::not_started) throw NotStarted(outcome->problems);
  if (outcome->failure == Message::Failure::hub_lost) throw HubLost(outcome->problems);
  throw Error(outcome->problems);
}

void Rpc::listen(Stop stop) {
  try {
    while (lease_.is_valid()) {
      for (const auto row : session_->ask(
               R"(WITH taken AS (DELETE FROM mail WHERE recipient = $1 RETURNING id, letter)
                  SELECT letter FROM taken ORDER BY id)",
               {lease_.id()}, stop)) {
        take(from_wire<Message>(vault_.open(row.cell(0).value(), "mail/" + lease_.id())));
      }
      while (!session_->was_notified() && lease_.is_valid()) {
        session_->receive(postgres::Clock::now() + poll_interval, stop);
        const std::shared_ptr<const Membership> membership = lease_.membership();
        const Lock lock(mutex_);
        incoming_.remove_if([](const IncomingCall& one) { return one.is_done; });
        for (IncomingCall& one : incoming_) {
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

void Rpc::take(Message message) {
  Lock lock(mutex_);
  if (message.kind == Message::Kind::reply) {
    const auto waiting = replies_.find(message.call);
    if (waiting != replies_.end()) waiting->second = std::move(message);
    changed_.notify_all();
  } else if (message.kind == Message::Kind::cancel) {
    for (IncomingCall& one : incoming_) {
      if (one.caller == message.sender && one.call == message.call) one.thread.request_stop();
    }
  } else if (handlers_.contains(message.address)) {
    incoming_.remove_if([](const IncomingCall& one) { return one.is_done; });
    IncomingCall& one = incoming_.emplace_back(message.sender, message.call, message.address);
    one.thread = std::jthread(
        [this, &one, handler = handlers_.at(one.address), request = std::move(message)](Stop stop) {
          answer(handler, request, stop);
          const Lock finishing(mutex_);
          one.is_done = true;
          changed_.notify_all();
        });
  } else {
    lock.unlock();
    send(message.sender, {.kind = Message::Kind::reply,
                          .call = message.call,
                          .problems = {no_answer()},
                          .failure = Message::Failure::not_started});
  }
}

void Rpc::answer(const Handler& handler, const Message& request, Stop stop) {
  Message reply{.kind = Message::Kind::reply, .call = request.call};
  try {
    reply.body = handler(request.body, stop);
  } catch (const Cancelled&) {
    reply.problems = {hub_lost()};
    reply.failure = Message::Failure::hub_lost;
  } catch (const Error& error) {
    reply.problems = error.problems();
    if (dynamic_cast<const NotStarted*>(&error)) reply.failure = Message::Failure::not_started;
    if (dynamic_cast<const HubLost*>(&error)) reply.failure = Message::Failure::hub_lost;
  } catch (const std::exception& failure) {
    reply.problems = {problem_of(failure)};
  }
  send(request.sender, reply);
}

}  // namespace rowtide::cluster
