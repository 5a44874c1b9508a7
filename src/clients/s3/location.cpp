#include "clients/s3/location.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>

#include "clients/s3/profile.h"
#include "clients/s3/settings.h"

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
    if (region.empty()) region = Profile::chosen_by(settings).value("region");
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
