#include "cluster/servers.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/endpoints.h"

namespace rowtide::cluster {
namespace {

TargetConfig read_url(const std::string& flag, std::string_view system, const std::string& url,
                      const LoadContext& context) {
  Report report("");
  FieldReader reader(context, {}, report);
  TargetConfig config =
      read_target({.shape = Element::Shape::scalar, .text = url, .key = flag}, reader);
  report.throw_if_any();
  if (config.connector->name != system) {
    refuse_config("config.bad_url",
                  fmt::format("{} cannot be on {}.", flag, config.connector->title),
                  fmt::format("Give it a {}:// URL.", system));
  }
  return config;
}

}  // namespace

Endpoint read_store_url(const std::string& url, const LoadContext& context) {
  TargetConfig config = read_url("--store", "postgres", url, context);
  // The store's statements are all short, and a hub must soon notice that the store is unreachable.
  const auto& specs = config.connector->target_settings;
  config.endpoint.settings.set(*std::ranges::find(specs, "query_timeout", &SettingSpec::name),
                               "10s");
  config.endpoint.settings.set(*std::ranges::find(specs, "connect_timeout", &SettingSpec::name),
                               "4s");
  return config.endpoint;
}

Endpoint read_journal_url(const std::string& url, const LoadContext& context) {
  return read_url("--journal", "kafka", url, context).endpoint;
}

}  // namespace rowtide::cluster
