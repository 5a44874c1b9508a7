#include "cli/interruption.h"

#include <csignal>
#include <cstdlib>

#include "base/stop.h"

namespace rowtide::cli {

Interruption::Interruption(std::optional<std::chrono::duration<double>> timeout) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  // The thread can be detached, because it owns all that it touches.
  std::thread([signals, stop = stop_]() mutable {
    int number = 0;
    sigwait(&signals, &number);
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

Problem Interruption::problem() const {
  return {.code = timed_out_ ? "run.timeout" : "run.interrupted",
          .summary = timed_out_ ? "The time limit passed before the work was done."
                                : "A signal came before the work was done.",
          .fix = "Run the command again."};
}

}  // namespace rowtide::cli
