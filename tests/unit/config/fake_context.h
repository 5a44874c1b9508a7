#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "config/load.h"
#include "sdk/source.h"
#include "sdk/target.h"

namespace rowtide {

// `sql` is a source and a target. `docs` is only a target, and has table settings.
inline const LoadContext& fake_context() {
  using enum SettingSpec::Type;
  static const std::vector<SettingSpec> connection{
      {.name = "timeout", .type = duration, .default_value = "30s", .aliases = {"connectTimeout"}},
      {.name = "ca_file", .type = path}};
  constexpr auto make_target = [](const TargetOptions&) { return std::unique_ptr<Target>(); };
  static const std::vector<Connector> connectors{
      {.name = "sql",
       .title = "SQL",
       .schemes = {"sql", "sequel"},
       .source_settings = connection,
       .target_settings = connection,
       .make_source = [](const SourceOptions&) { return std::unique_ptr<Source>(); },
       .make_target = make_target},
      {.name = "docs",
       .title = "Docs",
       .schemes = {"docs"},
       .table_settings = {{"id.prefix"},
                          {"id.separator", text, "", "::"},
                          {"id.fields", text_list}},
       .make_target = make_target}};
  static const std::map<std::string, std::string> variables{{"ODD", "p@ss/w:rd?#%41 '\" ${X}"},
                                                            {"HOSTS", "a:1,b:2"},
                                                            {"LOGIN", "me:hunter2"},
                                                            {"URL", "sql://me:a%40${b}@db/shop\n"}};
  static const LoadContext context{
      connectors, [](const std::string& name) {
        return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
      }};
  return context;
}

// A pipeline file named shop.yaml, in a folder of its own.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& text) {
    std::filesystem::create_directories(path_.parent_path());
    std::ofstream(path_, std::ios::binary) << text;
  }
  ~ScratchFile() { std::filesystem::remove_all(path_.parent_path()); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                ("rowtide-config-" + std::to_string(getpid())) / "shop.yaml";
};

inline PipelineConfig load_text(const std::string& text) {
  return load_pipeline(ScratchFile(text).path(), fake_context());
}

// One line for each problem that `action` throws.
inline std::vector<std::string> complaints_of(const auto& action) {
  std::vector<std::string> lines;
  try {
    action();
  } catch (const Error& error) {
    for (const Problem& problem : error.problems()) lines.push_back(to_string(problem));
  }
  return lines;
}

inline std::vector<std::string> complaints_about(const std::string& text) {
  return complaints_of([&] { load_text(text); });
}

inline auto says(const auto&... words) { return testing::AllOf(testing::HasSubstr(words)...); }

}  // namespace rowtide
