#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Readers and writers of the canonical encodings in model/type.h. Readers allocate nothing, and
// give nothing for text that is not in the encoding. Writers append.

namespace rowtide::canonical {

inline constexpr std::int64_t microseconds_per_day = 86'400'000'000;

// Days count from 1970-01-01 in the proleptic Gregorian calendar. These two are the infinities.
inline constexpr std::int64_t infinite_future = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t infinite_past = std::numeric_limits<std::int64_t>::min();

// A date and time. It has two parts because the latest timestamps overflow 64 bits of microseconds.
struct Timestamp {
  std::int64_t day = 0;
  std::int64_t microsecond = 0;  // Of that day.

  bool is_finite() const { return day != infinite_future && day != infinite_past; }
  // Since 1970, rounded down. Nothing if it is infinite or does not fit.
  std::optional<std::int64_t> microseconds() const;
  std::optional<std::int64_t> milliseconds() const;

  auto operator<=>(const Timestamp&) const = default;
};

// Days since 1970.
std::optional<std::int64_t> read_date(std::string_view text);
// Microseconds since midnight, up to a whole day.
std::optional<std::int64_t> read_time(std::string_view text);
// Takes a timestamp, a timestamptz, or a date as its midnight.
std::optional<Timestamp> read_timestamp(std::string_view text);

// `number` is a finite float or double.
template <typename Float>
void write_float(std::string& out, Float number);

void write_date(std::string& out, std::int64_t day);
void write_time(std::string& out, std::int64_t microseconds);
void write_timestamp(std::string& out, Timestamp timestamp);
void write_timestamptz(std::string& out, Timestamp timestamp);

// How many bytes `text` stands for.
constexpr std::size_t bytes_size(std::string_view text) {
  return text.size() < 2 ? 0 : text.size() / 2 - 1;
}
// Fills `out`, whose size is bytes_size(text). False if `text` is not in the encoding.
[[nodiscard]] bool read_bytes(std::string_view text, std::span<char> out);
void write_bytes(std::string& out, std::string_view bytes);

// Steps through an array: {{1,NULL}} is open, open, value, null, close, close, end.
class ArrayWalker {
 public:
  enum class Step : std::uint8_t { open, close, value, null, end, malformed };

  // `scratch` holds an element that has escapes. Reuse it, and walking allocates nothing.
  ArrayWalker(std::string_view text, std::string& scratch);

  // The prefix of an array that is not numbered from 1, as "[0:1]=". Empty for any other.
  std::string_view bounds() const { return bounds_; }

  // After `end` or `malformed`, every later call returns the same.
  Step next();
  // After Step::value: the element in its own canonical encoding, valid until the next step.
  std::string_view value() const { return value_; }
  // How many dimensions are open.
  int depth() const { return depth_; }

 private:
  Step advance();
  Step quoted_element();
  Step bare_element();

  std::string_view bounds_;
  std::string_view rest_;
  std::string_view value_;
  std::string* scratch_;
  int depth_ = 0;
  std::optional<Step> last_;
};

// One element that is not NULL, in quotes if it needs them.
void write_array_element(std::string& out, std::string_view value);

}  // namespace rowtide::canonical
