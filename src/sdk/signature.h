#pragma once

#include <string>
#include <string_view>

// How a table's comment holds its TableMapping::signature. Users' tables keep this form.

namespace rowtide {

inline constexpr std::string_view signature_prefix = "Made by Rowtide: ";

inline std::string signed_comment(std::string_view signature) {
  return std::string(signature_prefix).append(signature);
}

// Empty if it has none. People may have written more before it, or after a space.
inline std::string signature_in(std::string_view comment) {
  const std::size_t start = comment.find(signature_prefix);
  if (start == std::string_view::npos) return {};
  comment.remove_prefix(start + signature_prefix.size());
  return std::string(comment.substr(0, comment.find_first_of(" \t\r\n")));
}

}  // namespace rowtide
