#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/pipeline.h"

namespace rowtide {

// What reading a pipeline depends on.
struct LoadContext {
  std::span<const Connector> connectors;
  // The value of ${NAME}, or nothing if it is not set.
  std::function<std::optional<std::string>(const std::string& name)> variable;
  // If set, it is asked about each setting that names a file or has a SettingSpec::reach. It
  // returns the value to use, or throws to forbid it.
  std::function<std::string(const SettingSpec&, const std::string& value)> vet;
};

// A pipeline given on the command line.
struct PipelineFlags {
  std::string name;  // Empty: one is made from the URLs, the same every time.
  std::string from;
  std::vector<std::string> to;
  std::vector<std::string> tables;
  // Written as `tables` are, and left out of their wildcards. A bare name is of any schema.
  std::vector<std::string> exclude;
};

// A pipeline, and the document that it was read from.
struct PipelineFile {
  Element document;
  PipelineConfig config;
};

// These throw one Error that holds every problem found, each with a code that starts "config.".
PipelineConfig load_pipeline(const std::filesystem::path& file, const LoadContext& context);
PipelineFile load_pipeline_file(const std::filesystem::path& file, const LoadContext& context);
PipelineConfig load_pipeline(const PipelineFlags& flags, const LoadContext& context);
// The same for a document that a hub has parsed. The document must have a `name`, and may have no
// entities. Its relative paths start from `folder`.
PipelineConfig load_pipeline(const Element& root, const LoadContext& context,
                             const std::filesystem::path& folder = {});

// Reads a name as SQL does: orders, Public.Orders, public."Order Notes", or sales.* (see
// EntityConfig::table). Throws Error.
TableName parse_table_name(const std::string& text);

// The pattern for `exclude.tables` that matches exactly this table, or this wildcard's tables. With
// no schema, it matches in any.
std::string exclusion_pattern(const TableName& table);

}  // namespace rowtide
