#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.h"
#include "config/load.h"

// The configuration of a Debezium connector, as a pipeline. It is translated into a pipeline file's
// document, and is then checked and read like one.

namespace rowtide {

inline constexpr std::string_view postgres_connector_class =
    "io.debezium.connector.postgresql.PostgresConnector";
inline constexpr std::string_view singlestore_connector_class =
    "com.singlestore.debezium.SingleStoreConnector";

using ConnectorProperties = std::map<std::string, std::string>;

// What a Kafka Connect worker would supply.
struct Worker {
  std::string kafka;             // HOST:PORT, several with commas, or a kafka:// URL.
  std::string offsets;           // The connector's stored offsets, as JSON. Empty: there are none.
  std::filesystem::path folder;  // Where relative paths start. Empty: they stay as they are.
};

// A problem, with the property that caused it.
struct PropertyProblem {
  std::string property;  // Empty if no one property is at fault.
  Problem problem;
};

// Whether a converted document holds secrets as they are, or as ${NAME}.
enum class Secrets : std::uint8_t { in_place, as_variables };

// The result of a translation.
struct ConvertedConnector {
  Element document;  // Of the equivalent pipeline file.
  // The value of each ${NAME} that stands for a secret in the document.
  std::map<std::string, std::string> secrets;
  std::vector<Problem> warnings;
};

// The problems that convert_connector() would throw.
std::vector<PropertyProblem> check_connector(const ConnectorProperties& properties,
                                             const Worker& worker, const LoadContext& context);

// Throws one Error that holds every problem found, each with a code that starts "config.".
ConvertedConnector convert_connector(const ConnectorProperties& properties, const Worker& worker,
                                     Secrets secrets, const LoadContext& context);

// The same for a file, JSON or .properties, whose problems carry their lines. `offsets` names the
// file of the stored offsets, if there are any.
ConvertedConnector convert_connector_file(const std::filesystem::path& file,
                                          const std::string& kafka,
                                          const std::filesystem::path& offsets, Secrets secrets,
                                          const LoadContext& context);
// Whether the file looks like a connector's configuration rather than a pipeline file.
bool is_connector_file(const std::filesystem::path& file);

// The properties that the translation knows by a fixed name. Empty for an unsupported class.
std::vector<std::string> known_properties(std::string_view connector_class);
// Whether the value of a property must not be shown.
bool is_secret_property(std::string_view name);
// A hash's salt is part of its property's name. This is the name with stars in place of the salt.
std::string without_salt(std::string_view name);

}  // namespace rowtide
