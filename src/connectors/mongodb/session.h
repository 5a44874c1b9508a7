#pragma once

#include <string>
#include <string_view>

#include "clients/bson/bson.h"

// A change event names the session of a transaction, and says nothing else about who wrote it. A
// client chooses its sessions' ids, so a marked write is one in a transaction whose session's id
// starts in a certain way. That needs no field, collection or privilege, and covers deletes.

namespace rowtide::mongodb {

// The 16 bytes of a UUID.
struct SessionId {
  // Marks no write.
  static SessionId random();
  // Marks the writes of one entity. `owner` is its TableMapping::owner.
  static SessionId marked(std::string_view owner);
  // A condition on `lsid.id` that holds for all of that entity's.
  static Bson all_marked_by(std::string_view owner);

  std::string bytes;
};

// For the `lsid` of a change event, which may be missing.
bool is_marked_session(BsonView lsid);

}  // namespace rowtide::mongodb
