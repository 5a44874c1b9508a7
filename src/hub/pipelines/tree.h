#pragma once

#include <string>
#include <string_view>

#include "config/document.h"
#include "hub/json.h"

// Reading and editing the tree of a pipeline file.

namespace rowtide::supervisor::tree {

Element scalar(std::string text);
Element map();
Element list();

// Null if `node` is not a map with that key. In a `path`, dots separate keys.
const Element* find(const Element& node, std::string_view path);
Element* find(Element& node, std::string_view path);
// Empty if there is none.
std::string text_at(const Element& node, std::string_view path);
// Makes the maps on the way to it.
Element& put(Element& node, std::string_view path, Element value);
void erase(Element& node, std::string_view key);

// Calls `visit` for each scalar in or below `node`.
void for_each_scalar(auto& node, const auto& visit) {
  if (node.shape == Element::Shape::scalar) visit(node);
  for (auto& child : node.children) for_each_scalar(child, visit);
}

// As in a file, every scalar is text.
Element from_json(const Json& value);
Json to_json(const Element& node);
// Whatever the order of their keys.
bool equal(const Element& one, const Element& other);

}  // namespace rowtide::supervisor::tree
