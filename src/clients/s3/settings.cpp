#include "clients/s3/settings.h"

#include <cstdlib>
#include <utility>

namespace rowtide::s3 {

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

}  // namespace rowtide::s3
