#include "compat/debezium/connector_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <utility>

#include "base/pattern.h"
#include "compat/debezium/syntax.h"
#include "compat/debezium/translator.h"
#include "config/fields.h"
#include "config/reading.h"

namespace rowtide {
namespace {

using translation::Property;
using translation::PropertyFile;
using translation::System;
using translation::Translator;

// A connector's name may hold any characters. The hash tells apart two names that become equal once
// they are shortened and cleaned.
std::string pipeline_name_for(const std::string& connector) {
  constexpr std::size_t longest_stem = 39;
  if (is_valid_name(connector)) return connector;
  std::string stem = connector.substr(0, longest_stem);
  std::ranges::replace_if(
      stem,
      [](char c) {
        return !is_valid_name({&c, 1});
      },
      '_');
  return fmt::format("{}_{:08x}", stem, XXH32(connector.data(), connector.size(), 0));
}

std::optional<System> system_of(Translator& translator) {
  const Property given = translator.require("connector.class");
  // Kafka Connect also takes a class's name without its package.
  const auto is = [&](std::string_view name) {
    return given.value == name || given.value == name.substr(name.rfind('.') + 1);
  };
  if (is(postgres_connector_class)) return System::postgres;
  if (is(singlestore_connector_class)) return System::singlestore;
  if (given) {
    translator.refuse_class(
        given, fmt::format("{}, {}", postgres_connector_class, singlestore_connector_class));
  }
  return std::nullopt;
}

void translate(Translator& translator) {
  const std::optional<System> system = system_of(translator);
  if (!system) return;
  const Property name = translator.take("name");
  translator.set("name", pipeline_name_for((name ? name : translator.take("topic.prefix")).value),
                 name);
  if (const Property tasks = translator.take("tasks.max"); translator.number(tasks, 1) > 1) {
    translator.refuse_value(tasks, "Write 1: a log is read by a single task.");
  }
  translate_connection(translator, *system);
  translate_producer(translator);
  translate_records(translator, *system);
  translate_classes(translator, *system);
  translate_capture(translator, *system);
  translate_leftovers(translator);
  translator.refuse_the_rest();
}

// Reads the document as a pipeline, and attributes each problem to the property that it came from.
void validate(Translator& translator, const LoadContext& context) {
  LoadContext with_secrets = context;
  with_secrets.variable = [&](const std::string& name) -> std::optional<std::string> {
    const auto& secrets = translator.result().secrets;
    return secrets.contains(name) ? secrets.at(name) : context.variable(name);
  };
  Report report("");
  FieldReader reader(with_secrets, {}, report);
  read_pipeline(translator.result().document, "", Entities::required, reader);
  for (auto [number, problem] : report.problems()) {
    const std::string& property = translator.name_of(number);
    if (problem.code == "config.bad_value" && !property.empty()) {
      problem.summary = fmt::format("The value of {} is not valid.", shown(without_salt(property)));
    }
    translator.problems().push_back({property, std::move(problem)});
  }
}

// Validates only a translation that had no problems, or one mistake would be reported twice.
void run_translation(Translator& translator, const LoadContext& context) {
  translate(translator);
  if (translator.problems().empty()) validate(translator, context);
}

void forget_lines(Element& node) {
  node.line = 0;
  for (Element& child : node.children) forget_lines(child);
}

ConvertedConnector convert(const PropertyFile& file, const Worker& worker, Secrets secrets,
                           const LoadContext& context, Report& report) {
  Translator translator(file.properties, worker, secrets, context);
  run_translation(translator, context);
  for (auto& [property, problem] : translator.problems()) {
    report.add(file.lines.contains(property) ? file.lines.at(property) : 0, std::move(problem));
  }
  report.throw_if_any();

  ConvertedConnector converted = std::move(translator.result());
  forget_lines(converted.document);
  std::ranges::stable_partition(converted.document.children,
                                [](const Element& section) { return section.key != "entities"; });
  converted.warnings.insert(converted.warnings.end(), file.warnings.begin(), file.warnings.end());
  return converted;
}

PropertyFile read_property_file(const std::filesystem::path& file, Report& report) {
  const std::string bytes = read_file(file);
  PropertyFile read;
  report.attempt(0, [&] {
    const std::string text = translation::plain_text(bytes);
    const bool is_json = absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{") ||
                         absl::AsciiStrToLower(file.extension().string()) == ".json";
    read = is_json ? translation::parse_connector_json(text, report)
                   : translation::parse_properties(text, report);
  });
  report.throw_if_any();
  return read;
}

// Does the work of Kafka's FileConfigProvider, for a value that is ${file:PATH:KEY}.
void provide_from_files(PropertyFile& file, const std::filesystem::path& folder, Report& report) {
  static const Pattern reference(R"(\$\{file:([^:}]+):([^}]+)\}\s*)");
  for (auto& entry : file.properties) {
    std::string& value = entry.second;
    report.attempt(file.lines[entry.first], [&] {
      const std::optional<std::string> path = reference.replaced(value, "$1");
      if (!path) return;
      const std::string key = reference.replaced(value, "$2").value_or("");
      Report own_report(*path);
      const ConnectorProperties provided =
          read_property_file(folder / *path, own_report).properties;
      if (!provided.contains(key)) {
        refuse_config("config.unset_variable", fmt::format("{} has no {}.", *path, shown(key)),
                      "Add it to that file.");
      }
      value = provided.at(key);
    });
  }
  report.throw_if_any();
}

}  // namespace

std::vector<PropertyProblem> check_connector(const ConnectorProperties& properties,
                                             const Worker& worker, const LoadContext& context) {
  Translator translator(properties, worker, Secrets::in_place, context);
  run_translation(translator, context);
  return std::move(translator.problems());
}

ConvertedConnector convert_connector(const ConnectorProperties& properties, const Worker& worker,
                                     Secrets secrets, const LoadContext& context) {
  Report report("");
  return convert({properties}, worker, secrets, context, report);
}

ConvertedConnector convert_connector_file(const std::filesystem::path& file,
                                          const std::string& kafka,
                                          const std::filesystem::path& offsets, Secrets secrets,
                                          const LoadContext& context) {
  // With the newline, an empty file is refused rather than taken for no offsets.
  const Worker worker{kafka, offsets.empty() ? "" : read_file(offsets) + '\n',
                      std::filesystem::absolute(file).parent_path()};
  Report report(file.string());
  PropertyFile read = read_property_file(file, report);
  provide_from_files(read, worker.folder, report);
  return convert(read, worker, secrets, context, report);
}

bool is_connector_file(const std::filesystem::path& file) {
  if (absl::AsciiStrToLower(file.extension().string()) == ".properties") return true;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;  // A pipe is read only once.
  const std::string text = '\n' + read_file(file);
  return text.contains("\"connector.class\"") || text.contains("\nconnector.class");
}

std::vector<std::string> known_properties(std::string_view connector_class) {
  const Worker worker;
  Translator translator({{"connector.class", std::string(connector_class)}}, worker,
                        Secrets::in_place, {});
  if (!system_of(translator)) return {};
  translate(translator);
  return {translator.asked().begin(), translator.asked().end()};
}

bool is_secret_property(std::string_view name) {
  constexpr std::array words{"password",    "secret",    "jaas.config",      "keystore.key",
                             "credentials", "user.info", "driver.parameters"};
  const std::string lowered = absl::AsciiStrToLower(std::string(name));
  return std::ranges::any_of(words, [&](const char* word) { return lowered.contains(word); });
}

std::string without_salt(std::string_view name) {
  const std::string lowered = absl::AsciiStrToLower(std::string(name));
  // Where the name is misspelt, there is no telling where the salt starts.
  for (const std::string_view before : {".salt.", "mask.hash."}) {
    if (const std::size_t at = lowered.find(before); at != std::string::npos) {
      return fmt::format("{}********", name.substr(0, at + before.size()));
    }
  }
  return std::string(name);
}

}  // namespace rowtide
