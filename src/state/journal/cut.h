#pragma once

#include <algorithm>
#include <cstdint>

namespace rowtide {

// Numbers the appends to a journal. Appends that carry pieces of one source transaction share a
// number, so the entries below any number, in all streams, are a state that the source had. Numbers
// rise but are not consecutive. An entry from before they were kept has the number 0.
using Cut = std::uint64_t;

// Capture also divides the numbers into spans of a bounded size, and each span into slices that
// touch a bounded number of tables. A backlog is applied a span or a slice at a time. Their ends
// are fixed by the journal, so the replay of a transaction goes at least as far as the transaction
// did, and readers never see time run back.
namespace cuts {

inline constexpr Cut slice = Cut{1} << 20;
inline constexpr Cut span = Cut{1} << 32;

inline constexpr std::uint64_t bytes_per_span = std::uint64_t{16} << 20;
// A target holds a few locks for each table in a transaction, and has room for some thousands.
inline constexpr std::size_t tables_per_slice = 1024;

// The first multiple of `step` above `cut`.
constexpr Cut end_of(Cut cut, Cut step) { return (cut / step + 1) * step; }

// As many whole spans as fit in `bytes`, and at least one.
constexpr Cut spans_within(std::uint64_t bytes) {
  return std::max<std::uint64_t>(1, bytes / bytes_per_span) * span;
}

}  // namespace cuts
}  // namespace rowtide
