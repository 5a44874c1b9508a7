#include "clients/mysql/connection.h"

#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/handle.h"
#include "clients/mysql/patience.h"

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
  constexpr unsigned binary_charset = 63;  // Which numbers and times have too.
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

}  // namespace

void Connection::Close::operator()(MYSQL* handle) const noexcept { mysql_close(handle); }

void Connection::Close::operator()(MYSQL_STMT* statement) const noexcept {
  mysql_stmt_close(statement);
}

Connection::~Connection() = default;

std::string_view Connection::server_version() const { return mysql_get_server_info(handle_.get()); }

void Connection::call(const std::function<bool()>& driver, Stop stop, MYSQL_STMT* statement) {
  const Patience patience(time_limit_, stop);
  if (!stop.stop_requested() && driver()) return;
  if (stop.stop_requested() || patience.ran_out()) {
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
    const Patience patience(time_limit_, stop);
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

bool Connection::reusable() const {
  if (abandoned_ || (handle_->server_status & SERVER_STATUS_IN_TRANS) != 0) return false;
  if (!tenure_.holds()) return false;
  // An idle server speaks only to say goodbye.
  pollfd watched{.fd = mysql_get_socket(handle_.get()), .events = POLLIN};
  return watched.fd >= 0 && poll(&watched, 1, 0) == 0;
}

void Connection::abandon() noexcept {
  abandoned_ = true;
  if (const int socket = mysql_get_socket(handle_.get()); socket >= 0) shutdown(socket, SHUT_RDWR);
}

}  // namespace rowtide::mysql
