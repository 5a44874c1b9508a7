#include "clients/s3/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <system_error>
#include <utility>

#include "base/percent.h"
#include "clients/s3/errors.h"
#include "clients/s3/http.h"
#include "clients/s3/settings.h"

namespace rowtide::s3 {
namespace {

bool is_one_word(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isgraph); }

Credentials checked(Credentials found, std::string_view origin) {
  if (found.key_id.empty() || found.secret.empty()) {
    throw no_credentials(fmt::format("The access key or its secret is missing from {}.", origin),
                         "Give both.");
  }
  if (!is_one_word(found.key_id + found.secret + found.token)) {
    throw no_credentials(
        fmt::format("The credentials from {} hold a space or an odd character.", origin),
        "Correct them.");
  }
  return found;
}

// Parses the answer of a credential_process or a metadata service. They differ only in the name of
// the token's field.
Credentials from_json(const std::string& text, std::string_view origin) {
  const auto answer = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto field = [&](const char* name) -> std::string {
    const auto found = answer.find(name);
    return found != answer.end() && found->is_string() ? found->get<std::string>() : "";
  };
  Credentials found{field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")};
  if (found.token.empty()) found.token = field("Token");
  if (absl::Time at; absl::ParseTime(absl::RFC3339_full, field("Expiration"), &at, nullptr)) {
    found.expiry = absl::ToChronoTime(at);
  }
  return checked(std::move(found), origin);
}

std::string ask_metadata(Request request, Stop stop) {
  const auto breaks_line = [](const std::string& header) {
    return std::ranges::any_of(header, absl::ascii_iscntrl);
  };
  if (std::ranges::any_of(request.headers, breaks_line)) {
    throw no_credentials("The metadata service's token holds a line break.", "Correct it.");
  }
  request.avoids_proxy = true;
  request.timeout = std::chrono::seconds(5);
  curl::Client client;
  const Response response = send_request(client, request, stop);
  if (response.status == 200) return std::string(absl::StripAsciiWhitespace(response.body));
  throw no_credentials(
      response.status == 0 ? response.body
                           : fmt::format("The metadata service answered {}.", response.status),
      "Give the instance or the container a role, or choose other `aws_credentials`.");
}

Credentials from_instance(Stop stop) {
  if (absl::EqualsIgnoreCase(environment({"AWS_EC2_METADATA_DISABLED"}), "true")) {
    throw no_credentials("AWS_EC2_METADATA_DISABLED is true.",
                         "Unset it, or choose other `aws_credentials`.");
  }
  std::string service(absl::StripSuffix(environment({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}), "/"));
  if (service.empty()) service = "http://169.254.169.254";
  const std::string token = ask_metadata({.method = "PUT",
                                          .url = service + "/latest/api/token",
                                          .headers = {"x-aws-ec2-metadata-token-ttl-seconds: 60"}},
                                         stop);
  Request request{.url = service + "/latest/meta-data/iam/security-credentials/",
                  .headers = {"x-aws-ec2-metadata-token: " + token}};
  request.url += percent_encoded(ask_metadata(request, stop), "+=,@");  // The role.
  return from_json(ask_metadata(request, stop), "the instance");
}

Credentials from_container(Stop stop) {
  Request request{.url = environment({"AWS_CONTAINER_CREDENTIALS_FULL_URI"})};
  if (request.url.empty()) {
    const std::string path = environment({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"});
    if (!path.starts_with('/')) {
      throw no_credentials("No AWS_CONTAINER_CREDENTIALS variable names where to ask.",
                           "Give the container a role, or choose other `aws_credentials`.");
    }
    request.url = "http://169.254.170.2" + path;
  }
  std::string token = environment({"AWS_CONTAINER_AUTHORIZATION_TOKEN"});
  if (std::ifstream file(environment({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"})); file) {
    std::getline(file, token);
    absl::StripAsciiWhitespace(&token);
  }
  if (!token.empty()) request.headers.push_back("authorization: " + token);
  return from_json(ask_metadata(std::move(request), stop), "the container");
}

Credentials from_profile(const AwsProfile& profile, Stop stop) {
  const std::string origin = "the profile " + profile.name;
  if (profile.values.contains("aws_access_key_id")) {
    return checked({profile.value("aws_access_key_id"), profile.value("aws_secret_access_key"),
                    profile.value("aws_session_token")},
                   origin);
  }
  if (const std::string command = profile.value("credential_process"); !command.empty()) {
    return from_json(run_credential_process(command, stop), "the credential_process");
  }
  throw no_credentials(
      fmt::format("No keys are set, and {} has neither keys nor a credential_process.", origin),
      "Set aws_access_key_id and aws_secret_access_key, the AWS variables or aws_profile. For the "
      "machine's own role, set aws_credentials to instance or container.");
}

std::string aws_file(const char* variable, std::string_view usual_name) {
  const std::string named = environment({variable});
  return named.empty() ? fmt::format("{}/.aws/{}", environment({"HOME"}), usual_name) : named;
}

void read_section(const std::string& path, const std::string& section, AwsProfile& profile) {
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

// A running shell command whose output is read. Its standard error is dropped, as it may hold
// secrets.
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

  // Waits briefly for output, and returns whether any came.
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

Credentials find_credentials(const Settings& settings, Stop stop) {
  const Credentials given{settings.text("aws_access_key_id"),
                          settings.text("aws_secret_access_key"),
                          settings.text("aws_session_token")};
  const std::string origin = settings.text("aws_credentials");
  if (settings.is_confined() && (origin != "auto" || given.key_id.empty())) {
    throw no_credentials("The pipeline may not use the hub's own AWS credentials.",
                         "Set aws_access_key_id and aws_secret_access_key, or have an admin allow "
                         "`hub_identity`.");
  }
  if (origin == "instance") return from_instance(stop);
  if (origin == "container") return from_container(stop);
  if (!given.key_id.empty() || !given.secret.empty()) return checked(given, "the settings");
  const Credentials exported{environment({"AWS_ACCESS_KEY_ID"}),
                             environment({"AWS_SECRET_ACCESS_KEY"}),
                             environment({"AWS_SESSION_TOKEN"})};
  if (!exported.key_id.empty() && settings.text("aws_profile").empty()) {
    return checked(exported, "the environment");
  }
  return from_profile(AwsProfile::chosen_by(settings), stop);
}

Credentials CredentialCache::current(Stop stop) {
  // AWS renews a role's credentials at least this long before they expire.
  constexpr std::chrono::minutes margin{5};
  const Lock lock(mutex_);
  if (!cached_ ||
      (cached_->expiry && *cached_->expiry < std::chrono::system_clock::now() + margin)) {
    cached_ = find_credentials(settings_, stop);
  }
  return *cached_;
}

void CredentialCache::forget() {
  const Lock lock(mutex_);
  cached_.reset();
}

AwsProfile AwsProfile::chosen_by(const Settings& settings) {
  AwsProfile profile{settings.text("aws_profile")};
  if (profile.name.empty()) profile.name = environment({"AWS_PROFILE"});
  if (profile.name.empty()) profile.name = "default";
  const std::string config = aws_file("AWS_CONFIG_FILE", "config");
  if (profile.name == "default") read_section(config, profile.name, profile);
  read_section(config, "profile " + profile.name, profile);
  read_section(aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), profile.name, profile);
  return profile;
}

std::string AwsProfile::value(const std::string& key) const {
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
