#pragma once

#include <string>

#include "api/server/route.h"

// Keeps one client from overwriting what another has saved since the first one read it. A pipeline
// counts its revisions. That of a user, a channel or a group of settings is a digest of what a
// reply shows of it, so nothing more is stored and no secret takes part.

namespace rowtide::hub {

// 409, as "channel.changed".
http::Refusal changed_meanwhile(const std::string& kind, const std::string& name);

Json with_revision(Json shown);
// Throws changed_meanwhile() if the call's query has a revision, and it is not that of `shown`.
void require_revision(const Call& call, const Json& shown, const std::string& kind,
                      const std::string& name);

Field revision_in_query();
Field revision_in_reply();
// For settings, whose reply a client may send back as a request.
Field revision_in_settings();

}  // namespace rowtide::hub
