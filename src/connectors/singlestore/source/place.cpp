#include "connectors/singlestore/source/place.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "model/packing.h"
#include "sdk/change_log.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

constexpr std::string_view position_format = "singlestore 1";

Place unpack_place(Unpacker& in) {
  Place place{.database_id = std::string(in.string()), .least_rows = in.number()};
  for (std::uint64_t left = in.number(); left > 0; --left) place.offsets.emplace_back(in.string());
  for (std::uint64_t left = in.number(); left > 0; --left) {
    place.midway.push_back(static_cast<std::uint32_t>(in.number()));
    if (place.midway.back() >= place.offsets.size()) throw std::out_of_range("no such partition");
  }
  return place;
}

}  // namespace

Position to_position(const Places& places) {
  std::string out;
  pack_string(out, position_format);
  for (const auto& [table, place] : places) {
    pack_string(out, table.schema);
    pack_string(out, table.name);
    pack_string(out, place.database_id);
    pack_number(out, place.least_rows);
    pack_number(out, place.offsets.size());
    for (const std::string& offset : place.offsets) pack_string(out, offset);
    pack_number(out, place.midway.size());
    for (const std::uint32_t partition : place.midway) pack_number(out, partition);
  }
  return {std::move(out)};
}

Places to_places(const Position& position) {
  try {
    Unpacker in(position.encoded);
    if (in.string() != position_format) throw std::out_of_range("another format");
    Places places;
    while (!in.done()) {
      TableName table{std::string(in.string()), std::string(in.string())};
      places[std::move(table)] = unpack_place(in);
    }
    return places;
  } catch (const std::out_of_range&) {
    throw Gap({.code = "singlestore.other_source",
               .summary = "The saved position is not one in a SingleStore's log.",
               .fix = "Rowtide copies every table again."});
  }
}

Offsets parse_offsets(std::string_view typed) {
  Offsets offsets;
  for (absl::string_view item :
       absl::StrSplit(absl::string_view(typed.data(), typed.size()), ',')) {
    item = absl::StripAsciiWhitespace(item);
    if (absl::EqualsIgnoreCase(item, "null")) {
      offsets.emplace_back();
    } else if (!item.empty() && item.size() % 2 == 0 &&
               std::ranges::all_of(item, absl::ascii_isxdigit)) {
      offsets.push_back(absl::HexStringToBytes(item));
    } else {
      throw Error(
          {.code = "singlestore.bad_offsets",
           .summary = fmt::format("Item {} of `offsets` is not an offset.", offsets.size() + 1),
           .fix = "Give each partition pairs of hex digits with no 0x, or null, with "
                  "commas between."});
    }
  }
  return offsets;
}

std::string format_offsets(const Offsets& offsets) {
  const auto item = [](const std::string& one) { return one.empty() ? "null" : in_hex(one); };
  return sql::list(offsets, item, ",");
}

std::string in_hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace rowtide::singlestore
