#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/settings.h"

namespace rowtide {

class Source;
class Target;
struct Position;
struct QueryLanguage;
struct SourceOptions;
struct TargetOptions;

namespace debezium {
struct SourceFormat;
}

struct Host {
  std::string name;                   // A name, an address with no brackets, or a socket's folder.
  std::optional<std::uint16_t> port;  // Absent: the system's usual one.
};

// Where a system is and how to talk to it: a parsed URL and the connector's settings.
struct Endpoint {
  std::string scheme;  // In lower case.
  std::vector<Host> hosts;
  std::string user;
  std::string password;
  std::string database;
  Settings settings;
};

// scheme://user@host:port/database, with no secret.
std::string to_string(const Endpoint& endpoint);

// What the console's forms need to know about a system besides its settings.
struct Profile {
  std::uint16_t usual_port = 0;
  std::string_view database_word = "database";  // For the URL's path. Empty where it has none.
  std::string_view table_word = "table";
  std::vector<std::string_view> column_types;  // Suggestions only: a target may accept others.
};

// One kind of system. The factories do no I/O: a source or target connects when first used.
struct Connector {
  std::string_view name;   // "postgres"
  std::string_view title;  // "PostgreSQL"
  std::vector<std::string_view> schemes;

  std::vector<SettingSpec> source_settings;
  std::vector<SettingSpec> target_settings;
  // What an entity can say about its table on this target.
  std::vector<SettingSpec> table_settings;
  // Its target can mark its writes, and its source can leave out those that are marked.
  bool marks_writes = false;

  // Null where the system cannot play that part.
  std::unique_ptr<Source> (*make_source)(const SourceOptions&) = nullptr;
  std::unique_ptr<Target> (*make_target)(const TargetOptions&) = nullptr;
  // Null where the system takes no queries.
  const QueryLanguage* queries = nullptr;
  // How its changes appear on a target of events. Null where it cannot feed one.
  const debezium::SourceFormat* event_format = nullptr;
  // The fields of the offset that Debezium would store at a position, each with its value as JSON.
  // Null where the source has no such offset.
  std::map<std::string, std::string> (*offset_at)(const Endpoint&, const Position&) = nullptr;

  Profile profile;
};

}  // namespace rowtide
