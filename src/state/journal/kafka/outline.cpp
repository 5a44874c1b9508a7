#include "state/journal/kafka/outline.h"

#include <fmt/core.h>

#include "base/problem.h"
#include "model/packing.h"

namespace rowtide {
namespace {

enum class TailKind : std::uint8_t { none, finished, unfinished };

void pack_position(std::string& out, const EntryPosition& position) {
  pack_number(out, position.entry);
  pack_number(out, position.bytes);
  pack_number(out, static_cast<std::uint64_t>(position.at));
}

EntryPosition unpack_position(Unpacker& in) {
  return {in.number(), in.number(), static_cast<std::int64_t>(in.number())};
}

}  // namespace

void Outline::merge(const Outline& later) {
  serial = later.serial;
  history = later.history;
  tail = later.tail;
  for (const auto& [name, changed] : later.streams) streams[name] = changed;
}

Outline::Stream Outline::stream(std::string_view name) const {
  const auto found = streams.find(name);
  return found == streams.end() ? Stream{} : found->second;
}

std::string pack_outline(const Outline& outline) {
  std::string out;
  pack_number(out, topic_format);
  pack_number(out, outline.serial);
  pack_string(out, outline.history);
  TailKind kind = TailKind::none;
  if (outline.tail) kind = outline.tail->unfinished ? TailKind::unfinished : TailKind::finished;
  pack_number(out, static_cast<std::uint64_t>(kind));
  if (outline.tail) {
    pack_string(out, outline.tail->position.encoded);
    pack_number(out, outline.tail->horizon);
  }
  for (const auto& [name, stream] : outline.streams) {
    pack_string(out, name);
    pack_number(out, static_cast<std::uint64_t>(stream.partition));
    pack_position(out, stream.first);
    pack_position(out, stream.end);
    pack_number(out, stream.tenant);
  }
  return out;
}

Outline unpack_outline(std::string_view bytes) {
  Unpacker in(bytes);
  const std::uint64_t format = in.number();
  if (format > topic_format) {
    throw Error({.code = "journal.too_new",
                 .summary = "A later release of Rowtide has written the journal.",
                 .cause = fmt::format("Its format is {}, and this release knows up to {}.", format,
                                      topic_format),
                 .fix = "Run that release, or a later one."});
  }
  Outline outline{.serial = in.number(), .history = std::string(in.string())};
  if (const auto kind = static_cast<TailKind>(in.number()); kind != TailKind::none) {
    outline.tail = {{std::string(in.string())}, kind == TailKind::unfinished};
    outline.tail->horizon = format >= 3 ? in.number() : Cut{outline.tail->unfinished ? 0U : 1U};
  }
  while (!in.done()) {
    const std::string name(in.string());
    outline.streams[name] = {static_cast<int>(in.number()), unpack_position(in),
                             unpack_position(in), format >= 3 ? in.number() : 0};
  }
  return outline;
}

std::string pack_key(const PieceKey& key) {
  std::string out;
  for (const std::uint64_t number : {key.entry, key.bytes_before, key.size, key.begin}) {
    pack_number(out, number);
  }
  constexpr std::uint64_t first_sealed_format = 2;
  if (key.is_sealed) pack_number(out, first_sealed_format);
  if (key.is_sealed && key.tenant > 0) pack_number(out, key.tenant);
  return out;
}

PieceKey unpack_key(std::string_view bytes) {
  Unpacker in(bytes);
  PieceKey key{in.number(), in.number(), in.number(), in.number(), !in.done()};
  if (key.is_sealed) in.number();
  if (!in.done()) key.tenant = in.number();
  return key;
}

}  // namespace rowtide
