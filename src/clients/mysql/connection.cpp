#include "clients/mysql/connection.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "base/handle.h"
#include "clients/mysql/dialect.h"
#include "clients/mysql/settings.h"
#include "clients/mysql/wait_limit.h"
#include "clients/tls/pem_files.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

constexpr std::size_t most_prepared = 16;

Problem silence(std::chrono::milliseconds limit) {
  return {.code = "mysql.timeout",
          .summary = "The server did not answer in time.",
          .cause = fmt::format("It was silent for {} ms.", limit.count()),
          .fix = "Rowtide tries again. If the server is only slow, raise `query_timeout`.",
          .retry = Retry::with_backoff};
}

Spelling spelling_in(const MYSQL_FIELD& field) {
  constexpr unsigned binary_charset = 63;  // Numbers and times have it too.
  if (IS_NUM(field.type)) return Spelling::number;
  const bool is_string = field.type >= MYSQL_TYPE_TINY_BLOB || field.type == MYSQL_TYPE_BIT;
  return is_string && field.charsetnr == binary_charset ? Spelling::bytes : Spelling::text;
}

std::vector<Connection::Heading> headings_of(MYSQL_RES& result) {
  std::vector<Connection::Heading> headings;
  while (const MYSQL_FIELD* field = mysql_fetch_field(&result)) {
    headings.push_back({{field->name, field->name_length}, spelling_in(*field)});
  }
  return headings;
}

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
  // A server whose name is not verified could be an impostor that asks for the password in the
  // clear.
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
  // The passphrase is set even if it is empty, or OpenSSL would ask for one at the terminal.
  mysql_options(handle, MARIADB_OPT_TLS_PASSPHRASE, settings.text("tls_key_password").c_str());
  if (mode == "prefer") return false;
  // MYSQL_OPT_SSL_ENFORCE alone lets the driver log in to a server that offers no TLS. Once it has
  // a fingerprint it hangs up first, and an empty one is never compared.
  mysql_options(handle, MARIADB_OPT_TLS_PEER_FP, "");
  return true;
}

// Whether the server's greeting has arrived, and offered no TLS.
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

std::string lock_assignments(const Traits& traits, std::chrono::seconds limit) {
  const auto assign = [&](std::string_view name) {
    return fmt::format("{} = {}", name, limit.count());
  };
  return sql::list(traits.lock_timeouts, assign, ", SESSION ");
}

std::int64_t whole_seconds(const Settings& settings, std::string_view name) {
  return std::chrono::ceil<std::chrono::seconds>(settings.duration(name)).count();
}

}  // namespace

void Connection::Close::operator()(MYSQL* handle) const noexcept { mysql_close(handle); }

void Connection::Close::operator()(MYSQL_STMT* statement) const noexcept {
  mysql_stmt_close(statement);
}

Connection::~Connection() = default;

std::string_view Connection::server_version() const { return mysql_get_server_info(handle_.get()); }

void Connection::call(const std::function<bool()>& driver, Stop stop, MYSQL_STMT* statement) {
  const WaitLimit wait_limit(time_limit_, stop);
  if (!stop.stop_requested() && driver()) return;
  if (stop.stop_requested() || wait_limit.ran_out()) {
    abandon();
    throw_if_stopped(stop);
    throw Error(silence(time_limit_));
  }
  MYSQL* handle = handle_.get();
  const Diagnostic failure =
      statement == nullptr
          ? Diagnostic{mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle)}
          : Diagnostic{mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                       mysql_stmt_error(statement)};
  if (ends_session(failure)) abandon();
  throw ServerError(failure);
}

Connection::Outcome Connection::run(std::string_view statement, Stop stop) {
  visit(
      statement, [](Row) {}, stop);
  return {mysql_affected_rows(handle_.get()), mysql_warning_count(handle_.get())};
}

Rows Connection::query(std::string_view statement, Stop stop) {
  Rows rows;
  const auto keep = [&](Row row) {
    if (rows.empty()) rows = Rows(row.size());
    rows.append_copy(row);
  };
  visit(statement, keep, stop);
  return rows;
}

void Connection::visit(std::string_view statement, const std::function<void(Row)>& visitor,
                       Stop stop) {
  visit(statement, nullptr, visitor, stop);
}

void Connection::visit(std::string_view statement, const HeadingsVisitor& headings_visitor,
                       const std::function<void(Row)>& visitor, Stop stop) {
  MYSQL* handle = handle_.get();
  call([&] { return mysql_real_query(handle, statement.data(), statement.size()) == 0; }, stop);
  std::vector<Cell> cells(mysql_field_count(handle));
  if (cells.empty()) return;

  Handle<MYSQL_RES, mysql_free_result> result;
  MYSQL_ROW values = nullptr;
  const std::function<bool()> fetch = [&] {
    if (!result) result.reset(mysql_use_result(handle));
    values = result ? mysql_fetch_row(result.get()) : nullptr;
    return values != nullptr || mysql_errno(handle) == 0;
  };
  try {
    if (headings_visitor) {
      result.reset(mysql_use_result(handle));
      if (!result) throw std::bad_alloc();
      headings_visitor(headings_of(*result));
    }
    for (call(fetch, stop); values != nullptr; call(fetch, stop)) {
      const unsigned long* sizes = mysql_fetch_lengths(result.get());
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = values[i] == nullptr ? Cell::null() : Cell({values[i], sizes[i]});
      }
      visitor(cells);
    }
  } catch (...) {
    abandon();  // Freeing the result would read all the rest of it.
    throw;
  }
}

MYSQL_STMT* Connection::prepare(const std::string& statement, Stop stop) {
  if (const auto found = prepared_.find(statement); found != prepared_.end()) {
    return found->second.get();
  }
  if (prepared_.size() >= most_prepared) {
    const WaitLimit wait_limit(time_limit_, stop);
    prepared_.clear();
  }
  std::unique_ptr<MYSQL_STMT, Close> fresh(mysql_stmt_init(handle_.get()));
  if (!fresh) throw std::bad_alloc();
  call([&] { return mysql_stmt_prepare(fresh.get(), statement.data(), statement.size()) == 0; },
       stop, fresh.get());
  return prepared_.emplace(statement, std::move(fresh)).first->second.get();
}

Connection::Outcome Connection::run_prepared(const std::string& statement, const Rows& parameters,
                                             std::span<const Spelling> spellings, Stop stop) {
  std::vector<MYSQL_BIND> bindings;
  bindings.reserve(parameters.size() * parameters.width());
  for (const Row row : parameters) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      MYSQL_BIND& binding = bindings.emplace_back();
      binding.buffer_type = spellings[i] == Spelling::bytes ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
      if (row[i].is_null()) binding.buffer_type = MYSQL_TYPE_NULL;
      binding.buffer = const_cast<char*>(row[i].value().data());  // It is only read.
      binding.buffer_length = row[i].value().size();
      binding.length = &binding.buffer_length;
    }
  }
  MYSQL_STMT* prepared = prepare(statement, stop);
  const auto execute = [&] {
    return mysql_stmt_bind_param(prepared, bindings.data()) == 0 &&
           mysql_stmt_execute(prepared) == 0;
  };
  call(execute, stop, prepared);
  return {mysql_stmt_affected_rows(prepared), mysql_warning_count(handle_.get())};
}

Connection::Outcome Connection::load(std::string_view statement, std::string_view file, Stop stop) {
  const auto withdraw = [](Connection* self) { self->file_.reset(); };
  const std::unique_ptr<Connection, decltype(withdraw)> offer(this, withdraw);
  file_ = file;
  return run(statement, stop);
}

std::vector<Diagnostic> Connection::warnings(Stop stop) {
  std::vector<Diagnostic> all;
  for (const Row row : query("SHOW WARNINGS", stop)) {
    all.push_back({.number = static_cast<unsigned>(std::stoul(std::string(row[1].value()))),
                   .message = std::string(row[2].value())});
  }
  return all;
}

void Connection::limit_lock_waits(std::chrono::milliseconds limit, Stop stop) {
  using namespace std::chrono_literals;
  std::chrono::seconds wanted = usual_lock_wait_;
  if (limit > 0ms) {
    const bool skips_wait = limit < 1s && dialect_->traits().has_zero_lock_wait;
    wanted = skips_wait ? 0s : std::min(wanted, std::chrono::ceil<std::chrono::seconds>(limit));
  }
  if (wanted == lock_wait_) return;
  run("SET SESSION " + lock_assignments(dialect_->traits(), wanted), stop);
  lock_wait_ = wanted;
}

bool Connection::reusable() const {
  if (abandoned_ || (handle_->server_status & SERVER_STATUS_IN_TRANS) != 0) return false;
  if (!has_tenure()) return false;
  // A server sends something to an idle connection only to end it.
  pollfd watched{.fd = mysql_get_socket(handle_.get()), .events = POLLIN};
  return watched.fd >= 0 && poll(&watched, 1, 0) == 0;
}

void Connection::abandon() noexcept {
  abandoned_ = true;
  if (const int socket = mysql_get_socket(handle_.get()); socket >= 0) shutdown(socket, SHUT_RDWR);
}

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
  // The driver calls WaitLimit::wait() at once, or under TLS once a read has blocked for this long.
  const unsigned one_second = 1;
  for (const mysql_option limit :
       {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_options(handle, limit, &one_second);
  }
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &WaitLimit::wait);
  const bool is_socket = host.name.starts_with('/');
  const unsigned protocol = is_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);

  const WaitLimit wait_limit(time_limit_, stop);
  const bool is_in =
      mysql_real_connect(handle, is_socket ? "localhost" : host.name.c_str(), endpoint.user.c_str(),
                         endpoint.password.c_str(), endpoint.database.c_str(),
                         host.port.value_or(usual_port), host.name.c_str(), 0) != nullptr;
  throw_if_stopped(stop);
  Diagnostic failure{mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle)};
  if (wait_limit.ran_out()) {
    failure = {2002, "", fmt::format("No answer within {} ms.", time_limit_.count())};
  } else if (needs_tls && (is_in ? mysql_get_ssl_cipher(handle) == nullptr : lacks_tls(*handle))) {
    failure = {2026, "", "The server does not offer TLS."};
  } else if (is_in) {
    const int socket = mysql_get_socket(handle);
    fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);  // So TLS waits in the hook too.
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
  assignments.insert(assignments.end(), {"time_zone = '+00:00'", "autocommit = 1",

                                         fmt::format("net_write_timeout = {}",
                                                     whole_seconds(settings, "query_timeout"))});
  for (const std::string_view assignment : dialect_->traits().session) {
    assignments.emplace_back(assignment);
  }
  lock_wait_ = usual_lock_wait_ = std::chrono::seconds(whole_seconds(settings, "lock_timeout"));
  assignments.push_back(lock_assignments(dialect_->traits(), lock_wait_));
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
