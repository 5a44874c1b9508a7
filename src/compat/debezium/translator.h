#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compat/debezium/connector_file.h"

namespace rowtide::translation {

enum class System : std::uint8_t { postgres, singlestore };

// A connector's property, given or not.
struct Property {
  std::string name;
  std::string value;    // With its variables replaced.
  std::string written;  // As a pipeline file would have it.
  int number = 0;       // Counts from 1. It is 0 if the property is not given.

  bool is_given() const { return number != 0; }
  explicit operator bool() const { return !value.empty(); }
};

using Words = std::initializer_list<std::string_view>;

// The keys under which the two ends of the pipeline are described.
std::string source_key(std::string_view setting);
std::string kafka_key(std::string_view setting);

// Keeps a pipeline file from reading `text` as a variable.
std::string escaped(std::string_view text);
std::vector<std::string> items_of(std::string_view list, char separator = ',');

// Hands out a connector's properties, and gathers the document and the problems that they make.
// A property that nothing has asked for by the end is refused, so none can be overlooked.
//
// Each element of the document has, for its line, the number of the property that it came from.
class Translator {
 public:
  Translator(const ConnectorProperties& properties, const Worker& worker, Secrets secrets,
             const LoadContext& context);

  const Worker& worker() const { return worker_; }

  Property take(const std::string& name);
  // The first that is given of several spellings. It is a problem if they disagree.
  Property take_either(Words names);
  // The properties with this prefix that have not been taken yet.
  std::vector<Property> take_all(std::string_view prefix);

  // Each reports a value that is not of its kind, and then goes on as if it were not given.
  // `choices` are in lower case, and the first is the default.
  std::string choice(const Property& property, Words choices);
  bool flag(const Property& property, bool usual);
  std::optional<std::int64_t> number(const Property& property, std::int64_t least = 0);
  // Regular expressions, with commas between them.
  std::vector<std::string> patterns(const Property& property);
  bool check_pattern(const Property& property, const std::string& pattern);

  void refuse(const Property& property, std::string code, std::string summary, std::string fix);
  void refuse_value(const Property& property, std::string fix);
  void refuse_class(const Property& property, std::string_view supported);
  // Like take(), but reports a problem if the property has no value.
  Property require(const std::string& name);
  void warn(const Property& property, std::string summary, std::string fix = {});

  // A dot nests a key. `text` is taken as written, so it may hold variables.
  void set(const std::string& key, std::string text, const Property& from = {});
  void add(const std::string& list_key, std::string text, const Property& from = {});
  void add(const std::string& list_key, Element item);
  // Each copies a property's value to `key` of the document, and does nothing if it has no value.
  void pass(const Property& property, const std::string& key);
  void pass_secret(const Property& property, const std::string& key);
  void pass_path(const Property& property, const std::string& key);
  void pass_milliseconds(const Property& property, const std::string& key);
  void pass_patterns(const Property& property, const std::string& key);
  // The text to write for a secret: the value itself, or ${variable}. A number is added to the
  // variable's name if another value has taken it.
  std::string secret(const std::string& value, const std::string& variable);

  // Refuses the properties that are still untaken.
  void refuse_the_rest();

  const std::set<std::string>& asked() const { return asked_; }
  const std::string& name_of(int number) const;
  std::vector<PropertyProblem>& problems() { return problems_; }
  ConvertedConnector& result() { return result_; }

 private:
  void replace_variables(Property& property, const LoadContext& context);

  const Worker& worker_;
  Secrets secrets_;
  std::vector<std::string> names_;  // By number. The first is empty.
  std::map<std::string, Property, std::less<>> properties_;
  std::set<std::string> asked_;
  std::vector<PropertyProblem> problems_;
  ConvertedConnector result_{.document = {.shape = Element::Shape::map}};
};

// The element at a dotted key of a map, which is made if need be.
Element& element_at(Element& map, std::string_view key, int line);

// The translation, by groups of properties. Each function is in the file of its name.

// Where the database is, and how to log in.
void translate_connection(Translator& translator, System system);
// Which tables to read, and from where in the log.
void translate_capture(Translator& translator, System system);
// Where Kafka is, the producer's settings, and the making of topics.
void translate_producer(Translator& translator);
// What the records hold.
void translate_records(Translator& translator, System system);
// The transforms, converters and other Java classes that Rowtide has an equivalent of.
void translate_classes(Translator& translator, System system);
// Accepts the properties that have no effect in Rowtide, and refuses those that ask for what it
// cannot do.
void translate_leftovers(Translator& translator);

}  // namespace rowtide::translation
