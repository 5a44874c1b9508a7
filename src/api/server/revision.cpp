#include "api/server/revision.h"

#include <fmt/core.h>

#include "hub/auth/secrets.h"

namespace rowtide::hub {
namespace {

std::string revision_of(const Json& shown) {
  constexpr std::size_t digits = 16;
  return digest(to_line(shown)).substr(0, digits);
}

}  // namespace

http::Refusal changed_meanwhile(const std::string& kind, const std::string& name) {
  return {409,
          {.code = kind + ".changed",
           .summary = fmt::format("Somebody has changed {} meanwhile.", name),
           .fix = "Read it again, and repeat the change."}};
}

Json with_revision(Json shown) {
  shown["revision"] = revision_of(shown);
  return shown;
}

void require_revision(const Call& call, const Json& shown, const std::string& kind,
                      const std::string& name) {
  if (call.query.contains("revision") && call.query.at("revision") != revision_of(shown)) {
    throw changed_meanwhile(kind, name);
  }
}

Field revision_in_query() {
  return schema::optional("revision", schema::string(),
                          "As it was read. Refuses if there is another by now.");
}

Field revision_in_reply() {
  return {"revision", schema::string(), "To send in the query of a change."};
}

Field revision_in_settings() {
  return schema::optional("revision", schema::string(),
                          "To send in the query of a change. In its body it is ignored.");
}

}  // namespace rowtide::hub
