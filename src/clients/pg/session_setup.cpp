// Opening and closing a pg::Session.

#include <fmt/core.h>
#include <openssl/x509.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>
#include <map>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "clients/pg/session.h"
#include "clients/tls/loopback.h"
#include "clients/tls/pem_files.h"

namespace rowtide::pg {
namespace {

// Declared settings that libpq knows by the same name.
constexpr std::array libpq_settings{"sslcrl", "channel_binding", "application_name", "sslpassword",
                                    "options"};

// For confined settings, which must not pick up the machine's own credentials. libpq takes an empty
// value as unset, and then looks at its environment variables and files, so each option gets a
// useless value instead. A pooler refuses any `options`, so options_for() blanks that one.
void shut_out_the_machine(const Endpoint& endpoint,
                          std::vector<std::pair<const char*, std::string>>& options) {
  const std::string no_file = "/dev/null/none";
  const std::string user = endpoint.user.empty() ? "rowtide" : endpoint.user;
  const std::map<std::string_view, std::string> in_place_of_empty{
      {"port", "5432"},     {"user", user},          {"dbname", user},     {"password", " "},
      {"sslpassword", " "}, {"sslmode", "prefer"},   {"sslcert", no_file}, {"sslkey", no_file},
      {"sslcrl", no_file},  {"sslrootcert", no_file}};
  for (auto& [name, value] : options) {
    if (value.empty() && in_place_of_empty.contains(name)) value = in_place_of_empty.at(name);
  }
  // With these, the machine's Kerberos ticket is good for no service.
  options.insert(options.end(), {{"gssencmode", "disable"}, {"krbsrvname", "none"}});
}

bool has_variable(const Settings& settings, const char* name) {
  return !settings.is_confined() && std::getenv(name) != nullptr;
}

// Under its own default, `prefer`, libpq goes on in the clear when a certificate fails its check.
std::string ssl_mode(const Settings& settings, const Host& host, const Flavour& flavour) {
  if (std::string chosen = settings.text("sslmode"); !chosen.empty()) return chosen;
  if (flavour.verifies_by_default) return tls::is_loopback(host.name) ? "require" : "verify-full";
  const bool is_open = !has_variable(settings, "PGSSLMODE");
  return is_open && !settings.text("sslrootcert").empty() ? "verify-ca" : "";
}

// Whether the user has given libpq authorities in one of its own ways.
bool libpq_has_authorities(const Settings& settings) {
  if (has_variable(settings, "PGSSLROOTCERT")) return true;
  return has_variable(settings, "HOME") &&
         access(fmt::format("{}/.postgresql/root.crt", std::getenv("HOME")).c_str(), F_OK) == 0;
}

// Before version 16, libpq knows the system's authorities only if it is given their file.
std::string authorities_for(const Settings& settings, const std::string& mode,
                            const Flavour& flavour, const tls::PemFiles& files) {
  if (!files.authorities().empty() || !flavour.verifies_by_default || mode != "verify-full" ||
      libpq_has_authorities(settings)) {
    return files.authorities();
  }
  const char* const chosen = std::getenv(X509_get_default_cert_file_env());
  return chosen != nullptr ? chosen : X509_get_default_cert_file();
}

auto options_for(const Endpoint& endpoint, const Host& host, const Flavour& flavour,
                 const tls::PemFiles& files) {
  const std::optional<std::uint16_t> port = host.port ? host.port : flavour.usual_port;
  const std::string mode = ssl_mode(endpoint.settings, host, flavour);
  std::vector<std::pair<const char*, std::string>> options{
      {"host", host.name},
      {"port", port ? std::to_string(*port) : ""},
      {"user", endpoint.user},
      {"password", endpoint.password},
      {"dbname", endpoint.database},
      {"sslmode", mode},
      {"sslrootcert", authorities_for(endpoint.settings, mode, flavour, files)},
      {"sslcert", files.certificate()},
      {"sslkey", files.key()},
      {"client_encoding", "UTF8"},
      {"keepalives_idle", "15"},
      {"keepalives_interval", "5"},
      {"keepalives_count", "6"},
      {"tcp_user_timeout", std::to_string(endpoint.settings.duration("query_timeout").count())},
  };
  for (const char* name : libpq_settings) options.emplace_back(name, endpoint.settings.text(name));
  if (endpoint.settings.is_confined()) shut_out_the_machine(endpoint, options);
  // libpq reads the first `dbname` as a connection string, which alone can set a value to nothing.
  options.insert(options.begin(),
                 {"dbname", endpoint.settings.is_confined() ? "options=''" : "keepalives=1"});
  return options;
}

// PQcancel() has no time limit, so it gets a thread that can be left behind.
void cancel_statement(PGconn* connection) {
  std::packaged_task<void()> task(
      [cancel = Handle<PGcancel, PQfreeCancel>(PQgetCancel(connection))] {
        std::array<char, 256> ignored{};
        PQcancel(cancel.get(), ignored.data(), ignored.size());
      });
  const std::future<void> done = task.get_future();
  std::thread thread(std::move(task));
  if (done.wait_for(std::chrono::milliseconds(300)) == std::future_status::ready) {
    thread.join();
  } else {
    thread.detach();
  }
}

}  // namespace

Session::Session(const Endpoint& endpoint, const Flavour& flavour, const Options& options,
                 Stop stop)
    : flavour_(flavour),
      server_(to_string(endpoint)),
      time_limit_(endpoint.settings.duration("connect_timeout")) {
  const std::vector<Host> hosts = endpoint.hosts.empty() ? std::vector<Host>(1) : endpoint.hosts;
  const Settings& settings = endpoint.settings;
  const tls::PemFiles files({.authorities = settings.text("sslrootcert"),
                             .authorities_password = settings.text("sslrootpassword"),
                             .certificate = settings.text("sslcert"),
                             .key = settings.text("sslkey"),
                             .key_password = settings.text("sslpassword")});
  const bool guards_password =
      settings.text("sslmode").empty() && !has_variable(settings, "PGSSLMODE");
  for (const Host& host : hosts) {
    Options all = options_for(endpoint, host, flavour, files);
    all.insert(all.end(), options.begin(), options.end());
    try {
      connect(all, guards_password, stop);
      break;
    } catch (const Error& error) {
      if (&host == &hosts.back() || error.problem().retry != Retry::with_backoff) throw;
    }
  }
}

void Session::mark_ready(const Endpoint& endpoint) {
  time_limit_ = endpoint.settings.duration("query_timeout");
}

Session::~Session() {
  if (PQtransactionStatus(handle()) != PQTRANS_ACTIVE) return;
  try {
    cancel_statement(handle());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // With no thread to spare, the server finds out when it next writes to the closed socket.
  }
}

void Session::connect(const Options& options, bool guards_password, Stop stop) {
  std::vector<const char*> names(options.size() + 1);
  std::vector<const char*> values(options.size() + 1);
  for (std::size_t i = 0; i < options.size(); ++i) {
    names[i] = options[i].first;
    values[i] = options[i].second.c_str();
  }
  handle_.reset(PQconnectStartParams(names.data(), values.data(), /*expand_dbname=*/1));
  if (!handle_) throw std::bad_alloc{};
  PQsetNoticeProcessor(
      handle(), [](void*, const char*) {}, nullptr);
  // The only way to learn the SQLSTATE of a refused connection.
  PQsetErrorVerbosity(handle(), PQERRORS_VERBOSE);

  const auto no_answer = [&] {
    return Error(flavour_.connect_problem(
        fmt::format("No answer within connect_timeout ({} ms).", time_limit_.count()), server_));
  };
  Clock::time_point deadline = Clock::now() + time_limit_;
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
    if (PQstatus(handle()) == CONNECTION_BAD) {
      throw Error(flavour_.connect_problem(PQerrorMessage(handle()), server_));
    }
    if (poll_socket(state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline, stop)) {
      if (guards_password && state == PGRES_POLLING_READING) refuse_clear_password(deadline, stop);
      state = PQconnectPoll(handle());
    } else if (Clock::now() >= deadline) {
      if (PQstatus(handle()) != CONNECTION_STARTED) throw no_answer();
      // Here libpq has no time limit. It turns to the name's next address once this one has failed.
      shutdown(PQsocket(handle()), SHUT_RDWR);
      state = PQconnectPoll(handle());
      if (state == PGRES_POLLING_FAILED) throw no_answer();
      deadline = Clock::now() + time_limit_;
    }
  }
  PQsetErrorVerbosity(handle(), PQERRORS_TERSE);
  require(PQsetnonblocking(handle(), 1) == 0 ? 1 : 0);
}

// Before version 16, libpq answers whatever login the server asks for. So this looks at the request
// before libpq reads it.
void Session::refuse_clear_password(Clock::time_point deadline, Stop stop) const {
  using namespace std::string_view_literals;
  constexpr std::string_view request =
      "R\0\0\0\x08\0\0\0\x03"sv;                     // AuthenticationCleartextPassword
  const std::string address = PQhostaddr(handle());  // Empty for a socket file.
  if (PQstatus(handle()) != CONNECTION_AWAITING_RESPONSE || PQsslInUse(handle()) != 0 ||
      address.empty() || tls::is_loopback(address)) {
    return;
  }
  std::array<char, request.size()> bytes{};
  for (std::size_t size = 0; size < request.size() && Clock::now() < deadline;) {
    throw_if_stopped(stop);
    if (size > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const ssize_t peeked = recv(socket(), bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
    if (peeked <= 0) return;
    size = static_cast<std::size_t>(peeked);
    if (!request.starts_with(std::string_view(bytes.data(), size))) return;
  }
  throw Error(
      {.code = "postgres.password_in_clear",
       .summary = fmt::format("Rowtide will not send the password to {} in the clear.", server_),
       .cause = "The server asks for the password itself, on a connection without TLS.",
       .fix = "Turn on TLS on the server, or use scram-sha-256 in pg_hba.conf. If the network "
              "is safe, set `sslmode: disable`."});
}

bool Session::reusable() {
  // A server only speaks to an idle session to end it.
  pollfd socket{.fd = PQsocket(handle()), .events = POLLIN};
  return has_tenure() && is_between_transactions() &&
         PQpipelineStatus(handle()) == PQ_PIPELINE_OFF && poll(&socket, 1, 0) == 0;
}

std::string Session::reported(const char* setting) const {
  const char* const value = PQparameterStatus(handle(), setting);
  return value == nullptr ? "" : value;
}

}  // namespace rowtide::pg
