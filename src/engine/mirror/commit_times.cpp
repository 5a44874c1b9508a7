#include "engine/mirror/commit_times.h"

#include <stdexcept>

#include "engine/verify/digest_join.h"
#include "model/packing.h"

// docs/formats.md gives the form of a note.

namespace rowtide {
namespace {

std::uint64_t key_digest(Row key) {
  std::uint64_t all = 0;
  for (const Cell cell : key) all = digest(cell, all);
  return all;
}

}  // namespace

CommitTimes::CommitTimes(std::string_view note) {
  if (note.empty()) return;
  try {
    Unpacker in(note);
    table_ = {std::string(in.string()), std::string(in.string())};
    const std::uint64_t width = in.number();
    if (width == 0 || width > note.size()) throw std::out_of_range("no key has that width");
    deleted_ = Rows(width);
    for (std::uint64_t keys = in.number(); keys > 0; --keys) {
      for (std::size_t column = 0; column < width; ++column) deleted_.push_copy(in.cell());
    }
    while (!in.done()) {
      const std::uint64_t key = in.number();
      const Time time(std::chrono::microseconds(static_cast<std::int64_t>(in.number())));
      by_digest_[key] = {.made_at = time, .is_repeat = in.number() == 1};
    }
  } catch (const std::out_of_range&) {
    *this = {};
  }
}

CommitTimes::Stamp CommitTimes::of(Row key) const {
  if (by_digest_.empty()) return {};
  const auto found = by_digest_.find(key_digest(key));
  return found == by_digest_.end() ? Stamp() : found->second;
}

void CommitTimes::set(Row key, const Stamp& stamp) { by_digest_[key_digest(key)] = stamp; }

std::string CommitTimes::note(const Rows& keys, const TableName& table, const Rows& deleted) const {
  std::string stamps;
  for (const Row key : keys) {
    const Stamp stamp = of(key);
    if (!stamp.made_at) continue;
    pack_number(stamps, key_digest(key));
    pack_number(stamps, static_cast<std::uint64_t>(stamp.made_at->time_since_epoch().count()));
    pack_number(stamps, stamp.is_repeat ? 1 : 0);
  }
  if (stamps.empty()) return {};

  std::string note;
  pack_string(note, table.schema);
  pack_string(note, table.name);
  pack_number(note, deleted.width());
  pack_number(note, deleted.size());
  for (const Row key : deleted) pack_row(note, key);
  return note + stamps;
}

}  // namespace rowtide
