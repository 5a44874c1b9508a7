#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "clients/cql/frame.h"

namespace rowtide::cql {

enum class Consistency : std::uint16_t {
  one = 1,
  two,
  three,
  quorum,
  all,
  local_quorum,
  each_quorum,
  local_one = 10,
};

struct Statement {
  std::string text;
  std::string id;  // Empty unless it is prepared.
};

// The options of one run of a statement.
struct Parameters {
  Consistency consistency = Consistency::one;
  bool logged = false;  // Of a batch.
  std::optional<std::int64_t> timestamp;
  std::int32_t page_size = 0;  // 0: all rows at once.
  std::string paging_state;
};

struct Request {
  Opcode opcode = Opcode::query;
  std::string body;
};

// The values for a statement's markers: a [short] count, and then each as [bytes].
using Binding = std::string_view;
std::string binding_of(std::initializer_list<std::string_view> values);

Request startup_request();
Request login_request(std::string_view user, std::string_view password);
Request prepare_request(std::string_view text);
// Runs the statement with each binding. Several bindings make a batch, which needs a prepared
// statement.
Request run_request(const Statement& statement, std::span<const Binding> bindings,
                    const Parameters& parameters);

// Puts a name in double quotes, so that it keeps its case and may be a reserved word.
std::string quote_name(std::string_view name);

}  // namespace rowtide::cql
