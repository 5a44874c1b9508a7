#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "model/type.h"

namespace rowtide::sql {

// What a server that stores JSON parsed can take.
struct JsonLimits {
  std::size_t depth = 100;
  std::size_t string_bytes = std::string::npos;
  bool takes_nul = true;
  bool rounds_twice = false;  // The server rounds the digits to a double, then scales it.
};

// Appends a canonical array as JSON that loses nothing, even where numbers are kept as doubles.
// False if `array` is not in the encoding.
[[nodiscard]] bool write_json_array(std::string& out, std::string_view array, Kind element,
                                    const JsonLimits& limits = {});

// One text for all the ways to write a JSON value, for servers that store it parsed. Nothing if
// such a server would not keep the value: it repeats a key, is past a limit, or has a number that
// neither a 64-bit integer nor a double holds.
std::optional<std::string> normal_json(std::string_view text, const JsonLimits& limits = {});

}  // namespace rowtide::sql
