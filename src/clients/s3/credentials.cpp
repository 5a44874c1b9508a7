#include "clients/s3/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "clients/s3/errors.h"
#include "clients/s3/http.h"
#include "clients/s3/profile.h"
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

// A process and the metadata services answer alike, but for the token's name.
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
  request.patience = std::chrono::seconds(5);
  const Response response = Http().send(request, stop);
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

Credentials from_profile(const Profile& profile, Stop stop) {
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
  return from_profile(Profile::chosen_by(settings), stop);
}

Credentials Keyring::current(Stop stop) {
  // AWS renews a role's credentials at least this long before they expire.
  constexpr std::chrono::minutes margin{5};
  const std::lock_guard lock(mutex_);
  if (!kept_ || (kept_->expiry && *kept_->expiry < std::chrono::system_clock::now() + margin)) {
    kept_ = find_credentials(settings_, stop);
  }
  return *kept_;
}

void Keyring::forget() {
  const std::lock_guard lock(mutex_);
  kept_.reset();
}

}  // namespace rowtide::s3
