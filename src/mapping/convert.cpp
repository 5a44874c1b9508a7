#include "mapping/convert.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "mapping/characters.h"
#include "mapping/decimal.h"
#include "mapping/kinds.h"
#include "mapping/literal.h"
#include "mapping/mapping.h"
#include "model/canonical.h"

namespace rowtide {
namespace {

using Recoding = Conversion::Recoding;

constexpr int unlimited = std::numeric_limits<int>::max();

int whole_digits(const Type& type) {
  if (type.kind == Kind::boolean) return 1;
  if (is_integer(type.kind)) return static_cast<int>(range_of(type.kind).greatest.size());
  if (type.kind != Kind::decimal || !type.precision || !type.scale) return unlimited;
  return *type.precision - *type.scale;
}

// After the point, in a number or in the seconds of a time.
int fraction_digits(const Type& type) {
  constexpr int microseconds = 6;
  if (type.kind == Kind::boolean || type.kind == Kind::date || is_integer(type.kind)) return 0;
  if (has_time(type.kind)) return std::min(type.scale.value_or(microseconds), microseconds);
  return type.kind == Kind::decimal ? type.scale.value_or(unlimited) : unlimited;
}

int significant_digits(const Type& type) {
  if (type.kind == Kind::decimal) return type.precision.value_or(unlimited);
  return is_float(type.kind) ? std::numeric_limits<double>::max_digits10 : whole_digits(type);
}

// In characters, of the canonical encoding.
int longest_text(const Type& type) {
  if (type.kind == Kind::text) return type.length.value_or(unlimited);
  if (type.kind == Kind::boolean) return 1;
  if (type.kind == Kind::uuid) return 36;
  if (is_integer(type.kind)) return whole_digits(type) + 1;
  return unlimited;
}

void add_loss(Conversion& conversion, Loss loss, bool applies) {
  if (applies) conversion.losses.push_back(loss);
}

void plan_length(Conversion& conversion, int longest) {
  conversion.fitting = longest > conversion.to.length.value_or(unlimited);
  add_loss(conversion, Loss::length, conversion.fitting);
}

void plan_to_text(Conversion& conversion) {
  const auto& [from, to] = std::tie(conversion.from, conversion.to);
  plan_length(conversion, from.array == to.array ? longest_text(from) : unlimited);
  add_loss(conversion, Loss::padding, to.padded && !from.padded);
}

bool plan_to_bytes(Conversion& conversion) {
  const Type& from = conversion.from;
  if (from.kind == Kind::uuid) {
    conversion.recoding = Recoding::uuid_to_bytes;
    plan_length(conversion, 16);
  } else if (from.kind == Kind::text) {
    conversion.recoding = Recoding::text_to_bytes;
    plan_length(conversion, unlimited);
  } else {
    plan_length(conversion, from.length.value_or(unlimited));
  }
  return from.kind == Kind::bytes || conversion.recoding != Recoding::none;
}

void plan_to_float(Conversion& conversion) {
  const auto& [from, to] = std::tie(conversion.from, conversion.to);
  if (from.kind == to.kind || from.kind == Kind::float32) return;
  const bool single = to.kind == Kind::float32;
  const int exact_digits =
      single ? std::numeric_limits<float>::digits10 : std::numeric_limits<double>::digits10;
  const int largest_exponent = single ? std::numeric_limits<float>::max_exponent10
                                      : std::numeric_limits<double>::max_exponent10;
  conversion.fitting = true;
  add_loss(conversion, Loss::float_precision,
           fraction_digits(from) > 0 || whole_digits(from) > exact_digits);
  add_loss(conversion, Loss::range, whole_digits(from) > largest_exponent);
}

void plan_to_exact_number(Conversion& conversion) {
  const auto& [from, to] = std::tie(conversion.from, conversion.to);
  if (is_float(from.kind)) conversion.recoding = Recoding::float_to_decimal;
  // Text that is not a whole number is no integer, so it is refused and never rounded.
  const bool rounds = fraction_digits(from) > fraction_digits(to) &&
                      (from.kind != Kind::text || !is_integer(to.kind));
  bool overflows = false;
  if (is_integer(to.kind)) {
    // An integer type holds only some of the numbers that have its greatest number of digits.
    overflows =
        is_integer(from.kind) ? from.kind > to.kind : whole_digits(from) >= whole_digits(to);
  } else if (to.precision && to.scale) {
    // Rounding up can add a digit.
    overflows = whole_digits(from) > whole_digits(to) - (rounds ? 1 : 0);
  } else if (to.precision) {
    overflows = significant_digits(from) > *to.precision;
  }
  add_loss(conversion, Loss::rounding, rounds);
  add_loss(conversion, Loss::range, overflows);
  const bool may_be_nan = is_integer(to.kind) && from.kind == Kind::decimal;
  const bool needs_zeros = from.kind != to.kind && to.kind == Kind::decimal && to.scale > 0;
  conversion.fitting = rounds || overflows || may_be_nan || needs_zeros;
}

bool plan_to_number(Conversion& conversion) {
  const Kind from = conversion.from.kind;
  if (from == Kind::boolean) conversion.recoding = Recoding::boolean_to_number;
  if (is_float(conversion.to.kind)) {
    plan_to_float(conversion);
  } else {
    plan_to_exact_number(conversion);
  }
  return is_number(from) || from == Kind::boolean || from == Kind::text;
}

bool plan_to_moment(Conversion& conversion) {
  const Kind from = conversion.from.kind;
  const Kind to = conversion.to.kind;
  add_loss(conversion, Loss::time_precision,
           has_time(to) &&
               std::min(fraction_digits(conversion.from), 6) > fraction_digits(conversion.to));
  if (from == to || from == Kind::text) return true;
  conversion.recoding = from == Kind::time ? Recoding::from_time : Recoding::from_dated;
  add_loss(conversion, Loss::time_dropped, to == Kind::date);
  add_loss(conversion, Loss::date_dropped, to == Kind::time);
  add_loss(conversion, Loss::zone_dropped, from == Kind::timestamptz);
  add_loss(conversion, Loss::zone_assumed, to == Kind::timestamptz);
  return is_timestamp(from) || ((has_date(from) || has_time(from)) && is_timestamp(to));
}

// Only the target can parse JSON and its own types, so such values are passed as they are.
bool plan_to_opaque(Conversion& conversion) {
  const auto& [from, to] = std::tie(conversion.from, conversion.to);
  const bool another_type =
      to.kind == Kind::other && !to.native.empty() && from.native != to.native;
  add_loss(conversion, Loss::parsed_by_target, from.kind != to.kind || another_type);
  return from.kind == to.kind || from.kind == Kind::text || is_number(from.kind);
}

bool plan_by_kind(Conversion& conversion) {
  const Kind from = conversion.from.kind;
  const Kind to = conversion.to.kind;
  if (to == Kind::text) {
    plan_to_text(conversion);
    return true;
  }
  if (to == Kind::bytes) return plan_to_bytes(conversion);
  if (to == Kind::json || to == Kind::other) return plan_to_opaque(conversion);

  const bool parsed = from == Kind::text || (is_integer(from) && to == Kind::boolean);
  if (parsed) conversion.recoding = Recoding::parse;
  add_loss(conversion, Loss::unreadable, parsed);
  if (is_number(to)) return plan_to_number(conversion);
  if (has_date(to) || has_time(to)) return plan_to_moment(conversion);
  return parsed || from == to;
}

Type result_of(const Conversion& conversion) {
  const auto& [from, to] = std::tie(conversion.from, conversion.to);
  const bool same_kind = from.kind == to.kind && from.array == to.array;
  const bool left_to_target = conversion.loses(Loss::parsed_by_target) ||
                              (to.kind == Kind::text && !conversion.needs_work()) ||
                              (from.kind == Kind::float32 && to.kind == Kind::float64);
  if ((same_kind && !conversion.loses(Loss::rounding)) || left_to_target) return from;

  Type result{.kind = to.kind, .array = to.array};
  if (to.kind == Kind::decimal) {
    result.precision = to.precision;
    result.scale = to.scale;
  }
  if (is_timestamp(from.kind) && is_timestamp(to.kind)) result.scale = from.scale;
  return result;
}

bool write_moment(std::string& out, Kind kind, canonical::Timestamp moment) {
  if (kind == Kind::time && !moment.is_finite()) return false;
  if (kind == Kind::time) canonical::write_time(out, moment.microsecond);
  if (kind == Kind::date) canonical::write_date(out, moment.day);
  if (kind == Kind::timestamp) canonical::write_timestamp(out, moment);
  if (kind == Kind::timestamptz) canonical::write_timestamptz(out, moment);
  return true;
}

bool recode(std::string& out, std::string_view value, const Conversion& conversion) {
  using enum Conversion::Recoding;
  const Kind kind = conversion.to.kind;
  switch (conversion.recoding) {
    case parse:
      return write_literal(out, kind, value);
    case float_to_decimal:
      return write_decimal(out, value);
    case from_dated: {
      const auto moment = canonical::read_timestamp(value);
      return moment && write_moment(out, kind, *moment);
    }
    case from_time: {
      constexpr std::int64_t day = canonical::microseconds_per_day;
      const auto time = canonical::read_time(value);
      return time && write_moment(out, kind, {*time / day, *time % day});
    }
    case boolean_to_number:
      out += value == "t" ? '1' : '0';
      break;
    case uuid_to_bytes:
      out.append("\\x").append(value);
      std::erase(out, '-');
      break;
    case text_to_bytes:
      canonical::write_bytes(out, value);
      break;
    case none:
      break;
  }
  return true;
}

Converted beyond_range(IfUnfit if_unfit, std::string_view bound) {
  return {if_unfit == IfUnfit::clamp ? Fit::adjusted : Fit::out_of_range, bound};
}

Converted fit_integer(std::string_view value, Kind kind, IfUnfit if_unfit, std::string& out) {
  if (value.contains('.')) {
    write_rounded(out, Decimal(value), 0);
    value = out;
  }
  const Decimal number(value);
  if (number.form == Decimal::Form::nan) return {Fit::unreadable};
  const auto [least, greatest] = range_of(kind);
  if (number < Decimal(least)) return beyond_range(if_unfit, least);
  if (number > Decimal(greatest)) return beyond_range(if_unfit, greatest);
  return {Fit::fits, value};
}

void write_greatest_decimal(std::string& out, int precision, int scale) {
  out.append(static_cast<std::size_t>(std::max(precision - std::max(scale, 0), 0)), '9');
  if (scale <= 0) {
    out.append(static_cast<std::size_t>(-scale), '0');
    return;
  }
  out += precision > scale ? "." : "0.";
  out.append(static_cast<std::size_t>(std::max(scale - precision, 0)), '0');
  out.append(static_cast<std::size_t>(std::min(scale, precision)), '9');
}

Converted fit_decimal(std::string_view value, const Type& to, IfUnfit if_unfit, std::string& out) {
  Decimal number(value);
  if (!to.scale) {
    const bool fits =
        !to.precision || std::cmp_less_equal(number.significant_digits(), *to.precision);
    return {fits ? Fit::fits : Fit::too_many_digits, value};
  }
  const bool finite = number.form == Decimal::Form::finite;
  if (finite) {
    write_rounded(out, number, *to.scale);
    value = out;
    number = Decimal(value);
  }
  if (!to.precision || number.form == Decimal::Form::nan || number.is_zero() ||
      (finite && number.magnitude() <= *to.precision - *to.scale)) {
    return {Fit::fits, value};
  }
  out = number.negative ? "-" : "";
  write_greatest_decimal(out, *to.precision, *to.scale);
  return beyond_range(if_unfit, out);
}

template <typename Float>
Converted fit_float(std::string_view value, IfUnfit if_unfit, std::string& out) {
  Float number = 0;
  const std::errc error = std::from_chars(value.begin(), value.end(), number).ec;
  if (error == std::errc::invalid_argument) return {Fit::unreadable};
  if (!std::isfinite(number)) return {Fit::fits, value};
  // A number too small for the type has rounded to zero.
  const bool too_large = error == std::errc::result_out_of_range && !value.contains("e-") &&
                         !Decimal(value).whole.empty();
  if (too_large) number = std::numeric_limits<Float>::max();
  canonical::write_float(out, value.starts_with('-') ? -std::abs(number) : number);
  return too_large ? beyond_range(if_unfit, out) : Converted{Fit::fits, out};
}

Converted fit_length(std::string_view value, const Conversion& conversion, IfUnfit if_unfit) {
  const auto length = static_cast<std::size_t>(conversion.to.length.value_or(0));
  const std::string_view kept = conversion.to.kind == Kind::bytes ? value.substr(0, 2 + 2 * length)
                                                                  : first_characters(value, length);
  const bool only_padding_is_cut =
      conversion.from.padded && value.find_first_not_of(' ', kept.size()) == std::string_view::npos;
  if (kept.size() == value.size() || only_padding_is_cut) return {Fit::fits, kept};
  return {if_unfit == IfUnfit::cut ? Fit::adjusted : Fit::too_long, kept};
}

Converted convert_element(std::string_view value, const Conversion& conversion, IfUnfit if_unfit,
                          ConversionBuffers& buffers) {
  if (conversion.recoding != Conversion::Recoding::none) {
    buffers.recoded.clear();
    if (!recode(buffers.recoded, value, conversion)) return {Fit::unreadable};
    value = buffers.recoded;
  }
  if (!conversion.fitting) return {Fit::fits, value};

  std::string& out = buffers.fitted;
  out.clear();
  const Kind kind = conversion.to.kind;
  if (is_integer(kind)) return fit_integer(value, kind, if_unfit, out);
  if (kind == Kind::decimal) return fit_decimal(value, conversion.to, if_unfit, out);
  if (kind == Kind::float32) return fit_float<float>(value, if_unfit, out);
  if (kind == Kind::float64) return fit_float<double>(value, if_unfit, out);
  return fit_length(value, conversion, if_unfit);
}

Converted convert_array(std::string_view value, const Conversion& conversion, IfUnfit if_unfit,
                        ConversionBuffers& buffers) {
  using Step = canonical::ArrayWalker::Step;
  canonical::ArrayWalker walker(value, buffers.element);
  std::string& out = buffers.array;
  out = walker.bounds();
  Fit fit = Fit::fits;
  Step previous = Step::open;
  for (Step step = walker.next(); step != Step::end;
       previous = std::exchange(step, walker.next())) {
    if (step == Step::malformed) return {Fit::unreadable};
    if (step != Step::close && previous != Step::open) out += ',';
    if (step != Step::value) {
      out += step == Step::open ? "{" : step == Step::close ? "}" : "NULL";
      continue;
    }
    const Converted element = convert_element(walker.value(), conversion, if_unfit, buffers);
    if (!element.usable()) return element;
    if (element.fit == Fit::adjusted) fit = Fit::adjusted;
    canonical::write_array_element(out, element.value);
  }
  return {fit, out};
}

}  // namespace

bool Conversion::loses(Loss loss) const { return std::ranges::find(losses, loss) != losses.end(); }

std::optional<Conversion> plan_conversion(const Type& from, const Type& to) {
  const bool array_as_text = from.array && !to.array && to.kind == Kind::text;
  if (from.array != to.array && !array_as_text) return std::nullopt;
  Conversion conversion{.from = from, .to = to};
  if (!plan_by_kind(conversion)) return std::nullopt;
  conversion.result = result_of(conversion);
  return conversion;
}

bool widens(const Type& narrower, const Type& wider) {
  if (narrower.array != wider.array) return false;
  const bool from_integer =
      is_integer(narrower.kind) && (is_integer(wider.kind) || wider.kind == Kind::decimal);
  if (narrower.kind != wider.kind && !from_integer) return false;
  // Only their own system knows what these types hold and how they are encoded.
  const bool opaque =
      wider.kind == Kind::json || wider.kind == Kind::other || !wider.user_types.empty();
  if (opaque && narrower.native != wider.native) return false;
  // Padding and trailing zeros are part of the encoding.
  if (narrower.padded != wider.padded || (wider.padded && narrower.length != wider.length)) {
    return false;
  }
  if (wider.kind == Kind::decimal && wider.scale && *wider.scale != fraction_digits(narrower)) {
    return false;
  }
  const std::optional<Conversion> conversion = plan_conversion(narrower, wider);
  return conversion && conversion->losses.empty();
}

Converted convert(std::string_view value, const Conversion& conversion, IfUnfit if_unfit,
                  ConversionBuffers& buffers) {
  if (!conversion.needs_work()) return {Fit::fits, value};
  return conversion.to.array ? convert_array(value, conversion, if_unfit, buffers)
                             : convert_element(value, conversion, if_unfit, buffers);
}

std::string_view explain(Fit fit) {
  if (fit == Fit::too_long) return "is too long for";
  if (fit == Fit::too_many_digits) return "has too many digits for";
  return fit == Fit::out_of_range ? "is out of range for" : "cannot be converted to";
}

}  // namespace rowtide
