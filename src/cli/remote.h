#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands.h"

// The commands that work on a running hub.

namespace rowtide::cli {

struct RemoteOptions {
  enum class Action : std::uint8_t { apply, export_file, status, wait, start, pause, remove };

  FileOperand operand() const { return {pipeline, kafka, offsets}; }

  Action action = Action::status;
  std::string hub = "http://127.0.0.1:1717";
  std::filesystem::path hub_ca;

  std::string pipeline;  // Its name, or its file.
  std::vector<std::string> tables;
  std::string target;

  std::string kafka;  // These two go with a connector file.
  std::filesystem::path offsets;
  bool no_start = false;
  bool confirm_empty = false;
  bool copy_only = false;
  bool force = false;
  // As the API spells them. Empty: not given.
  std::string from;
  std::string existing;
  std::string speed;
};

Exit remote(const RemoteOptions& options, const LoadContext& context, bool json, Stop stop);

}  // namespace rowtide::cli
