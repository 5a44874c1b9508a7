#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "api/server/route.h"

// What several of the hub's own routes take.

namespace rowtide::api {

Field user_name_field();
Field new_password_field(Presence presence = Presence::required);
Schema role_schema();

// A page of a log, from its newest entry back.
struct LogPage {
  static std::vector<Field> fields();
  explicit LogPage(const Json& query);

  std::uint64_t before = 0;
  std::size_t limit;
};

// Revisions keep one client from overwriting what another has saved since the first one read it. A
// pipeline counts its revisions. For a user, a channel or a group of settings, the revision is a
// digest of what a reply shows, so nothing extra is stored and no secret enters it.
Json with_revision(Json shown);
// Throws changed_meanwhile() if the call's query has a revision, and it is not that of `shown`.
void require_revision(const Call& call, const Json& shown, const std::string& kind,
                      const std::string& name);

Field revision_in_query();
Field revision_in_reply();
// For settings, whose reply a client may send back as a request.
Field revision_in_settings();

}  // namespace rowtide::api
