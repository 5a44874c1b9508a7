#include "clients/s3/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "clients/s3/credentials.h"

namespace rowtide::s3 {
namespace {

bool is_plain(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || marks.contains(c);
  });
}

std::string region_of(const Settings& settings) {
  std::string region = settings.text("s3_region");
  if (!settings.is_confined()) {
    if (region.empty()) region = environment({"AWS_REGION", "AWS_DEFAULT_REGION"});
    if (region.empty()) region = AwsProfile::chosen_by(settings).value("region");
  }
  if (region.empty()) return "us-east-1";
  if (is_plain(region, "-")) return region;
  throw bad_setting("The bucket's region is not valid.", "Set s3_region to one such as eu-west-1.");
}

std::string url_of(const Settings& settings, const std::string& bucket, const std::string& region) {
  std::string endpoint = settings.text("s3_endpoint");
  if (endpoint.empty() && !settings.is_confined()) {
    endpoint = environment({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  }
  if (endpoint.empty()) {
    const std::string host =
        fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
    // Amazon's certificate covers no name with a further dot in it.
    return is_plain(bucket, "-") ? fmt::format("https://{}.{}", bucket, host)
                                 : fmt::format("https://{}/{}", host, bucket);
  }
  const bool is_web = endpoint.starts_with("https://") || endpoint.starts_with("http://");
  if (!is_web || !is_plain(endpoint, "-._:/[]")) {
    throw bad_setting("The S3 endpoint is not valid.",
                      "Set s3_endpoint to https://host:port, with no user and no query.");
  }
  return fmt::format("{}/{}", std::string(absl::StripSuffix(endpoint, "/")), bucket);
}

}  // namespace

std::vector<SettingSpec> bucket_settings() {
  using enum SettingSpec::Type;
  return {
      {.name = "s3_bucket",
       .help = "The bucket that bulk loads pass through.",
       .section = Section::base},
      {.name = "s3_prefix", .help = "The folder in that bucket.", .default_value = "rowtide"},
      {.name = "s3_region",
       .help = "The bucket's region. Unset, it is AWS_REGION, the profile's, or else us-east-1.",
       .section = Section::base},
      {.name = "s3_endpoint",
       .help = "The URL of S3. Unset, it is AWS_ENDPOINT_URL_S3, or else Amazon's own."},
      {.name = "s3_ca_file",
       .type = path,
       .help = "The authorities to trust for S3, in PEM form.",
       .label = "S3 certificate authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "s3_part_size",
       .type = size,
       .help = "A larger file is uploaded in parts of this size.",
       .default_value = "16MB",
       .min = 5 << 20,
       .max = 1 << 30},
      {.name = "aws_credentials",
       .type = choice,
       .help = "`auto` looks at these settings, the AWS variables and the profile. The others ask "
               "the EC2 instance or the container for its role.",
       .default_value = "auto",
       .choices = {"auto", "instance", "container"},
       .label = "AWS credentials",
       .section = Section::security},
      {.name = "aws_access_key_id",
       .help = "An access key.",
       .label = "AWS access key",
       .section = Section::base},
      {.name = "aws_secret_access_key",
       .help = "Its secret.",
       .secret = true,
       .label = "AWS secret key",
       .section = Section::base},
      {.name = "aws_session_token",
       .help = "Its token, if it is temporary.",
       .secret = true,
       .label = "AWS session token",
       .section = Section::security},
      {.name = "aws_profile",
       .help = "A profile in the AWS files, with keys or a credential_process.",
       .reach = SettingSpec::Reach::identity,
       .label = "AWS profile",
       .section = Section::security},
  };
}

std::string environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* const value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return {};
}

Error bad_setting(std::string summary, std::string fix) {
  return Error({.code = "s3.bad_setting", .summary = std::move(summary), .fix = std::move(fix)});
}

Location Location::of(const Settings& settings) {
  Location location{.bucket = settings.text("s3_bucket"), .region = region_of(settings)};
  if (!is_plain(location.bucket, "-._")) {
    throw bad_setting("s3_bucket is not a bucket's name.",
                      "Give the name alone, without s3://. A folder goes in s3_prefix.");
  }
  for (const auto folder : absl::StrSplit(settings.text("s3_prefix"), '/', absl::SkipEmpty())) {
    location.prefix.append(folder.begin(), folder.end()).push_back('/');
  }
  location.url = url_of(settings, location.bucket, location.region);
  return location;
}

std::string Location::uri(std::string_view key) const {
  return fmt::format("s3://{}/{}", bucket, key);
}

}  // namespace rowtide::s3
