#include "api/routes/fields.h"

#include <absl/strings/numbers.h>

#include "hub/auth/role.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

Field user_name_field() {
  return {"name", schema::matching("^[A-Za-z0-9][A-Za-z0-9._@+-]{0,127}$"),
          "A name or a mail address. Letter case does not count."};
}

Field new_password_field(Presence presence) {
  return {"password", schema::string(12, 1024), "At least 12 characters.", presence};
}

Schema role_schema() {
  return schema::choice({role_names.begin() + 1, role_names.end()}).named("Role");
}

std::vector<Field> Page::fields() {
  using namespace schema;
  return {optional("before", count(), "The last id of the page before."),
          optional("limit", integer(1, 1000), "The default is 100.")};
}

Page::Page(const Json& query) : limit(query.value("limit", std::size_t{100})) {
  if (!absl::SimpleAtoi(query.value("before", ""), &before)) before = HubStore::end_of_log;
}

}  // namespace rowtide::hub
