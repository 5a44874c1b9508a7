#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "state/journal/journal.h"

// The records of a journal's topic. See docs/formats.md.

namespace rowtide {

// Format 1 has its records in the clear, and format 3 adds the horizon and shared partitions. A
// topic may begin in one format and go on in a later one.
inline constexpr std::uint64_t topic_format = 3;

// Later streams share the partitions of earlier ones.
inline constexpr int most_stream_partitions = 128;

// Where one entry of a stream begins. Entries are numbered without gaps and Kafka's offsets are
// not, so it has both.
struct EntryPosition {
  Offset entry = 0;
  std::uint64_t bytes = 0;  // The size of all earlier entries, trimmed ones included.
  std::int64_t at = 0;      // A Kafka offset at or before the entry's first record.

  bool operator==(const EntryPosition&) const = default;
};

// A journal's index: its history, its tail, and each stream's partition and bounds. A change to the
// index has the same form, and lists only the streams that changed.
struct Outline {
  struct Stream {
    int partition = 0;
    EntryPosition first;
    EntryPosition end;
    // Tells it from the others of its partition, and is 0 for the first stream there.
    std::uint64_t tenant = 0;

    bool operator==(const Stream&) const = default;
  };

  // Applies a change.
  void merge(const Outline& later);
  // For an unknown name, an empty stream whose partition is outline_partition.
  Stream stream(std::string_view name) const;

  std::uint64_t serial = 0;  // Rises with each change.
  std::string history;
  std::optional<Journal::Tail> tail;
  std::map<std::string, Stream, std::less<>> streams;

  bool operator==(const Outline&) const = default;
};

// The first partition holds the changes to the outline.
inline constexpr int outline_partition = 0;

std::string pack_outline(const Outline& outline);
// Throws Error "journal.too_new", and std::out_of_range.
Outline unpack_outline(std::string_view bytes);

// The key of a record, whose value is one piece of an entry.
struct PieceKey {
  Offset entry = 0;
  std::uint64_t bytes_before = 0;  // See EntryPosition::bytes.
  std::uint64_t size = 0;          // The whole entry's size.
  std::uint64_t begin = 0;         // Where this piece begins in the entry.
  bool is_sealed = false;
  std::uint64_t tenant = 0;  // See Outline::Stream.

  bool operator==(const PieceKey&) const = default;
};

std::string pack_key(const PieceKey& key);
// Throws std::out_of_range.
PieceKey unpack_key(std::string_view bytes);

}  // namespace rowtide
