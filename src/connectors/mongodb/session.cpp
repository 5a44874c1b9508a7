#include "connectors/mongodb/session.h"

#include <absl/strings/escaping.h>
#include <xxhash.h>

#include "base/random_id.h"

namespace rowtide::mongodb {
namespace {

constexpr std::size_t uuid_size = 16;

// Other pipelines, and later releases, go by this. No random UUID has it: its seventh byte would
// state the version 4.
constexpr std::string_view session_mark = "rowtide";

std::string start_of_marked(std::string_view owner) {
  std::string start(session_mark);
  append_number(start, XXH32(owner.data(), owner.size(), 0));
  return start;
}

}  // namespace

SessionId SessionId::random() { return {absl::HexStringToBytes(random_id())}; }

SessionId SessionId::marked(std::string_view owner) {
  return {(start_of_marked(owner) + random().bytes).substr(0, uuid_size)};
}

Bson SessionId::all_marked_by(std::string_view owner) {
  const auto filled_with = [&](char byte) {
    std::string id = start_of_marked(owner);
    id.resize(uuid_size, byte);
    return binary(uuid_subtype, id);
  };
  return document({{"$gte", filled_with('\0')}, {"$lte", filled_with('\xFF')}});
}

bool is_marked_session(BsonView lsid) {
  return lsid["id"].binary(uuid_subtype).value_or("").starts_with(session_mark);
}

}  // namespace rowtide::mongodb
