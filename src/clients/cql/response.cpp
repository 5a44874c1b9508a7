#include "clients/cql/response.h"

#include <utility>

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

Fault fault_of(std::int32_t error_code) {
  switch (error_code) {
    case 0x0000:
      return Fault::internal;
    case 0x000A:
      return Fault::protocol;
    case 0x0100:
      return Fault::login;
    case 0x1000:
      return Fault::unavailable;
    case 0x1001:
      return Fault::overloaded;
    case 0x1002:
      return Fault::bootstrapping;
    case 0x1003:
      return Fault::truncate;
    case 0x1100:
    case 0x1200:
      return Fault::replica_timeout;
    case 0x1300:
    case 0x1500:
      return Fault::replica_failure;
    case 0x2100:
      return Fault::unauthorized;
    case 0x2200:
      return Fault::invalid;
    case 0x2500:
      return Fault::unprepared;
    default:
      return Fault::refused;
  }
}

// Reads the optional sections that a frame's flags announce before its message.
void read_preamble(Cursor& cursor, std::uint8_t flags, Response& response) {
  constexpr std::uint8_t compressed = 0x01;
  constexpr std::uint8_t traced = 0x02;
  constexpr std::uint8_t has_payload = 0x04;
  constexpr std::uint8_t has_warnings = 0x08;
  if ((flags & compressed) != 0) throw Failure(Fault::malformed, "An answer is compressed.");
  if ((flags & traced) != 0) cursor.take(16);
  if ((flags & has_warnings) != 0) {
    for (auto left = cursor.number<std::uint16_t>(); left > 0; --left) {
      response.warnings.emplace_back(cursor.short_bytes());
    }
  }
  if ((flags & has_payload) != 0) {
    for (auto left = cursor.number<std::uint16_t>(); left > 0; --left) {
      cursor.short_bytes();
      cursor.bytes();
    }
  }
}

DataType read_type(Cursor& cursor, std::string_view label, int depth) {
  using enum DataType::Id;
  constexpr int deepest = 32;
  if (depth > deepest) throw Failure(Fault::malformed, "A type is nested more than 32 deep.");
  const auto id = static_cast<DataType::Id>(cursor.number<std::uint16_t>());
  DataType type{id, std::string(label)};
  if (id == custom) type.class_name = cursor.short_bytes();
  if (id == user_defined) {
    cursor.short_bytes();  // The type's keyspace.
    cursor.short_bytes();  // The type's name.
  }
  int parts = 0;
  if (id == list || id == set) parts = 1;
  if (id == map) parts = 2;
  if (id == user_defined || id == tuple) parts = cursor.number<std::uint16_t>();
  for (; parts > 0; --parts) {
    const std::string_view field = id == user_defined ? cursor.short_bytes() : "";
    type.parts.push_back(read_type(cursor, field, depth + 1));
  }
  return type;
}

void read_rows(Cursor& cursor, Response& response) {
  constexpr std::int32_t one_table = 0x01;
  constexpr std::int32_t has_more_pages = 0x02;
  constexpr std::int32_t no_metadata = 0x04;
  const auto flags = cursor.number<std::int32_t>();
  const std::size_t width = cursor.count();
  if (width == 0) throw Failure(Fault::malformed, "A result has no columns.");
  if ((flags & has_more_pages) != 0) response.paging_state = cursor.bytes().value();
  for (std::size_t column = 0; (flags & no_metadata) == 0 && column < width; ++column) {
    if (column == 0 || (flags & one_table) == 0) {
      cursor.short_bytes();  // The column's keyspace.
      cursor.short_bytes();  // The column's table.
    }
    const std::string_view name = cursor.short_bytes();
    response.columns.push_back(read_type(cursor, name, 0));
  }
  response.rows = Rows(width);
  for (std::size_t left = cursor.count() * width; left > 0; --left) {
    response.rows.push_copy(cursor.bytes());
  }
}

}  // namespace

Rows Response::take_rows(std::size_t width) {
  if (failure) throw Failure(*failure);
  if (rows.width() != width) throw Failure(Fault::malformed, "A result has other columns.");
  return std::move(rows);
}

Response parse_response(const Frame& frame) {
  constexpr std::int32_t rows_result = 2;
  constexpr std::int32_t prepared_result = 4;
  Response response{.opcode = frame.opcode};
  Cursor cursor(frame.body);
  read_preamble(cursor, frame.flags, response);
  if (frame.opcode == Opcode::error) {
    const Fault fault = fault_of(cursor.number<std::int32_t>());
    const std::string message(cursor.short_bytes());
    // A node that cannot reach the replicas of the roles table refuses logins and permissions with
    // these words. That passes once the replicas are back.
    const bool lacks_roles = message.starts_with("Unable to perform auth");
    response.failure.emplace(lacks_roles ? Fault::unavailable : fault, message);
  } else if (frame.opcode == Opcode::result) {
    const auto kind = cursor.number<std::int32_t>();
    if (kind == rows_result) read_rows(cursor, response);
    if (kind == prepared_result) response.prepared_id = cursor.short_bytes();
  }
  return response;
}

std::vector<std::string_view> elements_of(Cell value) {
  std::vector<std::string_view> elements;
  Cursor cursor(value.value());
  if (!cursor.at_end()) cursor.count();
  while (!cursor.at_end()) elements.push_back(cursor.bytes().value());
  return elements;
}

}  // namespace rowtide::cql
