#include "clients/s3/profile.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <system_error>

#include "clients/s3/errors.h"
#include "clients/s3/settings.h"

namespace rowtide::s3 {
namespace {

std::string aws_file(const char* variable, std::string_view usual_name) {
  const std::string named = environment({variable});
  return named.empty() ? fmt::format("{}/.aws/{}", environment({"HOME"}), usual_name) : named;
}

void read_section(const std::string& path, const std::string& section, Profile& profile) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path);
  bool is_inside = false;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    absl::StripAsciiWhitespace(&line);
    if (line.starts_with('[')) is_inside = line.starts_with('[' + section + ']');
    const std::size_t equals = line.find('=');
    if (!is_inside || equals == std::string::npos) continue;
    profile.values[absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, equals)))] =
        std::string(absl::StripAsciiWhitespace(line.substr(equals + 1)));
  }
}

// A shell command whose output is read. Its complaints are dropped, as they may hold secrets.
class Child {
 public:
  explicit Child(std::string command) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
    output_ = ends[0];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    std::string shell = "/bin/sh";
    std::string option = "-c";
    const std::array<char*, 4> words{shell.data(), option.data(), command.data()};
    if (posix_spawn(&id_, words[0], &files, &attributes, words.data(), environ) != 0) id_ = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    close(output_);
    if (id_ == 0) return;
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  // Waits briefly, and returns whether there was more.
  bool read_into(std::string& text) const {
    pollfd pipe{.fd = output_, .events = POLLIN};
    if (poll(&pipe, 1, 20) <= 0) return false;
    std::array<char, 4096> piece{};
    const ssize_t size = read(output_, piece.data(), piece.size());
    if (size > 0) text.append(piece.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  bool has_ended() {
    if (id_ != 0 && waitpid(id_, &status_, WNOHANG) != 0) id_ = 0;
    return id_ == 0;
  }
  bool succeeded() const { return status_ == 0; }

 private:
  pid_t id_ = 0;
  int output_ = -1;
  int status_ = -1;
};

}  // namespace

Profile Profile::chosen_by(const Settings& settings) {
  Profile profile{settings.text("aws_profile")};
  if (profile.name.empty()) profile.name = environment({"AWS_PROFILE"});
  if (profile.name.empty()) profile.name = "default";
  const std::string config = aws_file("AWS_CONFIG_FILE", "config");
  if (profile.name == "default") read_section(config, profile.name, profile);
  read_section(config, "profile " + profile.name, profile);
  read_section(aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), profile.name, profile);
  return profile;
}

std::string Profile::value(const std::string& key) const {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

std::string run_credential_process(const std::string& command, Stop stop) {
  using namespace std::chrono_literals;
  constexpr std::size_t most_output = 65'536;
  const auto failure = [](std::string_view what) {
    return no_credentials(fmt::format("The profile's credential_process {}.", what),
                          "Run it by hand to see why.");
  };
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  Child child(command);
  std::string output;
  for (bool has_ended = false; child.read_into(output) || !has_ended; sleep_for(1ms, stop)) {
    if (output.size() > most_output) throw failure("printed over 64 kB");
    if (std::chrono::steady_clock::now() > deadline) throw failure("took over a minute");
    has_ended = child.has_ended();
  }
  if (!child.succeeded()) throw failure("failed");
  return output;
}

}  // namespace rowtide::s3
