#include "compat/debezium/translator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/nearest.h"
#include "base/pattern.h"
#include "config/variables.h"

namespace rowtide::translation {
namespace {

std::string trimmed(std::string text) {
  absl::StripAsciiWhitespace(&text);
  return text;
}

std::string named(const Property& property) { return shown(without_salt(property.name)); }

std::string variable_named_after(const std::string& property) {
  std::string name = absl::AsciiStrToUpper(property);
  std::ranges::replace_if(
      name, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
  return absl::StrReplaceAll(name, {{"PRODUCER_OVERRIDE", "KAFKA"}});
}

}  // namespace

std::string source_key(std::string_view setting) { return fmt::format("source.{}", setting); }
std::string kafka_key(std::string_view setting) { return fmt::format("targets.kafka.{}", setting); }

std::string escaped(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"${", "$${"}});
}

std::vector<std::string> items_of(std::string_view list, char separator) {
  std::vector<std::string> items =
      absl::StrSplit(std::string(list), separator, absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

Element& element_at(Element& map, std::string_view key, int line) {
  Element* node = &map;
  for (const std::string& part : items_of(key, '.')) {
    node->shape = Element::Shape::map;
    const auto found = std::ranges::find(node->children, part, &Element::key);
    node = found != node->children.end()
               ? &*found
               : &node->children.emplace_back(Element{.line = line, .key = part});
  }
  return *node;
}

Translator::Translator(const ConnectorProperties& properties, const Worker& worker, Secrets secrets,
                       const LoadContext& context)
    : worker_(worker), secrets_(secrets), names_(1) {
  for (const auto& [name, value] : properties) {
    const bool keeps_spaces = name.ends_with("password");
    Property property{name, keeps_spaces ? value : trimmed(value), "",
                      static_cast<int>(names_.size())};
    if (property.value != trimmed(value)) {
      warn(property, fmt::format("{} starts or ends with a space, which counts.", named(property)));
    }
    replace_variables(property, context);
    names_.push_back(name);
    properties_.emplace(name, std::move(property));
  }
}

// Kafka Connect takes ${PROVIDER:KEY} from a provider, and leaves any other ${ as it is.
void Translator::replace_variables(Property& property, const LoadContext& context) {
  static const Pattern other_provider(R"((?s).*\$\{(?!env:)[\w.-]+:[^}]*\}.*)");
  static const Pattern bare_variable(R"(\$\{[A-Z_][A-Z0-9_]*\})", Pattern::Case::exact);
  property.written = absl::StrReplaceAll(property.value, {{"${env:", "${"}, {"${", "$${"}});
  try {
    if (other_provider.matches(property.value)) {
      refuse(property, "config.unsupported",
             fmt::format("{} names a configuration provider that is not there.", named(property)),
             "Write ${env:NAME}, or in a connector file also ${file:PATH:KEY}.");
    } else if (bare_variable.matches(property.value)) {
      warn(property, fmt::format("{} is taken as written, with its ${{}}.", named(property)),
           "Write ${env:NAME} for an environment variable.");
    }
    property.value = expand_variables(property.written, context);
  } catch (const Error& error) {
    for (const Problem& problem : error.problems()) problems_.push_back({property.name, problem});
  }
}

Property Translator::take(const std::string& name) {
  asked_.insert(name);
  const auto found = properties_.find(name);
  return found == properties_.end() ? Property{name} : found->second;
}

Property Translator::take_either(Words names) {
  Property first{std::string(*names.begin())};
  for (const std::string_view name : names) {
    const Property other = take(std::string(name));
    if (!first && other) {
      first = other;
    } else if (other && other.value != first.value) {
      refuse(other, "config.duplicate_key",
             fmt::format("{} and {} set the same thing.", named(first), named(other)),
             "Keep one of them.");
    }
  }
  return first;
}

std::vector<Property> Translator::take_all(std::string_view prefix) {
  std::vector<Property> taken;
  for (auto at = properties_.lower_bound(prefix);
       at != properties_.end() && at->first.starts_with(prefix); ++at) {
    if (asked_.insert(at->first).second) taken.push_back(at->second);
  }
  return taken;
}

Property Translator::require(const std::string& name) {
  Property property = take(name);
  if (!property) {
    refuse(property, "config.missing_key", fmt::format("The connector has no `{}`.", name),
           "Add that property.");
  }
  return property;
}

std::string Translator::choice(const Property& property, Words choices) {
  std::string word = absl::AsciiStrToLower(property.value);
  if (std::ranges::find(choices, word) != choices.end()) return word;
  if (property) refuse_value(property, fmt::format("Write one of: {}.", fmt::join(choices, ", ")));
  return std::string(*choices.begin());
}

bool Translator::flag(const Property& property, bool usual) {
  return property ? choice(property, {"true", "false"}) == "true" : usual;
}

std::optional<std::int64_t> Translator::number(const Property& property, std::int64_t least) {
  if (std::int64_t value = 0; absl::SimpleAtoi(property.value, &value) && value >= least) {
    return value;
  }
  if (property) refuse_value(property, fmt::format("Write a whole number of at least {}.", least));
  return std::nullopt;
}

std::vector<std::string> Translator::patterns(const Property& property) {
  // A comma after a backslash is part of its expression.
  constexpr char stand_in = '\x01';
  std::vector<std::string> all =
      items_of(absl::StrReplaceAll(property.value, {{"\\,", {&stand_in, 1}}}));
  for (std::string& pattern : all) std::ranges::replace(pattern, stand_in, ',');
  std::erase_if(all, [&](const std::string& pattern) { return !check_pattern(property, pattern); });
  return all;
}

bool Translator::check_pattern(const Property& property, const std::string& pattern) {
  try {
    const Pattern compiled(pattern);
    return true;
  } catch (const Error& error) {
    problems_.push_back({property.name, error.problem()});
    return false;
  }
}

void Translator::refuse(const Property& property, std::string code, std::string summary,
                        std::string fix) {
  problems_.push_back({property.name, {std::move(code), std::move(summary), "", std::move(fix)}});
}

void Translator::refuse_value(const Property& property, std::string fix) {
  refuse(property, "config.bad_value",
         fmt::format("The value of {} is not valid.", named(property)), std::move(fix));
}

void Translator::refuse_class(const Property& property, std::string_view supported) {
  refuse(property, "config.unknown_class",
         fmt::format("{} names the Java class {}, which Rowtide cannot run.", named(property),
                     shown(property.value)),
         fmt::format("Rowtide has its own form of: {}.", supported));
}

void Translator::warn(const Property& property, std::string summary, std::string fix) {
  if (!property.is_given()) return;
  result_.warnings.push_back({"config.property_differs", std::move(summary), "", std::move(fix)});
}

void Translator::set(const std::string& key, std::string text, const Property& from) {
  Element& node = element_at(result_.document, key, from.number);
  node.shape = Element::Shape::scalar;
  node.text = std::move(text);
  node.line = from.number;
}

void Translator::add(const std::string& list_key, std::string text, const Property& from) {
  add(list_key, {.shape = Element::Shape::scalar, .text = std::move(text), .line = from.number});
}

void Translator::add(const std::string& list_key, Element item) {
  Element& list = element_at(result_.document, list_key, item.line);
  list.shape = Element::Shape::list;
  list.children.push_back(std::move(item));
}

void Translator::pass(const Property& property, const std::string& key) {
  if (property) set(key, property.written, property);
}

void Translator::pass_secret(const Property& property, const std::string& key) {
  static const Pattern variable(R"(\$\{\w+\})");
  if (!property) return;
  set(key,
      variable.matches(property.written)
          ? property.written
          : secret(property.value, variable_named_after(property.name)),
      property);
}

void Translator::pass_path(const Property& property, const std::string& key) {
  if (!property) return;
  if (property.value.contains("-----BEGIN")) {
    refuse_value(property, "Save the certificate or key in a file, and name that.");
    return;
  }
  // Java's drivers also take a path in the form of a URL.
  const std::string path = absl::StrReplaceAll(property.written, {{"file://", ""}, {"file:", ""}});
  set(key,
      path.starts_with("${")
          ? path
          : (escaped(worker_.folder.string()) / std::filesystem::path(path)).string(),
      property);
}

void Translator::pass_milliseconds(const Property& property, const std::string& key) {
  if (const auto count = number(property)) set(key, fmt::format("{}ms", *count), property);
}

void Translator::pass_patterns(const Property& property, const std::string& key) {
  for (const std::string& pattern : patterns(property)) add(key, escaped(pattern), property);
}

std::string Translator::secret(const std::string& value, const std::string& variable) {
  if (secrets_ == Secrets::in_place) return escaped(value);
  std::string name = variable;
  for (int use = 2; result_.secrets.try_emplace(name, value).first->second != value; ++use) {
    name = fmt::format("{}_{}", variable, use);
  }
  return fmt::format("${{{}}}", name);
}

void Translator::refuse_the_rest() {
  constexpr std::size_t most_problems = 100;
  const std::vector<std::string> known(asked_.begin(), asked_.end());
  for (const auto& [name, property] : properties_) {
    if (asked_.contains(name) || problems_.size() >= most_problems) continue;
    const std::string likely = nearest(name, known);
    // The rest of a password that has wrapped onto a new line reads as a name with no value.
    refuse(property, "config.unknown_key",
           property ? fmt::format("Unknown property {}.", named(property))
                    : "Unknown property with no value.",
           (likely.empty() ? "" : fmt::format("Did you mean `{}`? ", without_salt(likely))) +
               "If the connector does not use it either, remove it.");
  }
}

const std::string& Translator::name_of(int number) const {
  return names_.at(static_cast<std::size_t>(number));
}

}  // namespace rowtide::translation
