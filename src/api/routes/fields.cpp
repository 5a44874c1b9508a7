#include "api/routes/fields.h"

#include <absl/strings/numbers.h>

#include "hub/auth/role.h"
#include "hub/auth/secrets.h"
#include "hub/errors.h"
#include "hub/storage/hub_store.h"

namespace rowtide::api {
namespace {

std::string digest_of(const Json& shown) {
  constexpr std::size_t digits = 16;
  return hub::digest(hub::to_line(shown)).substr(0, digits);
}

}  // namespace

Field user_name_field() {
  return {"name",
          schema::matching(
              "^[A-Za-z0-9][A-Za-z0-9._@+-]{0,127}$",
              "be one word or a mail address, such as ada.lovelace. It can have up to 128 letters "
              "(A to Z), digits and the signs . _ @ + - but cannot start with a sign"),
          "A name or a mail address. Letter case does not count."};
}

Field new_password_field(Presence presence) {
  return {"password", schema::string(12, 1024), "At least 12 characters.", presence};
}

Schema role_schema() {
  return schema::choice({hub::role_names.begin() + 1, hub::role_names.end()}).named("Role");
}

std::vector<Field> LogPage::fields() {
  using namespace schema;
  return {optional("before", count(), "The last id of the page before."),
          optional("limit", integer(1, 1000), "The default is 100.")};
}

LogPage::LogPage(const Json& query) : limit(query.value("limit", std::size_t{100})) {
  if (!absl::SimpleAtoi(query.value("before", ""), &before)) before = hub::HubStore::end_of_log;
}

Json with_revision(Json shown) {
  shown["revision"] = digest_of(shown);
  return shown;
}

void require_revision(const Call& call, const Json& shown, const std::string& kind,
                      const std::string& name) {
  if (call.query.contains("revision") && call.query.at("revision") != digest_of(shown)) {
    throw hub::changed_meanwhile(kind, name);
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

}  // namespace rowtide::api
