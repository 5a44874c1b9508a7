#pragma once

#include <span>
#include <string_view>

// The web console, as console/ builds it.

namespace rowtide::console {

// One file of the console, embedded in the program.
struct File {
  std::string_view path;  // "index.html", or "assets/NAME" with a hash of the content in NAME.
  std::string_view media_type;
  std::string_view plain;
  std::string_view gzipped;
};

// Empty in a build with ROWTIDE_CONSOLE off.
std::span<const File> files();

}  // namespace rowtide::console
