#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <mysql.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "clients/mysql/connection.h"
#include "clients/mysql/dialect.h"
#include "clients/mysql/patience.h"
#include "clients/mysql/settings.h"
#include "clients/tls/pem_files.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

constexpr std::uint16_t usual_port = 3306;

constexpr auto driver_text_options = std::to_array<std::pair<std::string_view, mysql_option>>({
    {"bind_address", MYSQL_OPT_BIND},
    {"default_auth", MYSQL_DEFAULT_AUTH},
    {"plugin_dir", MYSQL_PLUGIN_DIR},
    {"server_public_key", MYSQL_SERVER_PUBLIC_KEY},
    {"tls_cipher", MYSQL_OPT_SSL_CIPHER},
    {"tls_crl", MYSQL_OPT_SSL_CRL},
    {"tls_version", MARIADB_OPT_TLS_VERSION},
});

void apply_driver_options(MYSQL* handle, const Settings& settings) {
  for (const auto& [name, value] : named_values(settings, "driver_options")) {
    const auto* known =
        std::ranges::find(driver_text_options, name, [](auto& o) { return o.first; });
    if (bool on = false; name == "compress" && absl::SimpleAtob(value, &on)) {
      if (on) mysql_options(handle, MYSQL_OPT_COMPRESS, nullptr);
    } else if (known != driver_text_options.end()) {
      mysql_options(handle, known->second, value.c_str());
    } else {
      throw bad_setting(
          fmt::format("`driver_options` cannot set {} like that.", name),
          fmt::format("Use compress=true, or one of: {}.",
                      sql::list(driver_text_options, [](auto& o) { return o.first; })));
    }
  }
}

// Returns whether the connection must be encrypted.
bool apply_tls(MYSQL* handle, const Settings& settings, const tls::PemFiles& files) {
  std::string mode = settings.text("tls");
  if (mode == "prefer" && settings.has("tls_ca_file")) mode = "verify-ca";
  if (mode == "verify-ca" && !settings.has("tls_ca_file")) {
    throw bad_setting(
        "`tls: verify-ca` needs `tls_ca_file`.",
        "Name the file, or use verify-host, which can trust the system's authorities.");
  }
  const my_bool encrypts = mode != "off" ? 1 : 0;
  const my_bool verifies_host = mode == "verify-host" ? 1 : 0;
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &encrypts);
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies_host);
  // Any other server could be an impostor that asks for the password in the clear.
  if (verifies_host == 0) {
    mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH,
                  "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519");
  }
  if (encrypts == 0) return false;

  const auto pass_on = [&](const std::string& path, mysql_option option) {
    if (!path.empty()) mysql_options(handle, option, path.c_str());
  };
  if (mode != "trust") pass_on(files.authorities(), MYSQL_OPT_SSL_CA);
  pass_on(files.certificate(), MYSQL_OPT_SSL_CERT);
  pass_on(files.key(), MYSQL_OPT_SSL_KEY);
  // Even if it is empty, or OpenSSL would ask at the terminal.
  mysql_options(handle, MARIADB_OPT_TLS_PASSPHRASE, settings.text("tls_key_password").c_str());
  if (mode == "prefer") return false;
  // MYSQL_OPT_SSL_ENFORCE alone lets the driver log in to a server that offers no TLS. Once it has
  // a fingerprint it hangs up first, and an empty one is never compared.
  mysql_options(handle, MARIADB_OPT_TLS_PEER_FP, "");
  return true;
}

// Whether a server has greeted us, and offered none.
bool lacks_tls(const MYSQL& handle) {
  return handle.server_capabilities != 0 && (handle.server_capabilities & CLIENT_SSL) == 0;
}

// Takes the place of the driver's own handler, which would open the file that the server names.
void serve_only(MYSQL* handle, std::optional<std::string_view>& file) {
  using File = std::optional<std::string_view>;
  const auto open = [](void** state, const char* /*name*/, void* offered) {
    *state = offered;
    return static_cast<File*>(offered)->has_value() ? 0 : 1;
  };
  const auto read = [](void* state, char* buffer, unsigned size) {
    std::string_view& rest = **static_cast<File*>(state);
    const std::size_t count = rest.copy(buffer, size);
    rest.remove_prefix(count);
    return static_cast<int>(count);
  };
  const auto explain = [](void* /*state*/, char* buffer, unsigned size) {
    *fmt::format_to_n(buffer, size - 1, "The server asked for a file, and got none.").out = '\0';
    return 2000;
  };
  const unsigned on = 1;
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &on);
  mysql_set_local_infile_handler(
      handle, open, read, [](void* /*state*/) {}, explain, &file);
}

std::int64_t whole_seconds(const Settings& settings, std::string_view name) {
  return std::chrono::ceil<std::chrono::seconds>(settings.duration(name)).count();
}

}  // namespace

std::string address_of(const Host& host) {
  if (host.name.starts_with('/')) return host.name;
  return fmt::format(fmt::runtime(host.name.contains(':') ? "[{}]:{}" : "{}:{}"), host.name,
                     host.port.value_or(usual_port));
}

Connection::Connection(const Endpoint& endpoint, const Host& host, const Dialect& expected,
                       Stop stop)
    : time_limit_(endpoint.settings.duration("connect_timeout")) {
  static std::once_flag library_is_ready;
  std::call_once(library_is_ready, [] { mysql_library_init(0, nullptr, nullptr); });
  handle_.reset(mysql_init(nullptr));
  if (!handle_) throw std::bad_alloc();

  log_in(endpoint, host, stop);
  dialect_ = &expected.recognise(*this, stop);
  set_up_session(endpoint.settings, stop);
  time_limit_ = endpoint.settings.duration("query_timeout");
}

void Connection::log_in(const Endpoint& endpoint, const Host& host, Stop stop) {
  MYSQL* handle = handle_.get();
  apply_driver_options(handle, endpoint.settings);
  const bool is_plain = endpoint.settings.text("tls") == "off";
  const tls::PemFiles files(is_plain ? tls::Files{} : tls::files_in(endpoint.settings));
  const bool needs_tls = apply_tls(handle, endpoint.settings, files);
  serve_only(handle, file_);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  // The driver turns to the hook at once, or under TLS once a read has blocked for this long.
  const unsigned one_second = 1;
  for (const mysql_option limit :
       {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_options(handle, limit, &one_second);
  }
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &Patience::wait);
  const bool is_socket = host.name.starts_with('/');
  const unsigned protocol = is_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);

  const Patience patience(time_limit_, stop);
  const bool is_in =
      mysql_real_connect(handle, is_socket ? "localhost" : host.name.c_str(), endpoint.user.c_str(),
                         endpoint.password.c_str(), endpoint.database.c_str(),
                         host.port.value_or(usual_port), host.name.c_str(), 0) != nullptr;
  throw_if_stopped(stop);
  Diagnostic failure{mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle)};
  if (patience.ran_out()) {
    failure = {2002, "", fmt::format("No answer within {} ms.", time_limit_.count())};
  } else if (needs_tls && (is_in ? mysql_get_ssl_cipher(handle) == nullptr : lacks_tls(*handle))) {
    failure = {2026, "", "The server does not offer TLS."};
  } else if (is_in) {
    const int socket = mysql_get_socket(handle);
    fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);  // Now TLS waits in the hook too.
    return;
  }
  throw ServerError(failure, connect_problem(failure, address_of(host)));
}

void Connection::set_up_session(const Settings& settings, Stop stop) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : named_values(settings, "session_variables")) {
    const bool is_number = !value.empty() && value.find_first_not_of("0123456789.") == value.npos;
    assignments.push_back(fmt::format("{} = {}", name, is_number ? value : literal(value)));
  }
  assignments.insert(
      assignments.end(),
      {"time_zone = '+00:00'", "autocommit = 1",
       fmt::format("lock_wait_timeout = {}", whole_seconds(settings, "lock_timeout")),
       fmt::format("net_write_timeout = {}", whole_seconds(settings, "query_timeout"))});
  for (const std::string_view assignment : dialect_->traits().session) {
    assignments.push_back(
        fmt::format(fmt::runtime(assignment), whole_seconds(settings, "lock_timeout")));
  }
  run("SET SESSION " + sql::list(assignments, {}, ", SESSION "), stop);

  const Rows facts = query("SELECT @@max_allowed_packet, CURRENT_USER()", stop);
  constexpr std::size_t packet_overhead = 128;
  largest_statement_ = std::stoull(std::string(facts[0][0].value())) - packet_overhead;
  const std::string_view user = facts[0][1].value();
  const std::size_t at = user.rfind('@');
  account_ = literal(user.substr(0, at));
  if (at != std::string_view::npos) account_ += '@' + literal(user.substr(at + 1));
}

}  // namespace rowtide::mysql
