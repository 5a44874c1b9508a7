// A test steers failpoints through the folder that ROWTIDE_FAILPOINTS names. A file there, such as
// before_checkpoint, arms that point for one thread: it holds an action, and then perhaps a part of
// the subject to wait for. The thread renames it to before_checkpoint.reached, and acts.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "base/problem.h"
#include "engine/failpoint.h"

namespace rowtide::failpoint {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void reach(const std::string& point, std::string_view subject) {
  static const std::filesystem::path folder = variable("ROWTIDE_FAILPOINTS");
  if (folder.empty()) return;

  std::ifstream order(folder / point);
  std::string action;
  std::string wanted;
  order >> action >> wanted;
  if (action.empty() || !subject.contains(wanted)) return;

  const std::filesystem::path receipt = folder / (point + ".reached");
  std::error_code taken_by_another;
  std::filesystem::rename(folder / point, receipt, taken_by_another);
  if (taken_by_another) return;

  if (action == "kill") kill(getpid(), SIGKILL);
  if (action == "fail") {
    throw Error({.code = "failpoint.reached",
                 .summary = "A test made " + point + " fail.",
                 .retry = Retry::with_backoff});
  }
  // The action `hold` lasts until the test removes the receipt.
  while (std::filesystem::exists(receipt))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

}  // namespace

void before(std::string_view step, std::string_view subject) {
  reach(std::string("before_").append(step), subject);
}

void after(std::string_view step, std::string_view subject) {
  reach(std::string("after_").append(step), subject);
}

bool is_planted(std::string_view defect) {
  static const std::string planted = variable("ROWTIDE_DEFECT");
  return defect == planted;
}

}  // namespace rowtide::failpoint
