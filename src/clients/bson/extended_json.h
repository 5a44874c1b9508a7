#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "clients/bson/bson.h"

// BSON as JSON, in MongoDB's conventions. libbson prints only whole documents, in one layout, and
// doubles with digits that they do not have.

namespace rowtide::mongodb {

struct JsonStyle {
  enum class Mode : std::uint8_t {
    relaxed,  // Numbers are plain and dates are readable.
    exact,    // The canonical mode, but with plain ints. read_json() gives the same bytes back.
    strict,   // The first version's, which Debezium still writes.
  };

  Mode mode = Mode::relaxed;
  std::string_view comma = ",";
  std::string_view colon = ":";
  // Spells a finite double, if not in its shortest form.
  void (*write_double)(std::string& out, double number) = nullptr;
};

inline constexpr JsonStyle exact_json{.mode = JsonStyle::Mode::exact};

void write_json(std::string& out, BsonView value, const JsonStyle& style = {});

// Missing if `text` is no value.
Bson read_json(std::string_view text);

// As the server prints it: 1.20E+5, NaN.
std::string decimal_text(BsonView value);

}  // namespace rowtide::mongodb
