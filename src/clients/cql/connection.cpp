#include "clients/cql/connection.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "clients/cql/transport.h"

namespace rowtide::cql {

void Connection::Close::operator()(Channel* channel) const {
  channel->close({Fault::connection_lost, "The connection is no longer needed."});
}

Connection::Connection(Transport& transport, Address address, Version version,
                       const ClusterOptions& options, Stop stop)
    : address_(std::move(address)), timeout_(options.timeout) {
  const std::shared_ptr<Channel> opened = transport.open(address_, version);
  channel_ = {opened.get(), Close{opened}};
  try {
    log_in(options, stop);
  } catch (const Failure& failure) {
    if (!is_transient(failure.fault())) throw;
    throw Failure(Fault::cannot_connect, failure.what());
  }
}

void Connection::log_in(const ClusterOptions& options, Stop stop) const {
  const Opcode greeting = call(startup_request(), options.connect_timeout, stop).opcode;
  if (greeting == Opcode::ready) return;
  if (greeting != Opcode::authenticate) {
    throw Failure(Fault::malformed, "The node neither accepts the connection nor refuses it.");
  }
  // A node that authenticates by the client's certificate also asks for a login, and ignores it.
  const bool has_certificate = options.tls && !options.tls->certificate_file.empty();
  if (options.user.empty() && !has_certificate) {
    throw Failure(Fault::login, "The node asks for a user and a password.");
  }
  if (!options.tls && options.takes_clear_password &&
      !options.takes_clear_password(address_.host)) {
    throw Failure(Fault::password_in_clear,
                  fmt::format("{} asks for it, and `tls` is not set.", to_string(address_)));
  }
  const Request login = login_request(options.user, options.password);
  if (call(login, options.connect_timeout, stop).opcode != Opcode::auth_success) {
    throw Failure(Fault::login, "The node asks for more than a user and a password.");
  }
}

void Connection::give_up(std::chrono::milliseconds waited) const {
  channel_->close({Fault::no_answer, fmt::format("No answer within {} ms.", waited.count())});
}

Response Connection::call(const Request& request, std::chrono::milliseconds timeout,
                          Stop stop) const {
  Inbox inbox;
  channel_->send(request, inbox.handler_for(0));
  for (;;) {
    std::vector<Inbox::Reply> replies = inbox.take(Clock::now() + timeout, stop);
    if (replies.empty()) {
      give_up(timeout);
      continue;
    }
    Response& response = replies.front().response;
    if (response.failure) throw Failure(*response.failure);
    return std::move(response);
  }
}

Statement Connection::prepare(std::string text, Stop stop) const {
  std::string id = call(prepare_request(text), timeout_, stop).prepared_id;
  if (id.empty()) throw Failure(Fault::malformed, "A prepared statement has no id.");
  return {std::move(text), std::move(id)};
}

Response Connection::run(std::string text, const Parameters& parameters, Stop stop) const {
  return call(run_request({std::move(text)}, {}, parameters), timeout_, stop);
}

Rows Connection::select(std::string text, std::size_t width,
                        std::initializer_list<std::string_view> values, Stop stop) const {
  const std::string binding = binding_of(values);
  const Request request = run_request({std::move(text)}, std::array{Binding(binding)}, {});
  return call(request, timeout_, stop).take_rows(width);
}

}  // namespace rowtide::cql
