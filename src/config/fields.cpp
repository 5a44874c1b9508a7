#include "config/fields.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <utility>

#include "config/variables.h"

namespace rowtide {
namespace {

std::string text_of(const Element& node, const SettingSpec& spec, const LoadContext& context) {
  const bool is_word = spec.type == SettingSpec::Type::choice && !node.text.empty();
  if (node.shape == Element::Shape::null && !is_word) {
    refuse_config("config.bad_value", fmt::format("`{}` has no value.", spec.name),
                  "Give it one, or remove it. Put a value in quotes if it is empty, is the word "
                  "null, or starts with # or &.");
  }
  if (node.shape == Element::Shape::list || node.shape == Element::Shape::map) {
    refuse_config("config.bad_value",
                  fmt::format("`{}` holds a list or keys where a value belongs.", spec.name),
                  "Put a value in quotes if it starts with [ or {, or holds ': '.");
  }
  if (node.text.contains('\0')) {
    refuse_config("config.bad_value", fmt::format("`{}` holds a zero byte.", spec.name),
                  "Remove it. Between double quotes, \\0 stands for one.");
  }
  return expand_variables(node.text, context);
}

}  // namespace

const Element* find_field(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields.rbegin(), fields.rend(), name, &ConfigField::name);
  return found == fields.rend() ? nullptr : found->node;
}

void add_names(std::vector<std::string>& names, Specs specs) {
  for (const SettingSpec& spec : specs) names.emplace_back(spec.name);
}

bool FieldReader::expect(const Element& node, Element::Shape shape, std::string_view what,
                         std::string_view example) {
  if (node.shape == shape) return true;
  const char* const wanted = shape == Element::Shape::map    ? "keys with values"
                             : shape == Element::Shape::list ? "a list"
                                                             : "one value";
  report_.add(node.line, "config.bad_value", fmt::format("{} must be {}.", what, wanted),
              fmt::format("Check the indentation, and write it like this: {}", example));
  return false;
}

Fields FieldReader::fields(const Element& map, const std::vector<std::string>& known) {
  Fields found;
  gather(map, "", known, found);
  return found;
}

void FieldReader::gather(const Element& map, const std::string& prefix,
                         const std::vector<std::string>& known, Fields& found) {
  for (const Element& entry : map.children) {
    const std::string name = prefix + absl::AsciiStrToLower(entry.key);
    const std::string group = name + '.';
    const auto member =
        std::ranges::find_if(known, [&](const std::string& key) { return key.starts_with(group); });
    if (const Element* first = find_field(found, name)) {
      report_.add(entry.line, "config.duplicate_key",
                  fmt::format("The key `{}` is already on line {}.", name, first->line),
                  "Keep one of them.");
    } else if (std::ranges::find(known, name) != known.end()) {
      found.push_back({name, &entry});
    } else if (member == known.end()) {
      report_unknown(entry, prefix, known);
    } else if (expect(entry, Element::Shape::map, shown(name),
                      fmt::format("{}: {{{}: ...}}", entry.key, member->substr(group.size())))) {
      // `mask: {}` must not pass for a mask.
      if (entry.children.empty()) {
        report_.add(entry.line, "config.bad_value", fmt::format("`{}` has no keys.", name),
                    "Give it some, or remove it.");
      }
      gather(entry, group, known, found);
    }
  }
}

void FieldReader::report_unknown(const Element& entry, const std::string& prefix,
                                 const std::vector<std::string>& known) {
  if (report_.full()) return;
  std::vector<std::string> valid;
  for (const std::string& name : known) {
    if (!name.starts_with(prefix)) continue;
    const std::string key =
        name.substr(prefix.size(), name.find('.', prefix.size()) - prefix.size());
    if (std::ranges::find(valid, key) == valid.end()) valid.push_back(key);
  }
  // Between braces, the rest of an unquoted secret after a comma reads as a key with no value.
  const std::string summary = entry.shape == Element::Shape::null
                                  ? "Unknown key with no value, or a comma that needs quotes."
                                  : fmt::format("Unknown key {}.", shown(entry.key));
  report_.add(entry.line, "config.unknown_key", summary, suggest(entry.key, valid));
}

bool FieldReader::apply(const Fields& fields, Specs specs, Settings& settings) {
  bool all_valid = true;
  for (const ConfigField& field : fields) {
    const auto spec = std::ranges::find(specs, field.name, &SettingSpec::name);
    if (spec == specs.end()) continue;
    all_valid &= report_.attempt(field.node->line, [&] { set_from(*field.node, *spec, settings); });
  }
  return all_valid;
}

void FieldReader::set_from(const Element& node, const SettingSpec& spec, Settings& settings) const {
  if (node.shape != Element::Shape::list || spec.type != SettingSpec::Type::text_list) {
    set(spec, text_of(node, spec, context_), settings);
    return;
  }
  if (context_.vet && spec.reach != SettingSpec::Reach::none) context_.vet(spec, "");
  std::vector<std::string> items;
  items.reserve(node.children.size());
  for (const Element& item : node.children) items.push_back(text_of(item, spec, context_));
  settings.set_list(spec, std::move(items));
}

void FieldReader::set(const SettingSpec& spec, const std::string& text, Settings& settings) const {
  const bool is_path = spec.type == SettingSpec::Type::path && !text.empty();
  if (context_.vet && (is_path || spec.reach != SettingSpec::Reach::none)) {
    settings.set(spec, context_.vet(spec, text));
    return;
  }
  settings.set(spec, is_path ? (folder_ / text).string() : text);
}

}  // namespace rowtide
