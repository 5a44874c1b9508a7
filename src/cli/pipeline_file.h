#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "compat/debezium/connector_file.h"
#include "config/load.h"

// Reading the pipeline that a command names.

namespace rowtide::cli {

// A pipeline file, or a connector file with its flags.
struct FileOperand {
  std::filesystem::path path;
  std::string kafka;
  std::filesystem::path offsets;
};

// A pipeline, and what it was read from.
struct LoadedPipeline {
  PipelineConfig config;
  Element document;            // Its variables are not replaced. Of flags, it has only the URLs.
  std::filesystem::path file;  // Absolute. Empty for a pipeline that flags describe.
};

LoadedPipeline load(const FileOperand& file, const LoadContext& context);
LoadedPipeline load(const PipelineFlags& flags, const LoadContext& context);

// Logs the conversion's warnings.
ConvertedConnector read_connector(const FileOperand& file, Secrets secrets,
                                  const LoadContext& context);

// A file that has been read but not checked, so its variables need not be set on this machine.
struct UncheckedFile {
  std::string name;
  std::string text;
  std::map<std::string, std::string> variables;  // The ones that it names and we have.
};

UncheckedFile read_unchecked(const FileOperand& file, const LoadContext& context);

// The name of the pipeline that an operand means, which is a file if it has a dot or a slash.
std::string name_of(const FileOperand& operand, const LoadContext& context);
// Throws Error "config.bad_name" unless a pipeline can be called so.
std::string valid_name(std::string name);

// The document less its entities and schedules: its systems, and the settings of the whole.
Element without_entities(Element document);

}  // namespace rowtide::cli
