#pragma once

#include <cstddef>
#include <string_view>

// Quick searches for the bytes that a text format may have to escape: control characters,
// backslashes, the first bytes of four-byte characters, and the format's own `quote` if it has one.
// They use the widest vectors that the processor has.

namespace rowtide {

std::size_t count_special(std::string_view text, char quote = '\\');

// The index of the first such byte, or the size of `text` if there is none.
std::size_t find_special(std::string_view text, char quote = '\\');

}  // namespace rowtide
