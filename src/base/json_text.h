#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Writing strings as JSON, and the UTF-16 in which JSON's escapes and Java's lengths count.

namespace rowtide {

// JSON can spell a character in several ways. The choice matters where the text is stored, compared
// or hashed.
enum class JsonEscapes : std::uint8_t {
  usual,    // \n where there is such a letter, and otherwise \u001f.
  numeric,  // \u000a for every control character.
  java,     // As `usual` with capital digits, and surrogate pairs for characters above U+FFFF.
};

// Appends `text` with its quotes. It does not check that the text is valid UTF-8.
void write_json_string(std::string& out, std::string_view text,
                       JsonEscapes escapes = JsonEscapes::usual);

std::u16string to_utf16(std::string_view text);
// The longest prefix of `text` that takes at most that many units. It never splits a character.
std::string_view first_utf16_units(std::string_view text, std::size_t units);

}  // namespace rowtide
