#include "clients/cql/request.h"

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

constexpr int with_values = 0x01;
constexpr int with_page_size = 0x04;
constexpr int with_paging_state = 0x08;
constexpr int with_timestamp = 0x20;

// `binding` is empty for a batch, which carries its values beside each statement.
void append_parameters(std::string& out, Binding binding, const Parameters& parameters) {
  const int flags = (binding.empty() ? 0 : with_values) |
                    (parameters.page_size == 0 ? 0 : with_page_size) |
                    (parameters.paging_state.empty() ? 0 : with_paging_state) |
                    (parameters.timestamp ? with_timestamp : 0);
  append_number(out, static_cast<std::uint16_t>(parameters.consistency));
  append_number(out, static_cast<std::uint8_t>(flags));
  out += binding;
  if (parameters.page_size != 0) append_number(out, parameters.page_size);
  if (!parameters.paging_state.empty()) append_bytes(out, parameters.paging_state);
  if (parameters.timestamp) append_number(out, *parameters.timestamp);
}

Request batch_request(const Statement& statement, std::span<const Binding> bindings,
                      const Parameters& parameters) {
  constexpr std::uint8_t by_id = 1;
  Request request{Opcode::batch};
  append_number<std::uint8_t>(request.body, parameters.logged ? 0 : 1);
  append_number(request.body, static_cast<std::uint16_t>(bindings.size()));
  for (const Binding binding : bindings) {
    append_number(request.body, by_id);
    append_short_bytes(request.body, statement.id);
    request.body += binding;
  }
  append_parameters(request.body, {}, parameters);
  return request;
}

}  // namespace

std::string binding_of(std::initializer_list<std::string_view> values) {
  std::string binding;
  append_number(binding, static_cast<std::uint16_t>(values.size()));
  for (const std::string_view value : values) append_bytes(binding, value);
  return binding;
}

Request startup_request() {
  Request request{Opcode::startup};
  append_number<std::uint16_t>(request.body, 2);
  for (const char* text : {"CQL_VERSION", "3.0.0", "DRIVER_NAME", "Rowtide"}) {
    append_short_bytes(request.body, text);
  }
  return request;
}

Request login_request(std::string_view user, std::string_view password) {
  Request request{Opcode::auth_response};
  const std::size_t token = begin_bytes(request.body);
  request.body.append(1, '\0').append(user).append(1, '\0').append(password);
  end_bytes(request.body, token);
  return request;
}

Request prepare_request(std::string_view text) {
  Request request{Opcode::prepare};
  append_bytes(request.body, text);
  return request;
}

Request run_request(const Statement& statement, std::span<const Binding> bindings,
                    const Parameters& parameters) {
  if (bindings.size() > 1) return batch_request(statement, bindings, parameters);
  Request request{statement.id.empty() ? Opcode::query : Opcode::execute};
  if (statement.id.empty()) {
    append_bytes(request.body, statement.text);
  } else {
    append_short_bytes(request.body, statement.id);
  }
  append_parameters(request.body, bindings.empty() ? Binding() : bindings.front(), parameters);
  return request;
}

std::string quote_name(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

}  // namespace rowtide::cql
