#include "hub/pipelines/load_policy.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "config/endpoints.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

[[noreturn]] void refuse_use(std::string summary, std::string_view instead,
                             std::string_view allowance) {
  refuse_config(
      "config.not_allowed", std::move(summary),
      fmt::format("{}, or have an admin add to `{}` in the hub's allowances.", instead, allowance));
}

std::string keep_in_memory(const std::string& content, std::vector<File>& uploads) {
  constexpr std::size_t most_uploads = 256;
  if (uploads.size() == most_uploads) {
    refuse_config("config.too_large", "The pipeline has too many certificates.", "Split it.");
  }
  File file(fdopen(memfd_create("upload", MFD_CLOEXEC), "w"));
  // Drivers refuse a key that others could read.
  if (!file || fchmod(fileno(file.get()), S_IRUSR | S_IWUSR) != 0 ||
      std::fputs(content.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return fmt::format("/proc/self/fd/{}", fileno(uploads.emplace_back(std::move(file)).get()));
}

void require_allowed(const SettingSpec& spec, const std::string& value,
                     const hub::Allowances& allowances) {
  if (spec.reach == SettingSpec::Reach::programs && !allowances.programs) {
    refuse_use(fmt::format("`{}` could have the hub run other code.", spec.name), "Remove it",
               "programs");
  }
  if (spec.reach == SettingSpec::Reach::identity && !allowances.hub_identity) {
    refuse_use(fmt::format("`{}` would log in as the hub itself.", spec.name), "Remove it",
               "hub_identity");
  }
  if (spec.type == SettingSpec::Type::path && !value.empty() && !allowances.allows_file(value)) {
    refuse_use(fmt::format("`{}` names a file on the hub.", spec.name),
               "Give the file's PEM text in place of its name", "folders");
  }
}

void confine(Endpoint& endpoint) {
  if (std::ranges::any_of(endpoint.hosts, [](const Host& host) { return host.name[0] == '/'; })) {
    refuse_use("A Unix socket would log in as the hub itself.", "Name a host", "hub_identity");
  }
  endpoint.settings.confine();
}

}  // namespace

bool is_upload(std::string_view value) { return value.contains("-----BEGIN "); }

PipelineConfig read_whole(const Element& document, const LoadContext& context) {
  return load_pipeline(document, context);
}

PipelineConfig read_connections(const Element& document, const LoadContext& context) {
  Report report("");
  FieldReader reader(context, {}, report);
  PipelineConfig config{.name = tree::text_at(document, "name")};
  if (const Element* source = tree::find(document, "source")) {
    config.source = read_source(*source, reader);
  }
  if (const Element* targets = tree::find(document, "targets")) {
    for (const Element& one : targets->children) config.targets.push_back(read_target(one, reader));
  }
  report.throw_if_any();
  return config;
}

std::optional<std::string> LoadPolicy::variable(const std::string& name) const {
  if (allowances.allows_variable(name)) return own.variable(name);
  refuse_use(
      fmt::format("${{{}}} has no value, and may not be read from the hub's environment.", name),
      "Send its value", "variables");
}

Loaded LoadPolicy::load(const Element& document, const Reader& read) const {
  Loaded loaded;
  const auto vet = [&](const SettingSpec& spec, const std::string& value) {
    if (spec.type == SettingSpec::Type::path && is_upload(value)) {
      return keep_in_memory(value, loaded.uploads);
    }
    require_allowed(spec, value, allowances);
    return value;
  };
  loaded.config = read(
      document, {own.connectors, [this](const std::string& name) { return variable(name); }, vet});
  if (!allowances.hub_identity) {
    confine(loaded.config.source.endpoint);
    for (TargetConfig& target : loaded.config.targets) confine(target.endpoint);
  }
  return loaded;
}

}  // namespace rowtide::supervisor
