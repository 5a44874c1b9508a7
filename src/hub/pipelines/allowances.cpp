#include "hub/pipelines/allowances.h"

#include <algorithm>

#include "hub/storage/records.h"

namespace rowtide::hub {

bool Allowances::allows_variable(const std::string& name) const {
  return std::ranges::any_of(variables, [&](std::string_view allowed) {
    return allowed.ends_with('*') ? name.starts_with(allowed.substr(0, allowed.size() - 1))
                                  : name == allowed;
  });
}

bool Allowances::allows_file(const std::filesystem::path& file) const {
  namespace fs = std::filesystem;
  if (std::ranges::count(file, "..") > 0) return false;
  std::error_code failure;  // A failure leaves an empty path, which is in no folder.
  const fs::path real = fs::weakly_canonical(fs::absolute(file, failure), failure);
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    const fs::path inside = real.lexically_relative(fs::canonical(folder, failure));
    return !inside.empty() && *inside.begin() != "..";
  });
}

void to_json(Json& out, const Allowances& allowances) {
  out = {{"variables", allowances.variables},
         {"folders", allowances.folders},
         {"programs", allowances.programs},
         {"hub_identity", allowances.hub_identity}};
}

void from_json(const Json& in, Allowances& allowances) {
  allowances = {.variables = in.value("variables", std::vector<std::string>()),
                .folders = in.value("folders", std::vector<std::string>()),
                .programs = in.value("programs", false),
                .hub_identity = in.value("hub_identity", false)};
}

Allowances load_allowances(HubStore& store) {
  return Records<Allowances>(store, "settings").find("allowances").value_or(Allowances());
}

void save_allowances(HubStore& store, const Allowances& allowances) {
  Records<Allowances>(store, "settings").put("allowances", allowances);
}

}  // namespace rowtide::hub
