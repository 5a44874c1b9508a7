#include "state/journal/kafka/record_cipher.h"

#include <fmt/core.h>

#include "base/problem.h"
#include "model/packing.h"

namespace rowtide {

std::string RecordCipher::owner(int partition, std::string_view key) const {
  return fmt::format("{}/{}/{}", topic_, partition, key);
}

std::string RecordCipher::seal_piece(int partition, std::string_view key,
                                     std::string_view piece) const {
  return sealer_.seal(piece, owner(partition, key));
}

std::optional<std::string> RecordCipher::open_piece(int partition, std::string_view key,
                                                    std::string_view value) const {
  return sealer_.open(value, owner(partition, key));
}

std::string RecordCipher::seal_outline(const Outline& outline) const {
  std::string value;
  pack_number(value, topic_format);
  value += seal_piece(outline_partition, {}, pack_outline(outline));
  return value;
}

Outline RecordCipher::open_outline(std::string_view value) const {
  Unpacker in(value);
  constexpr std::uint64_t first_sealed_format = 2;
  const std::uint64_t format = in.number();
  if (format < first_sealed_format || format > topic_format) return unpack_outline(value);
  if (const auto opened = open_piece(outline_partition, {}, in.rest())) {
    return unpack_outline(*opened);
  }
  throw JournalDamaged(
      {.code = "journal.damaged",
       .summary = fmt::format("The journal's topic {} cannot be decrypted.", topic_),
       .cause = "Something other than this cluster's hubs has written to it.",
       .fix = "Delete the topic. Rowtide makes it again, and resyncs the tables."});
}

}  // namespace rowtide
