#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json_text.h"

// Values in the very bytes that Java and its JSON writer give them. A key's partition is a hash of
// those bytes, so an equivalent spelling will not do. Each write_ function appends to `out`.

namespace rowtide::debezium {

inline void write_string(std::string& out, std::string_view text) {
  write_json_string(out, text, JsonEscapes::java);
}
std::string json_string(std::string_view text);

void write_integer(std::string& out, std::int64_t number);
// As Java prints them: 1.0, 1.0E10, and "NaN" in quotes.
void write_real(std::string& out, double number);
void write_real(std::string& out, float number);

// As a JSON string.
void write_base64(std::string& out, std::string_view bytes);

// What an ObjectOutputStream writes for a String.
std::string serialized_string(std::string_view text);

}  // namespace rowtide::debezium
