#include "config/writing.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>

namespace rowtide {
namespace {

// Quotes the texts that yaml-cpp would write bare and then read back differently.
void emit_text(const std::string& text, YAML::Emitter& out) {
  const auto is_odd = [](unsigned char c) { return c < ' ' || c > '~'; };
  if (std::ranges::any_of(text, is_odd) || text.starts_with('?')) out << YAML::DoubleQuoted;
  out << text;
}

void emit_element(const Element& node, YAML::Emitter& out) {
  if (node.shape == Element::Shape::null && node.text.empty()) {
    out << YAML::Null;
  } else if (node.shape == Element::Shape::list) {
    if (node.children.empty()) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const Element& item : node.children) emit_element(item, out);
    out << YAML::EndSeq;
  } else if (node.shape == Element::Shape::map) {
    if (node.children.empty()) out << YAML::Flow;
    out << YAML::BeginMap;
    for (const Element& entry : node.children) {
      emit_text(entry.key, out);
      emit_element(entry, out);
    }
    out << YAML::EndMap;
  } else {
    emit_text(node.text, out);
  }
}

}  // namespace

std::string to_yaml(const Element& root) {
  YAML::Emitter out;
  emit_element(root, out);
  return std::string(out.c_str(), out.size()) + '\n';
}

}  // namespace rowtide
