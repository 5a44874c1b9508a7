#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "state/journal/journal.h"

// The records of a journal's topic. See docs/formats.md.

namespace rowtide::cluster {

// Format 1 has its records in the clear. A topic may begin with those and go on in format 2.
inline constexpr std::uint64_t topic_format = 2;

// The place just before one entry of a stream. Kafka's offsets have gaps, where ours have none.
struct Mark {
  Offset entry = 0;
  std::uint64_t bytes = 0;  // Of all the stream's entries before it, ever.
  std::int64_t at = 0;      // An offset of the partition that is not past the entry's first record.

  bool operator==(const Mark&) const = default;
};

// What a journal holds, or what has changed in that.
struct Outline {
  struct Stream {
    int partition = 0;
    Mark first;
    Mark end;

    bool operator==(const Stream&) const = default;
  };

  // Takes on all that `later` says.
  void merge(const Outline& later);
  // One with no partition, if it has none.
  Stream stream(std::string_view name) const;

  std::uint64_t serial = 0;  // Rises with each change.
  std::string history;
  std::optional<Journal::Tail> tail;
  std::map<std::string, Stream, std::less<>> streams;

  bool operator==(const Outline&) const = default;
};

// The first partition holds the outline, as its changes.
inline constexpr int outline_partition = 0;

std::string pack_outline(const Outline& outline);
// Throws Error "journal.too_new", and std::out_of_range.
Outline unpack_outline(std::string_view bytes);

// The key of a record, whose value is one piece of an entry.
struct PieceKey {
  Offset entry = 0;
  std::uint64_t bytes_before = 0;  // See Mark::bytes.
  std::uint64_t size = 0;          // Of the whole entry.
  std::uint64_t begin = 0;         // Of this piece, within it.
  bool is_sealed = false;

  bool operator==(const PieceKey&) const = default;
};

std::string pack_key(const PieceKey& key);
// Throws std::out_of_range.
PieceKey unpack_key(std::string_view bytes);

}  // namespace rowtide::cluster
