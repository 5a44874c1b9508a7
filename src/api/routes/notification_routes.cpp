#include "api/routes/fields.h"
#include "api/routes/routes.h"
#include "api/server/revision.h"
#include "hub/alerts/alarms.h"

namespace rowtide::hub {
namespace {

Schema alarm_settings_schema() {
  using namespace schema;
  return object({optional("lag_seconds", integer(1), "The lag that raises an alarm. Default 300."),
                 optional("journal_percent", integer(1, 100),
                          "The share of the journal's limit that raises one. Default 80."),
                 optional("settle_seconds", integer(0, 3600),
                          "How long a trouble must last to be told, and be gone to count as "
                          "over. Default 10."),
                 revision_in_settings()})
      .named("AlarmSettings");
}

Reply list_notifications(const Notifications& notifications, const Json& query) {
  const Channel filter{.kinds = query.value("kind", std::vector<std::string>()),
                       .pipelines = query.value("pipeline", std::vector<std::string>())};
  const Page page(query);
  const auto wanted = [&](const Notification& notification) { return filter.wants(notification); };
  return Reply::json({{"notifications", notifications.read(0, page.before, page.limit, wanted)}});
}

Reply set_alarm_settings(HubStore& store, Call& call) {
  const AlarmSettings settings = call.body;
  store.transaction([&] {
    require_revision(call, load_alarm_settings(store), "settings", "the alarms");
    save_alarm_settings(store, settings);
  });
  call.detail = to_line(settings);
  return Reply::json(with_revision(settings));
}

}  // namespace

void add_notification_routes(Routes& routes, Hub& hub) {
  using namespace schema;
  std::vector<Field> query = Page::fields();
  query.push_back(optional("kind", array(notification_kind_schema()), "Only these."));
  query.push_back(optional("pipeline", array(string()), "Only of these."));
  routes.push_back(
      {.id = "list_notifications",
       .method = "GET",
       .path = "/api/v1/notifications",
       .tag = "Notifications",
       .summary = "List notifications, the newest first",
       .role = Role::viewer,
       .query = query,
       .reply = object({{"notifications", array(notification_schema())}}),
       .handle = [&](Call& call) { return list_notifications(hub.notifications, call.query); }});
  routes.push_back({.id = "get_alarm_settings",
                    .method = "GET",
                    .path = "/api/v1/settings/alarms",
                    .tag = "Notifications",
                    .summary = "When alarms are raised",
                    .role = Role::viewer,
                    .reply = alarm_settings_schema(),
                    .handle = [&](Call&) {
                      return Reply::json(with_revision(load_alarm_settings(*hub.store)));
                    }});
  routes.push_back({.id = "set_alarm_settings",
                    .method = "PUT",
                    .path = "/api/v1/settings/alarms",
                    .tag = "Notifications",
                    .summary = "Say when alarms are raised. What is left out gets its default",
                    .role = Role::admin,
                    .query = {revision_in_query()},
                    .request = alarm_settings_schema(),
                    .reply = alarm_settings_schema(),
                    .handle = [&](Call& call) { return set_alarm_settings(*hub.store, call); }});
}

}  // namespace rowtide::hub
