#include "connectors/mongodb/connection.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <map>

#include "base/percent.h"
#include "base/random_id.h"
#include "clients/tls/loopback.h"
#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/socket.h"

namespace rowtide::mongodb {
namespace {

using Uri = Handle<mongoc_uri_t, mongoc_uri_destroy>;

// Some failures, such as a bad certificate file, are explained only in libmongoc's log.
thread_local std::string last_logged_error;  // NOLINT(*-avoid-non-const-global-variables)

void remember_error(mongoc_log_level_t level, const char* /*domain*/, const char* message,
                    void* /*context*/) {
  if (level <= MONGOC_LOG_LEVEL_ERROR) last_logged_error = message;
}

std::string_view bytes_of(const bson_t& value) {
  return {reinterpret_cast<const char*>(bson_get_data(&value)), value.len};
}

std::string host_in_uri(const Host& host) {
  if (host.name.contains(':') && !host.name.starts_with('/')) {
    return fmt::format("[{}]:{}", host.name, host.port.value_or(MONGOC_DEFAULT_PORT));
  }
  const bool is_socket = host.name.starts_with('/');
  std::string name = host.name;
  if (is_socket && !name.ends_with(".sock")) {
    name += fmt::format("/mongodb-{}.sock", host.port.value_or(MONGOC_DEFAULT_PORT));
  }
  const std::string encoded = percent_encoded(name);
  return host.port && !is_socket ? fmt::format("{}:{}", encoded, *host.port) : encoded;
}

// Only the hosts are spelled out, so that no error about the URI can quote a secret.
Uri uri_of_hosts(const Endpoint& endpoint) {
  const std::string hosts = absl::StrJoin(
      endpoint.hosts, ",", [](std::string* out, const Host& host) { *out += host_in_uri(host); });
  bson_error_t error;
  Uri uri(mongoc_uri_new_with_error((endpoint.scheme + "://" + hosts).c_str(), &error));
  if (!uri) throw Error(settings_problem(error.message));
  return uri;
}

// libmongoc crashes on a SCRAM login with no password.
void require_whole_login(const Endpoint& endpoint) {
  const std::string mechanism = endpoint.settings.text("auth_mechanism");
  if (mechanism == "MONGODB-X509" || (mechanism.empty() && endpoint.user.empty())) return;
  if (endpoint.user.empty() || endpoint.password.empty()) {
    throw Error(settings_problem("A login needs both a user and a password."));
  }
}

// Of the mechanisms, only PLAIN sends the password itself.
void refuse_clear_password(const Endpoint& endpoint) {
  if (endpoint.settings.text("auth_mechanism") != "PLAIN" || endpoint.settings.has("tls") ||
      std::ranges::all_of(endpoint.hosts, tls::is_loopback, &Host::name)) {
    return;
  }
  throw Error(
      {.code = "mongodb.password_in_clear",
       .summary = fmt::format("Rowtide will not send the password to {} in the clear.",
                              to_string(endpoint)),
       .cause = "`auth_mechanism: PLAIN` sends the password itself, and `tls` is not set.",
       .fix =
           "Set `tls: true`. If the server has no TLS and the network is safe, set `tls: false`."});
}

Uri make_uri(const Endpoint& endpoint) {
  require_whole_login(endpoint);
  Uri uri = uri_of_hosts(endpoint);
  const Settings& settings = endpoint.settings;
  const auto set_text = [&](std::string_view name, auto setter, const std::string& value) {
    if (value.empty() || setter(uri.get(), value.c_str())) return;
    throw Error(settings_problem(fmt::format("The driver does not accept the {}.", name)));
  };
  const auto set_duration = [&](const char* option, std::chrono::milliseconds duration) {
    mongoc_uri_set_option_as_int32(uri.get(), option, static_cast<std::int32_t>(duration.count()));
  };
  const auto set_replica_set = [](mongoc_uri_t* target, const char* name) {
    return mongoc_uri_set_option_as_utf8(target, MONGOC_URI_REPLICASET, name);
  };
  std::string name(application_name);
  if (settings.has("app_name")) name += " " + settings.text("app_name");

  set_text("user", mongoc_uri_set_username, endpoint.user);
  set_text("password", mongoc_uri_set_password, endpoint.password);
  set_text("database", mongoc_uri_set_database, endpoint.database);
  set_text("`auth_source`", mongoc_uri_set_auth_source, settings.text("auth_source"));
  set_text("`auth_mechanism`", mongoc_uri_set_auth_mechanism, settings.text("auth_mechanism"));
  set_text("`replica_set`", set_replica_set, settings.text("replica_set"));
  set_text("`app_name`", mongoc_uri_set_appname, name);
  set_text("`compressors`", mongoc_uri_set_compressors,
           absl::StrJoin(settings.list("compressors"), ","));

  // The server gets the time to say that a command ran out of time.
  constexpr std::chrono::seconds time_to_answer(5);
  set_duration(MONGOC_URI_CONNECTTIMEOUTMS, settings.duration("connect_timeout"));
  set_duration(MONGOC_URI_SOCKETTIMEOUTMS, settings.duration("timeout") + time_to_answer);
  mongoc_uri_set_option_as_bool(uri.get(), MONGOC_URI_DIRECTCONNECTION,
                                settings.flag("direct_connection"));
  if (settings.has("tls")) {
    mongoc_uri_set_option_as_bool(uri.get(), MONGOC_URI_TLS, settings.flag("tls"));
  } else if (settings.has("tls_ca_file") || settings.has("tls_certificate_key_file") ||
             settings.flag("tls_allow_invalid_hostnames") ||
             settings.flag("tls_allow_invalid_certificates")) {
    mongoc_uri_set_option_as_bool(uri.get(), MONGOC_URI_TLS, true);
  }
  if (!mongoc_uri_get_tls(uri.get())) refuse_clear_password(endpoint);
  return uri;
}

constexpr std::size_t uuid_size = 16;

// Other pipelines and later releases recognise marked writes by this prefix, so it must not change.
// No random UUID starts with it, because the seventh byte of one holds the version 4.
constexpr std::string_view session_mark = "rowtide";

std::string start_of_marked(std::string_view owner) {
  std::string start(session_mark);
  append_number(start, XXH32(owner.data(), owner.size(), 0));
  return start;
}

}  // namespace

// All that touches libmongoc, kept out of the header.
struct Connection::Driver {
  explicit Driver(const Endpoint& endpoint)
      : connect_timeout(endpoint.settings.duration("connect_timeout")),
        ca_file(endpoint.settings.text("tls_ca_file")),
        key_file(endpoint.settings.text("tls_certificate_key_file")),
        key_password(endpoint.settings.text("tls_certificate_key_password")),
        tls{.pem_file = key_file.empty() ? nullptr : key_file.c_str(),
            .pem_pwd = key_password.c_str(),  // Never null, or OpenSSL would ask the terminal.
            .ca_file = ca_file.empty() ? nullptr : ca_file.c_str(),
            .weak_cert_validation = endpoint.settings.flag("tls_allow_invalid_certificates"),
            .allow_invalid_hostname = endpoint.settings.flag("tls_allow_invalid_hostnames") ||
                                      endpoint.settings.flag("tls_allow_invalid_certificates")} {}

  // libmongoc's stream initiator. It returns a dead socket in place of null, because libmongoc 1.23
  // deadlocks on null while it retries a member that it had reached before.
  static mongoc_stream_t* open_stream(const mongoc_uri_t* uri, const mongoc_host_list_t* host,
                                      void* context, bson_error_t* /*error*/) noexcept {
    Driver& self = *static_cast<Driver*>(context);
    bson_error_t error;
    Stream stream = open_socket(*host, self.connect_timeout, self.stop, error);
    if (stream && mongoc_uri_get_tls(uri)) stream = self.encrypt(std::move(stream), *host, error);
    if (stream) return stream.release();
    self.unreachable[host->host_and_port] = error.message;
    return dead_socket(self.stop).release();
  }

  Stream encrypt(Stream socket, const mongoc_host_list_t& host, bson_error_t& error) const {
    mongoc_ssl_opt_t options = tls;
    // The TLS stream takes over the socket only if it can be made.
    mongoc_stream_t* const base = socket.release();
    Stream encrypted(mongoc_stream_tls_new_with_hostname(base, host.host, &options, 1));
    if (!encrypted) {
      socket.reset(base);
      bson_set_error(&error, MONGOC_ERROR_STREAM, MONGOC_ERROR_STREAM_SOCKET,
                     "Cannot use the TLS files: %s", last_logged_error.c_str());
      return nullptr;
    }
    const auto timeout = static_cast<std::int32_t>(connect_timeout.count());
    if (!mongoc_stream_tls_handshake_block(encrypted.get(), host.host, timeout, &error))
      return nullptr;
    return encrypted;
  }

  // libmongoc sees only that a dead socket is closed, so this supplies the reasons.
  std::string explain(const bson_error_t& error) const {
    if (error.domain != MONGOC_ERROR_SERVER_SELECTION || unreachable.empty()) return error.message;
    return "No suitable servers found: " +
           absl::StrJoin(unreachable, "; ",
                         [](std::string* out, const auto& one) { *out += one.second; });
  }

  // Adds the session and its server to a command's options. The first call selects that server.
  bool name_session(const SessionId& id, bson_t& options, bson_error_t& error) {
    if (!session) {
      const Handle<mongoc_server_description_t, mongoc_server_description_destroy> primary(
          mongoc_client_select_server(client.get(), /*for_writes=*/true, nullptr, &error));
      if (!primary) return false;
      server_id = static_cast<std::int32_t>(mongoc_server_description_id(primary.get()));
      session.reset(mongoc_client_start_session(client.get(), nullptr, &error));
      if (!session) return false;
    }
    // libmongoc puts a session id of its own making in each command, and has no call to choose one.
    // So this overwrites libmongoc's copy of the id, which is safe because it only ever sends it.
    const std::string_view lsid = bytes_of(*mongoc_client_session_get_lsid(session.get()));
    const std::string_view uuid =
        BsonView{BsonType::document, lsid}["id"].binary(uuid_subtype).value();
    id.bytes.copy(const_cast<char*>(uuid.data()), uuid.size());  // NOLINT(*-const-cast)
    bson_append_int32(&options, "serverId", -1, server_id);
    return mongoc_client_session_append(session.get(), &options, &error);
  }

  bool exchange(const SessionId* id, const char* database, const bson_t& request, bson_t& reply,
                bson_error_t& error) {
    if (id == nullptr) {
      return mongoc_client_command_simple(client.get(), database, &request, nullptr, &reply,
                                          &error);
    }
    bson_t options;
    bson_init(&options);
    const absl::Cleanup free_options = [&options] { bson_destroy(&options); };
    if (!name_session(*id, options, error)) {
      bson_init(&reply);
      return false;
    }
    return mongoc_client_command_with_opts(client.get(), database, &request, nullptr, &options,
                                           &reply, &error);
  }

  std::chrono::milliseconds connect_timeout;
  std::string ca_file;
  std::string key_file;
  std::string key_password;
  mongoc_ssl_opt_t tls;
  std::stop_token stop;  // Of the call in progress.
  // Why connecting failed during the call in progress, by host.
  std::map<std::string, std::string> unreachable;
  Handle<mongoc_client_t, mongoc_client_destroy> client;
  Handle<mongoc_client_session_t, mongoc_client_session_destroy> session;
  std::int32_t server_id = 0;  // The server that gets all commands in a session.
};

void prepare_driver() {
  mongoc_log_set_handler(remember_error, nullptr);
  // Loading libmongoc makes this file of counters, which a killed process would leave behind.
  ::shm_unlink(fmt::format("/mongoc-{}", ::getpid()).c_str());
}

Connection::Connection(const Endpoint& endpoint) : driver_(std::make_unique<Driver>(endpoint)) {
  const Uri uri = make_uri(endpoint);
  bson_error_t error;
  driver_->client.reset(mongoc_client_new_from_uri_with_error(uri.get(), &error));
  mongoc_client_t* const client = driver_->client.get();
  if (client == nullptr) {
    const bool from_dns = error.domain == MONGOC_ERROR_STREAM;
    throw Error(from_dns ? connection_problem(error.message) : settings_problem(error.message));
  }
  mongoc_client_set_error_api(client, MONGOC_ERROR_API_VERSION_2);
  if (mongoc_uri_get_tls(uri.get())) mongoc_client_set_ssl_opts(client, &driver_->tls);
  mongoc_client_set_stream_initiator(client, Driver::open_stream, driver_.get());
}

Connection::~Connection() {
  // libmongoc ends its sessions on the server, which may be dead. A triggered stop keeps that from
  // waiting.
  const std::stop_source now;
  now.request_stop();
  driver_->stop = now.get_token();
}

Bson Connection::run(const std::string& database, BsonView command, Stop stop) {
  return send(nullptr, database, command, stop);
}

Bson Connection::run_in(const SessionId& session, const std::string& database, BsonView command,
                        Stop stop) {
  return send(&session, database, command, stop);
}

Bson Connection::send(const SessionId* session, const std::string& database, BsonView command,
                      Stop stop) {
  throw_if_stopped(stop);
  driver_->stop = stop;
  driver_->unreachable.clear();
  bson_t request;
  bson_init_static(&request, reinterpret_cast<const std::uint8_t*>(command.bytes.data()),
                   command.bytes.size());
  bson_t reply;
  bson_error_t error;
  const bool succeeded = driver_->exchange(session, database.c_str(), request, reply, error);
  const absl::Cleanup free_reply = [&reply] { bson_destroy(&reply); };
  if (succeeded) return BsonView{BsonType::document, bytes_of(reply)};

  // The connection is replaced, because a new client looks for the primary at once, whereas this
  // one would wait out libmongoc's cool-down.
  reusable_ = false;
  throw_if_stopped(stop);
  if (error.domain == MONGOC_ERROR_SERVER) {
    Refusal refusal(error.code, error.message);
    reusable_ = refusal.problem().retry != Retry::with_backoff || refusal.code() == write_conflict;
    throw std::move(refusal);
  }
  // libmongoc also files a connection that broke during the login under this code.
  if (error.domain == MONGOC_ERROR_CLIENT && error.code == MONGOC_ERROR_CLIENT_AUTHENTICATE &&
      !std::string_view(error.message).contains("socket error")) {
    const mongoc_uri_t* uri = mongoc_client_get_uri(driver_->client.get());
    throw Error(login_problem(error.message, mongoc_uri_get_auth_source(uri)));
  }
  throw Error(connection_problem(driver_->explain(error)));
}

SessionId SessionId::random() { return {absl::HexStringToBytes(random_id())}; }

SessionId SessionId::marked(std::string_view owner) {
  return {(start_of_marked(owner) + random().bytes).substr(0, uuid_size)};
}

Bson SessionId::all_marked_by(std::string_view owner) {
  const auto filled_with = [&](char byte) {
    std::string id = start_of_marked(owner);
    id.resize(uuid_size, byte);
    return binary(uuid_subtype, id);
  };
  return document({{"$gte", filled_with('\0')}, {"$lte", filled_with('\xFF')}});
}

bool is_marked_session(BsonView lsid) {
  return lsid["id"].binary(uuid_subtype).value_or("").starts_with(session_mark);
}

}  // namespace rowtide::mongodb
