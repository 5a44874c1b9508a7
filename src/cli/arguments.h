#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/commands.h"
#include "cli/remote.h"

namespace rowtide::cli {

enum class Command : std::uint8_t {
  run,
  check,
  plan,
  verify,
  resync,
  approve,
  quarantine,
  drop,
  // The commands from here on are given no pipeline.
  connectors,
  convert,
  serve,
  remote,
  list,
  setup_link,
  migrate,
  backup,
  restore,
  completion
};

// The command line, understood.
struct Arguments {
  FileOperand operand() const { return {file, kafka, offsets}; }

  Command command = Command::run;
  std::filesystem::path file;  // Empty if `flags` describe the pipeline.
  std::string kafka;           // These two go with a connector file.
  std::filesystem::path offsets;
  PipelineFlags flags;
  std::vector<std::string> tables;  // The command is limited to these.
  std::filesystem::path state;      // Empty: the default.
  bool names_state = false;  // These two: the flag is typed, and not taken from the environment.
  bool names_hub = false;
  bool json = false;
  bool verbose = false;
  bool json_log = false;

  Until until = Until::stopped;
  std::optional<std::chrono::duration<double>> timeout;
  bool repair = false;
  bool keep = false;
  QuarantineAction action = QuarantineAction::list;
  std::string metrics;
  ServeOptions serve;
  RemoteOptions remote;
  std::filesystem::path backup;
  std::string shell;
};

// Returns an exit status where it has printed help or the version. Throws Error "config.usage".
std::variant<Arguments, Exit> parse_arguments(const std::vector<std::string>& words);

// What the last of `words` could be the start of: commands, flags or a flag's values.
std::vector<std::string> completions(const std::vector<std::string>& words);

}  // namespace rowtide::cli
