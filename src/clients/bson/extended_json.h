#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "clients/bson/bson.h"

// Converts between BSON and MongoDB's Extended JSON. libbson's printer is not used, because it
// prints only whole documents, has one layout, and adds false digits to doubles.

namespace rowtide::mongodb {

struct JsonStyle {
  enum class Mode : std::uint8_t {
    relaxed,  // Numbers are plain and dates are readable.
    exact,    // The canonical mode, but with plain ints. read_json() gives the same bytes back.
    strict,   // Extended JSON version 1, which Debezium still writes.
    display,  // As relaxed, but dates before 1970 and after 9999 are readable too.
  };

  Mode mode = Mode::relaxed;
  std::string_view comma = ",";
  std::string_view colon = ":";
  // Writes a finite double. Null means its shortest form.
  void (*write_double)(std::string& out, double number) = nullptr;
  std::string_view padding;  // Inside brackets and braces.
};

inline constexpr JsonStyle exact_json{.mode = JsonStyle::Mode::exact};

void write_json(std::string& out, BsonView value, const JsonStyle& style = {});

// Missing if `text` is not a JSON value.
Bson read_json(std::string_view text);

// A Decimal128 as the server prints it: 1.20E+5, NaN.
std::string decimal_text(BsonView value);

}  // namespace rowtide::mongodb
