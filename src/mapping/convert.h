#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mapping/rules.h"
#include "model/type.h"

namespace rowtide {

// A way in which a value may not arrive as it left.
enum class Loss : std::uint8_t {
  rounding,
  float_precision,
  time_precision,
  time_dropped,
  date_dropped,
  zone_dropped,
  zone_assumed,
  padding,
  range,
  length,
  unreadable,        // The mapper may find that text is not a value of the target's kind.
  parsed_by_target,  // Only the target can tell whether it can parse the value.
};

// What it takes to store the values of one type in another, worked out from the types alone.
struct Conversion {
  // How a value gets into the encoding of the target's kind.
  enum class Recoding : std::uint8_t {
    none,
    parse,
    boolean_to_number,
    float_to_decimal,
    from_dated,
    from_time,
    uuid_to_bytes,
    text_to_bytes,
  };

  Type from;
  Type to;
  Type result;  // Of the converted values.
  Recoding recoding = Recoding::none;
  bool fitting = false;  // Values then need rounding, or checking against the limits of `to`.
  std::vector<Loss> losses;

  bool needs_work() const { return recoding != Recoding::none || fitting; }
  bool loses(Loss loss) const;
};

// Nothing if no value of `from` means anything as a `to`.
std::optional<Conversion> plan_conversion(const Type& from, const Type& to);

// How a value fared in a conversion.
enum class Fit : std::uint8_t {
  fits,      // Exactly, or with a loss that the conversion declares.
  adjusted,  // Clamped or cut.
  unreadable,
  out_of_range,
  too_many_digits,
  too_long,
};

// The result of convert().
struct Converted {
  Fit fit = Fit::fits;
  std::string_view value;  // Means nothing unless usable().

  bool usable() const { return fit == Fit::fits || fit == Fit::adjusted; }
};

// Scratch space for convert(). Reusing it avoids allocating for each value.
struct ConversionBuffers {
  std::string recoded;
  std::string fitted;
  std::string element;
  std::string array;
};

// The result points into `value`, into `buffers` or to a constant. Acts on IfUnfit::clamp and cut.
Converted convert(std::string_view value, const Conversion& conversion, IfUnfit if_unfit,
                  ConversionBuffers& buffers);

// What goes between "The value" and a type, for a fit that is not usable: "is too long for".
std::string_view explain(Fit fit);

}  // namespace rowtide
