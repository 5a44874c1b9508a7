#include "cli/pipeline_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "config/reading.h"
#include "config/variables.h"
#include "config/writing.h"
#include "hub/pipelines/normal_form.h"
#include "hub/pipelines/tree.h"

namespace rowtide::cli {

ConvertedConnector read_connector(const FileOperand& file, Secrets secrets,
                                  const LoadContext& context) {
  ConvertedConnector connector =
      convert_connector_file(file.path, file.kafka, file.offsets, secrets, context);
  for (const Problem& warning : connector.warnings) log::warn(file.path.string(), warning);
  return connector;
}

LoadedPipeline load(const FileOperand& file, const LoadContext& context) {
  const std::filesystem::path path = absolute(file.path).lexically_normal();
  if (file.kafka.empty() && file.offsets.empty() && !is_connector_file(file.path)) {
    auto [document, config] = load_pipeline_file(file.path, context);
    return {std::move(config), std::move(document), path};
  }
  Element document = read_connector(file, Secrets::in_place, context).document;
  return {load_pipeline(document, context), std::move(document), path};
}

LoadedPipeline load(const PipelineFlags& flags, const LoadContext& context) {
  namespace tree = supervisor::tree;
  LoadedPipeline loaded{load_pipeline(flags, context), tree::map()};
  tree::put(loaded.document, "source", tree::scalar(flags.from));
  for (std::size_t index = 0; index < flags.to.size(); ++index) {
    tree::put(loaded.document, "targets." + loaded.config.targets.at(index).name,
              tree::scalar(flags.to[index]));
  }
  return loaded;
}

UncheckedFile read_unchecked(const FileOperand& file, const LoadContext& context) {
  UncheckedFile read{file.path.stem().string(),
                     is_connector_file(file.path)
                         ? to_yaml(read_connector(file, Secrets::in_place, context).document)
                         : read_file(file.path)};
  Report report(file.path.string());
  const Element document = parse_document(read.text, report);
  supervisor::tree::for_each_scalar(document, [&](const Element& value) {
    report.attempt(value.line, [&] {
      for (const std::string& name : supervisor::variables_in(value.text)) {
        if (const auto known = context.variable(name)) read.variables[name] = *known;
      }
    });
  });
  report.throw_if_any();
  for (const Element& section : document.children) {
    if (absl::EqualsIgnoreCase(section.key, "name")) {
      read.name = expand_variables(section.text, context);
    }
  }
  if (read.text.contains('\0')) read.text = to_yaml(document);  // It is in UTF-16.
  return read;
}

std::string name_of(const FileOperand& operand, const LoadContext& context) {
  const std::string given = operand.path.string();
  const bool is_file = given.find_first_of("./") != std::string::npos;
  return valid_name(is_file ? read_unchecked(operand, context).name : given);
}

std::string valid_name(std::string name) {
  if (!is_valid_name(name)) {
    refuse_config("config.bad_name", fmt::format("{} is not a pipeline's name.", shown(name)),
                  "A name has only letters, digits, `_` and `-`. A file sets it with `name:`.");
  }
  return name;
}

Element without_entities(Element document) {
  std::erase_if(document.children, [](const Element& section) {
    const std::string key = absl::AsciiStrToLower(section.key.substr(0, section.key.find('.')));
    return key == "entities" || key == "defaults" || key == "schedules";
  });
  return document;
}

}  // namespace rowtide::cli
