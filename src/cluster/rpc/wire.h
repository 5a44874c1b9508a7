#pragma once

#include <boost/pfr/core.hpp>

#include <bit>
#include <concepts>
#include <ranges>
#include <string>
#include <type_traits>

#include "model/packing.h"

// The form in which hubs send each other values: every field in its order, with no names. Nothing
// in this form outlives the hubs that exchange it.

namespace rowtide::cluster {

// Hubs with different numbers refuse to form a cluster. Raise it when a struct that is sent
// changes.
inline constexpr int protocol = 5;

template <typename T>
concept Scalar = std::integral<T> || std::is_enum_v<T>;
template <typename T>
concept Duration = requires { typename T::period; } && !requires { typename T::clock; };
template <typename T>
concept Instant = requires { typename T::clock; };
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Pair = requires { typename T::first_type; };
// A shared_ptr field is not sent, and arrives null.
template <typename T>
concept Pointer = requires { typename T::weak_type; };

// NOLINTBEGIN(misc-no-recursion): the depth is that of the nested types.
template <typename T>
void put(std::string& out, const T& value) {
  if constexpr (Scalar<T>) {
    pack_number(out, static_cast<std::uint64_t>(value));
  } else if constexpr (std::same_as<T, double>) {
    pack_number(out, std::bit_cast<std::uint64_t>(value));
  } else if constexpr (std::same_as<T, std::string>) {
    pack_string(out, value);
  } else if constexpr (Duration<T>) {
    put(out, value.count());
  } else if constexpr (Instant<T>) {
    put(out, value.time_since_epoch());
  } else if constexpr (Optional<T>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (Pair<T>) {
    put(out, value.first);
    put(out, value.second);
  } else if constexpr (std::ranges::range<T>) {
    put(out, value.size());
    for (const auto& item : value) put(out, item);
  } else if constexpr (!Pointer<T>) {
    boost::pfr::for_each_field(value, [&](const auto& field) { put(out, field); });
  }
}

template <typename T>
T take(Unpacker& in) {
  if constexpr (Scalar<T>) {
    return static_cast<T>(in.number());
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<double>(in.number());
  } else if constexpr (std::same_as<T, std::string>) {
    return std::string(in.string());
  } else if constexpr (Duration<T>) {
    return T(take<typename T::rep>(in));
  } else if constexpr (Instant<T>) {
    return T(take<typename T::duration>(in));
  } else if constexpr (Optional<T>) {
    return take<bool>(in) ? T(take<typename T::value_type>(in)) : T();
  } else if constexpr (Pair<T>) {
    return T{take<std::remove_const_t<typename T::first_type>>(in),
             take<typename T::second_type>(in)};
  } else {
    T value{};
    if constexpr (std::ranges::range<T>) {
      for (auto left = in.number(); left > 0; --left) {
        value.insert(value.end(), take<typename T::value_type>(in));
      }
    } else if constexpr (!Pointer<T>) {
      boost::pfr::for_each_field(value, [&]<typename F>(F& field) { field = take<F>(in); });
    }
    return value;
  }
}
// NOLINTEND(misc-no-recursion)

template <typename T>
std::string to_wire(const T& value) {
  std::string out;
  put(out, value);
  return out;
}

// Throws std::out_of_range if `bytes` end early.
template <typename T>
T from_wire(std::string_view bytes) {
  Unpacker in(bytes);
  return take<T>(in);
}

}  // namespace rowtide::cluster
