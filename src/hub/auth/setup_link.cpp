#include "hub/auth/setup_link.h"

#include "hub/auth/accounts.h"
#include "hub/auth/audit_log.h"

namespace rowtide::hub {

void save_hub_url(HubStore& store, const std::string& url) {
  Records<std::string>(store, "settings").put("url", url);
}

std::string issue_setup_link(HubStore& store) {
  const std::string secret = Accounts(store).issue_setup_secret();
  record_audit(store, {.action = "setup_link"});
  // A browser sends no fragment, so the secret reaches no proxy's log.
  return Records<std::string>(store, "settings").find("url").value_or("") + "/setup#" + secret;
}

}  // namespace rowtide::hub
