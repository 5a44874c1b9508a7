#include "hub/pipelines/tree.h"

#include <algorithm>
#include <utility>

namespace rowtide::supervisor::tree {

using Shape = Element::Shape;

Element scalar(std::string text) { return {.shape = Shape::scalar, .text = std::move(text)}; }
Element map() { return {.shape = Shape::map}; }
Element list() { return {.shape = Shape::list}; }

const Element* find(const Element& node, std::string_view path) {
  if (node.shape != Shape::map) return nullptr;
  const std::size_t dot = path.find('.');
  const auto found = std::ranges::find(node.children, path.substr(0, dot), &Element::key);
  if (found == node.children.end()) return nullptr;
  return dot == std::string_view::npos ? &*found : find(*found, path.substr(dot + 1));
}

Element* find(Element& node, std::string_view path) {
  return const_cast<Element*>(find(std::as_const(node), path));
}

std::string text_at(const Element& node, std::string_view path) {
  const Element* found = find(node, path);
  return found == nullptr ? "" : found->text;
}

Element& put(Element& node, std::string_view path, Element value) {
  const std::size_t dot = path.find('.');
  const std::string_view key = path.substr(0, dot);
  Element* place = find(node, key);
  if (dot != std::string_view::npos) {
    if (place == nullptr || place->shape != Shape::map) place = &put(node, key, map());
    return put(*place, path.substr(dot + 1), std::move(value));
  }
  value.key = key;
  return place != nullptr ? *place = std::move(value)
                          : node.children.emplace_back(std::move(value));
}

void erase(Element& node, std::string_view key) {
  std::erase_if(node.children, [&](const Element& child) { return child.key == key; });
}

Element from_json(const Json& value) {
  if (value.is_null()) return {.text = "null"};
  if (value.is_primitive())
    return scalar(value.is_string() ? value.get<std::string>() : value.dump());
  Element node = value.is_array() ? list() : map();
  for (auto item = value.begin(); item != value.end(); ++item) {
    Element& child = node.children.emplace_back(from_json(*item));
    if (value.is_object()) child.key = item.key();
  }
  return node;
}

Json to_json(const Element& node) {
  if (node.shape == Shape::null) return {};
  if (node.shape == Shape::scalar) return node.text;
  Json value = node.shape == Shape::list ? Json::array() : Json::object();
  for (const Element& child : node.children) {
    (node.shape == Shape::list ? value.emplace_back() : value[child.key]) = to_json(child);
  }
  return value;
}

bool equal(const Element& one, const Element& other) {
  if (one.shape != other.shape || one.text != other.text) return false;
  if (one.shape != Shape::map) return std::ranges::equal(one.children, other.children, equal);
  return std::ranges::is_permutation(one.children, other.children,
                                     [](const Element& ours, const Element& theirs) {
                                       return ours.key == theirs.key && equal(ours, theirs);
                                     });
}

}  // namespace rowtide::supervisor::tree
