// Whatever is in a pipeline file, a connector file or its offsets is either read or refused.
// Nothing here opens a file or a connection.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/utf8.h"
#include "compat/debezium/syntax.h"
#include "config/writing.h"
#include "connectors/registry.h"
#include "fuzzing.h"

namespace rowtide {
namespace {

const LoadContext& context() {
  static const LoadContext only{all_connectors(), [](const std::string& name) {
                                  return name.size() > 1 ? std::optional("1") : std::nullopt;
                                }};
  return only;
}

std::optional<Element> document_in(std::string text) {
  Report report("");
  Element root;
  const bool is_read = report.attempt(0, [&] { root = parse_document(std::move(text), report); });
  return is_read && report.problems().empty() ? std::optional(std::move(root)) : std::nullopt;
}

// An unquoted null is the text "null" wherever text is wanted.
bool same(const Element& one, const Element& other) {
  return one.key == other.key && one.text == other.text &&
         (one.shape == other.shape || one.text == "null") &&
         std::ranges::equal(one.children, other.children, same);
}

void require_writable(const Element& root) {
  const std::optional<Element> again = document_in(to_yaml(root));
  require(again && same(root, *again));
}

void read_pipeline_file(Input& input) {
  const std::optional<Element> root = document_in(std::string(input.rest()));
  if (!root || root->shape != Element::Shape::map) return;
  require_writable(*root);
  accepts([&] { load_pipeline(*root, context()); });
}

void read_setting(Input& input) {
  const Connector& connector = input.one_of(all_connectors());
  if (connector.target_settings.empty()) return;
  const SettingSpec& spec = input.one_of(connector.target_settings);
  Settings settings(connector.target_settings);
  accepts([&] { settings.set(spec, input.rest()); });
}

// What `rowtide convert` prints is the pipeline that the connector runs as.
void convert_properties(const ConnectorProperties& properties) {
  ConvertedConnector converted;
  const bool is_taken = accepts([&] {
    converted = convert_connector(properties, {.kafka = "k:1"}, Secrets::in_place, context());
  });
  if (!is_taken) return;
  require_writable(converted.document);
  load_pipeline(converted.document, context());
}

void read_connector_file(Input& input) {
  Report report("");
  translation::PropertyFile file;
  report.attempt(0, [&] {
    const std::string text = translation::plain_text(std::string(input.rest()));
    file = text.starts_with('{') ? translation::parse_connector_json(text, report)
                                 : translation::parse_properties(text, report);
  });
  if (report.problems().empty()) convert_properties(file.properties);
}

// Few random files name a property, so these are chosen by number, and added to a whole connector.
void change_properties(Input& input) {
  static const std::array classes{postgres_connector_class, singlestore_connector_class};
  static const std::array names{known_properties(classes[0]), known_properties(classes[1])};
  const std::size_t system = input.byte() % classes.size();
  ConnectorProperties properties{{"connector.class", std::string(classes[system])},
                                 {"topic.prefix", "p"},
                                 {"database.hostname", "h"},
                                 {"database.user", "u"},
                                 {"database.dbname", "d"}};
  if (system == 1) properties["database.table"] = "t";
  while (!input.done()) {
    const std::string& name = input.one_of(names[system]);
    properties[name] = input.until('|');
    if (!is_utf8(properties[name])) return;
  }
  convert_properties(properties);
}

void read_stored_offsets(Input& input) {
  accepts([&] { translation::parse_stored_offset(std::string(input.rest()), "c", "p"); });
}

}  // namespace

void fuzz(Input& input) {
  constexpr std::array readers{read_pipeline_file, read_setting, read_connector_file,
                               change_properties, read_stored_offsets};
  input.one_of(readers)(input);
}

}  // namespace rowtide
