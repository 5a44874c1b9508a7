#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Values in the very bytes that Java and its JSON writer give them. A key's partition is a hash of
// those bytes, so an equivalent spelling will not do. Writers append.

namespace rowtide::debezium {

// With its quotes.
void write_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);

void write_integer(std::string& out, std::int64_t number);
// 1.0, 1.0E10, and "NaN" in quotes.
void write_real(std::string& out, double number);
void write_real(std::string& out, float number);

// With its quotes.
void write_base64(std::string& out, std::string_view bytes);

std::u16string to_utf16(std::string_view text);
// Never half of a surrogate pair.
std::string_view first_utf16_units(std::string_view text, std::size_t units);
// What an ObjectOutputStream writes for a String.
std::string serialized_string(std::string_view text);

}  // namespace rowtide::debezium
