#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/part.h"
#include "model/type.h"

namespace rowtide::sql {

// Writes the test of a mapped column against a canonical value, by one of = >= <= <. Gives nothing
// if the server might judge it otherwise than the value's own type does.
using Comparer = std::function<std::optional<std::string>(std::size_t column, std::string_view by,
                                                          std::string_view value)>;

// Whether every server orders values of this kind alike.
constexpr bool is_number_or_date(Kind kind) {
  return kind == Kind::int16 || kind == Kind::int32 || kind == Kind::int64 ||
         kind == Kind::decimal || kind == Kind::date || kind == Kind::timestamp ||
         kind == Kind::timestamptz;
}

// The condition for Reader::narrow(), in brackets, or nothing if some test cannot be written.
std::optional<std::string> within(std::span<const Bounds> regions, const Comparer& compare);

}  // namespace rowtide::sql
