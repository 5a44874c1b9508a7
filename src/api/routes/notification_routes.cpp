#include <algorithm>

#include "api/routes/fields.h"
#include "api/routes/routes.h"
#include "hub/alerts/alarms.h"

namespace rowtide::api {
namespace {

Schema notification_kind_schema() {
  return schema::choice(
             {hub::Notification::kind_names.begin(), hub::Notification::kind_names.end()})
      .named("NotificationKind");
}

Schema notification_schema() {
  using namespace schema;
  return object({{"id", count(), "Rises with time."},
                 {"time", time()},
                 {"kind", notification_kind_schema()},
                 {"pipeline", string()},
                 {"entities", array(string()), "Empty if it concerns the whole pipeline."},
                 {"problem", problem()}})
      .named("Notification");
}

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

Reply list_notifications(const hub::Notifications& notifications, const Json& query) {
  const hub::Channel filter{.kinds = query.value("kind", std::vector<std::string>()),
                            .pipelines = query.value("pipeline", std::vector<std::string>())};
  const LogPage page(query);
  const auto wanted = [&](const hub::Notification& notification) {
    return filter.wants(notification);
  };
  return Reply::json({{"notifications", notifications.read(0, page.before, page.limit, wanted)}});
}

Reply set_alarm_settings(hub::HubStore& store, Call& call) {
  const hub::AlarmSettings settings = call.body;
  store.transaction([&] {
    require_revision(call, hub::load_alarm_settings(store), "settings", "the alarms");
    hub::save_alarm_settings(store, settings);
  });
  call.detail = hub::to_line(settings);
  return Reply::json(with_revision(settings));
}

// The fields that a PATCH may change. `secrets` adds the two that replies never show.
std::vector<Field> channel_fields(bool secrets) {
  using namespace schema;
  const std::string address = "[A-Za-z0-9._%+'=-]{1,64}@[A-Za-z0-9.-]{1,255}";
  const Schema one_line =
      matching(R"(^[^\x00-\x1f]{0,1000}$)", "be one line of at most 1,000 characters");
  const std::string an_address = "be a plain mail address, such as ada@example.com";
  std::vector<Field> fields{
      optional("user", one_line, "To log in with."),
      optional("ca_file", one_line, "A file on the hub, for a receiver with a private authority."),
      optional("kinds", array(notification_kind_schema(), 0, 100), "Empty means all."),
      optional("pipelines", array(string(1, 1000), 0, 1000), "Empty means all."),
      optional("from", matching("^(" + address + ")?$", an_address), "Mail's sender."),
      optional("to", array(matching("^" + address + "$", an_address), 0, 100),
               "Mail's recipients."),
      optional("tls", boolean(), "Whether smtp:// insists on STARTTLS, as it does by default.")};
  if (!secrets) return fields;
  fields.push_back(optional("url", string(1, 4096), "http(s)://, or smtp(s):// for mail."));
  fields.push_back(optional("password", one_line,
                            "With no `user`, a webhook's bearer token. Empty removes it."));
  return fields;
}

std::vector<Field> with_identity(std::vector<Field> fields) {
  fields.insert(fields.begin(), {{"name", schema::short_name()},
                                 {"type", schema::choice({"webhook", "slack", "mail"})}});
  return fields;
}

Schema channel_schema() {
  std::vector<Field> fields = with_identity(channel_fields(false));
  fields.push_back({"origin", schema::string(), "The URL's scheme, host and port."});
  fields.push_back({"has_password", schema::boolean()});
  fields.push_back({"problem", schema::problem().or_null(),
                    "Why the last try failed, or which pipelines of its filter do not exist."});
  fields.push_back(revision_in_reply());
  for (Field& field : fields) field.presence = Presence::required;
  return schema::object(fields).named("Channel");
}

Schema new_channel_schema() {
  std::vector<Field> fields = with_identity(channel_fields(true));
  std::ranges::find(fields, "url", &Field::name)->presence = Presence::required;
  return schema::object(fields).named("NewChannel");
}

Json without_secrets(const hub::Channel& channel) {
  Json out = channel;
  out.erase("url");
  out.erase("password");
  out["origin"] = channel.origin();
  out["has_password"] = !channel.password.empty();
  return out;
}

Json channel_view(const hub::Channels::Status& status) {
  Json out = with_revision(without_secrets(status.channel));
  out["problem"] = status.problem ? Json(*status.problem) : Json();
  return out;
}

Reply list_channels(hub::Channels& channels) {
  Json list = Json::array();
  for (const hub::Channels::Status& status : channels.all()) list.push_back(channel_view(status));
  return Reply::json({{"channels", list}});
}

Reply saved_channel(const hub::Channels::Status& status, Call& call) {
  call.subject = status.channel.name;
  call.detail = status.channel.type + " at " + status.channel.origin();
  return Reply::json(channel_view(status));
}

Reply create_channel(hub::Channels& channels, Call& call) {
  return saved_channel(channels.add(call.body.get<hub::Channel>()), call);
}

// A caller could otherwise learn the stored password by having it sent to their own server.
[[noreturn]] void ask_for_password(const hub::Channel& before, const hub::Channel& after) {
  throw http::Refusal(400,
                      {.code = "channel.password_needed",
                       .summary = "`password` must be given again for " + after.origin() + ".",
                       .cause = "The stored one is sent only to " + before.origin() + ".",
                       .fix = "Enter the password for the new server, or remove the stored one."});
}

Reply change_channel(hub::Channels& channels, Call& call) {
  const auto edit = [&](const hub::Channel& before) {
    require_revision(call, without_secrets(before), "channel", before.name);
    Json merged = before;
    merged.update(call.body);
    hub::Channel channel = merged;
    channel.validate();
    const bool keeps_password = !before.password.empty() && !call.body.contains("password");
    if (keeps_password && channel.origin() != before.origin()) ask_for_password(before, channel);
    return channel;
  };
  return saved_channel(channels.change(call.path.at("channel"), edit), call);
}

}  // namespace

void add_notification_routes(Routes& routes, hub::Hub& hub) {
  using namespace schema;
  std::vector<Field> query = LogPage::fields();
  query.push_back(optional("kind", array(notification_kind_schema()), "Only these."));
  query.push_back(optional("pipeline", array(string()), "Only of these."));
  routes.push_back(
      {.id = "list_notifications",
       .method = "GET",
       .path = "/api/v1/notifications",
       .tag = "Notifications",
       .summary = "List notifications, the newest first",
       .role = hub::Role::viewer,
       .query = query,
       .reply = object({{"notifications", array(notification_schema())}}),
       .handle = [&](Call& call) { return list_notifications(hub.notifications, call.query); }});
  routes.push_back({.id = "get_alarm_settings",
                    .method = "GET",
                    .path = "/api/v1/settings/alarms",
                    .tag = "Notifications",
                    .summary = "When alarms are raised",
                    .role = hub::Role::viewer,
                    .reply = alarm_settings_schema(),
                    .handle = [&](Call&) {
                      return Reply::json(with_revision(hub::load_alarm_settings(*hub.store)));
                    }});
  routes.push_back({.id = "set_alarm_settings",
                    .method = "PUT",
                    .path = "/api/v1/settings/alarms",
                    .tag = "Notifications",
                    .summary = "Say when alarms are raised. What is left out gets its default",
                    .role = hub::Role::admin,
                    .query = {revision_in_query()},
                    .request = alarm_settings_schema(),
                    .reply = alarm_settings_schema(),
                    .handle = [&](Call& call) { return set_alarm_settings(*hub.store, call); }});
}

void add_channel_routes(Routes& routes, hub::Channels& channels) {
  using namespace schema;
  routes.push_back({.id = "list_channels",
                    .method = "GET",
                    .path = "/api/v1/channels",
                    .tag = "Notifications",
                    .summary = "List where notifications are sent",
                    .role = hub::Role::admin,
                    .reply = object({{"channels", array(channel_schema())}}),
                    .home = at_keeper,
                    .handle = [&](Call&) { return list_channels(channels); }});
  routes.push_back({.id = "create_channel",
                    .method = "POST",
                    .path = "/api/v1/channels",
                    .tag = "Notifications",
                    .summary = "Add a channel",
                    .role = hub::Role::admin,
                    .request = new_channel_schema(),
                    .statuses = {201},
                    .reply = channel_schema(),
                    .home = at_keeper,
                    .handle = [&](Call& call) { return create_channel(channels, call); }});
  routes.push_back(
      {.id = "change_channel",
       .method = "PATCH",
       .path = "/api/v1/channels/{channel}",
       .tag = "Notifications",
       .summary =
           "Change a channel. Another host or port needs the password again, or an empty one",
       .role = hub::Role::admin,
       .query = {revision_in_query()},
       .request = object(channel_fields(true)),
       .reply = channel_schema(),
       .home = at_keeper,
       .handle = [&](Call& call) { return change_channel(channels, call); }});
  routes.push_back({.id = "delete_channel",
                    .method = "DELETE",
                    .path = "/api/v1/channels/{channel}",
                    .tag = "Notifications",
                    .summary = "Remove a channel",
                    .role = hub::Role::admin,
                    .statuses = {204},
                    .home = at_keeper,
                    .handle = [&](Call& call) {
                      channels.remove(call.path.at("channel"));
                      return Reply::none();
                    }});
  routes.push_back({.id = "test_channel",
                    .method = "POST",
                    .path = "/api/v1/channels/{channel}/test",
                    .tag = "Notifications",
                    .summary = "Send a test message, and wait until it is taken",
                    .role = hub::Role::admin,
                    .statuses = {204},
                    .home = at_keeper,
                    .handle = [&](Call& call) {
                      channels.test(call.path.at("channel"), call.stop);
                      return Reply::none();
                    }});
}

}  // namespace rowtide::api
