#include "cli/interruption.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/handle.h"
#include "base/log.h"
#include "base/stop.h"

namespace rowtide::cli {
namespace {

using namespace std::chrono_literals;

bool has_terminal() { return File(std::fopen("/dev/tty", "re")) != nullptr; }

// Whether the process was started under `nohup`.
bool ignores_hangups() {
  struct sigaction action {};
  sigaction(SIGHUP, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

// Returns at the first signal that means stop, and calls `hangup` for any other SIGHUP. A process
// can outlive its terminal, so only one that has just closed can be the cause of a signal.
void await_stop_signal(const sigset_t& signals, const std::function<void()>& hangup) {
  std::optional<std::chrono::steady_clock::time_point> terminal_seen;
  const timespec pause{.tv_sec = 1};
  for (int number = 0; number <= 0 || number == SIGHUP;
       number = sigtimedwait(&signals, nullptr, &pause)) {
    const auto now = std::chrono::steady_clock::now();
    const bool is_open = has_terminal();
    if (is_open) terminal_seen = now;
    if (number != SIGHUP) continue;
    const bool has_closed = !is_open && terminal_seen && now - *terminal_seen < 3s;
    if (!has_closed) hangup();
    if (has_closed && !ignores_hangups()) return;
  }
}

}  // namespace

Interruption::Interruption(std::optional<std::chrono::duration<double>> timeout,
                           OnHangup on_hangup) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (on_hangup != OnHangup::stop) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  // The thread can be detached, because it owns all that it touches.
  std::thread([signals, on_hangup, stop = stop_, reload = reload_]() mutable {
    await_stop_signal(signals, [&] {
      if (on_hangup == OnHangup::reload) return reload->request();
      log::info("rowtide", "SIGHUP changes nothing: only a plain `run FILE` reloads.");
    });
    sigdelset(&signals, SIGHUP);
    int number = 0;
    stop.request_stop();
    // A shell and a wrapper may each pass on the same Ctrl-C.
    const auto first_at = std::chrono::steady_clock::now();
    while (std::chrono::steady_clock::now() - first_at < std::chrono::seconds(1)) {
      sigwait(&signals, &number);
    }
    std::_Exit(EXIT_FAILURE);
  }).detach();

  if (!timeout) return;
  timer_ = std::jthread([this, limit = *timeout](Stop done) {
    if (!sleep_unless_stopped(std::chrono::ceil<std::chrono::microseconds>(limit), done)) return;
    timed_out_ = true;
    stop_.request_stop();
  });
}

void Interruption::Reload::request() {
  Lock lock(mutex);
  const std::stop_source present = source;
  lock.unlock();
  present.request_stop();
}

std::stop_token Interruption::reload_token() const {
  const Lock lock(reload_->mutex);
  return reload_->source.get_token();
}

void Interruption::take_reload() {
  {
    const Lock lock(reload_->mutex);
    reload_->source = {};
  }
  if (stop_.stop_requested()) reload_->request();
}

Problem Interruption::problem() const {
  return {.code = timed_out_ ? "run.timeout" : "run.interrupted",
          .summary = timed_out_ ? "The time limit passed before the work was done."
                                : "A signal came before the work was done.",
          .fix = "Run the command again."};
}

}  // namespace rowtide::cli
