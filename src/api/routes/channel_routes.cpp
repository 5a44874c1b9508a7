#include <algorithm>

#include "api/routes/routes.h"
#include "api/server/revision.h"
#include "hub/alerts/sending.h"

namespace rowtide::hub {
namespace {

// All that may be changed. With `secrets`, those that no reply holds too.
std::vector<Field> channel_fields(bool secrets) {
  using namespace schema;
  const std::string address = "[A-Za-z0-9._%+'=-]{1,64}@[A-Za-z0-9.-]{1,255}";
  const Schema one_line = matching(R"(^[^\x00-\x1f]{0,1000}$)");
  std::vector<Field> fields{
      optional("user", one_line, "To log in with."),
      optional("ca_file", one_line, "A file on the hub, for a receiver with a private authority."),
      optional("kinds", array(notification_kind_schema(), 0, 100), "Empty means all."),
      optional("pipelines", array(string(1, 1000), 0, 1000), "Empty means all."),
      optional("from", matching("^(" + address + ")?$"), "Mail's sender."),
      optional("to", array(matching("^" + address + "$"), 0, 100), "Mail's recipients."),
      optional("tls", boolean(), "Whether smtp:// insists on STARTTLS, as it does by default.")};
  if (!secrets) return fields;
  fields.push_back(optional("url", string(1, 4096), "http(s)://, or smtp(s):// for mail."));
  fields.push_back(optional("password", one_line, "With no `user`, a webhook's bearer token."));
  return fields;
}

std::vector<Field> with_identity(std::vector<Field> fields) {
  fields.insert(fields.begin(), {{"name", schema::matching("^[A-Za-z0-9_-]{1,48}$")},
                                 {"type", schema::choice({"webhook", "slack", "mail"})}});
  return fields;
}

Schema channel_schema() {
  std::vector<Field> fields = with_identity(channel_fields(false));
  fields.push_back({"origin", schema::string(), "The URL's scheme, host and port."});
  fields.push_back({"problem", schema::problem().or_null(), "Why the last try failed, if it did."});
  fields.push_back(revision_in_reply());
  for (Field& field : fields) field.presence = Presence::required;
  return schema::object(fields).named("Channel");
}

Schema new_channel_schema() {
  std::vector<Field> fields = with_identity(channel_fields(true));
  std::ranges::find(fields, "url", &Field::name)->presence = Presence::required;
  return schema::object(fields).named("NewChannel");
}

Json without_secrets(const Channel& channel) {
  Json out = channel;
  out.erase("url");
  out.erase("password");
  out["origin"] = channel.origin();
  return out;
}

Json shown(const Channels::Status& status) {
  Json out = with_revision(without_secrets(status.channel));
  out["problem"] = status.problem ? Json(*status.problem) : Json();
  return out;
}

Reply list_channels(Channels& channels) {
  Json list = Json::array();
  for (const Channels::Status& status : channels.all()) list.push_back(shown(status));
  return Reply::json({{"channels", list}});
}

Reply saved_channel(const Channel& channel, Call& call) {
  call.subject = channel.name;
  call.detail = channel.type + " at " + channel.origin();
  return Reply::json(shown({channel}));
}

Reply create_channel(Channels& channels, Call& call) {
  const Channel channel = call.body;
  channels.add(channel);
  return saved_channel(channel, call);
}

Reply change_channel(Channels& channels, Call& call) {
  const auto edit = [&](const Channel& before) {
    require_revision(call, without_secrets(before), "channel", before.name);
    Json merged = before;
    merged.update(call.body);
    Channel channel = merged;
    // Or a stored password could be read, by having it sent elsewhere.
    if (channel.origin() != before.origin()) channel.password = call.body.value("password", "");
    return channel;
  };
  return saved_channel(channels.change(call.path.at("channel"), edit), call);
}

Reply test_channel(Channels& channels, Call& call) {
  send_notification(
      channels.find(call.path.at("channel")),
      {.problem = {.code = "channel.test", .summary = "This is a test."}, .time = now()},
      call.stop);
  return Reply::none();
}

}  // namespace

void add_channel_routes(Routes& routes, Channels& channels) {
  using namespace schema;
  routes.push_back({.id = "list_channels",
                    .method = "GET",
                    .path = "/api/v1/channels",
                    .tag = "Notifications",
                    .summary = "List where notifications are sent",
                    .role = Role::admin,
                    .reply = object({{"channels", array(channel_schema())}}),
                    .home = at_keeper,
                    .handle = [&](Call&) { return list_channels(channels); }});
  routes.push_back({.id = "create_channel",
                    .method = "POST",
                    .path = "/api/v1/channels",
                    .tag = "Notifications",
                    .summary = "Add a channel",
                    .role = Role::admin,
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
       .summary = "Change a channel. With another host or port, it forgets its password",
       .role = Role::admin,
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
                    .role = Role::admin,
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
                    .role = Role::admin,
                    .statuses = {204},
                    .home = at_keeper,
                    .handle = [&](Call& call) { return test_channel(channels, call); }});
}

}  // namespace rowtide::hub
