#include "connectors/postgres/source/transcoder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/utf8.h"
#include "connectors/postgres/dialect.h"
#include "model/type_mismatch.h"

namespace rowtide::postgres {
namespace {

bool is_ascii(char byte) { return absl::ascii_isascii(static_cast<unsigned char>(byte)); }

std::string_view as_mismatch(std::string_view bytes, std::string& buffer) {
  return buffer = type_mismatch_mark + absl::CHexEscape(std::string(bytes));
}

}  // namespace

std::string_view Transcoder::to_utf8(const std::string& encoding, std::string_view bytes,
                                     std::string& buffer, Stop stop) {
  if (std::ranges::all_of(bytes, is_ascii)) return bytes;
  if (encoding == "SQL_ASCII") return is_utf8(bytes) ? bytes : as_mismatch(bytes, buffer);

  const int encoding_id = pg_char_to_encoding(encoding.c_str());
  const Lock lock(mutex_);
  buffer.clear();
  for (std::string_view rest = bytes; !rest.empty();) {
    // In every encoding that a server can have, the first byte tells a character's length.
    const std::string_view next =
        rest.substr(0, static_cast<std::size_t>(PQmblen(rest.data(), encoding_id)));
    rest.remove_prefix(next.size());
    if (is_ascii(next.front())) {
      buffer += next;
    } else if (const std::optional<std::string>& converted = character(encoding, next, stop)) {
      buffer += *converted;
    } else {
      return as_mismatch(bytes, buffer);
    }
  }
  return buffer;
}

const std::optional<std::string>& Transcoder::character(const std::string& encoding,
                                                        std::string_view bytes, Stop stop) {
  const std::string key = std::string(bytes) + encoding;
  if (const auto known = characters_.find(key); known != characters_.end()) return known->second;
  std::optional<std::string> converted;
  try {
    converted = pool_.lease(stop)
                    ->query("SELECT convert_from($1::bytea, $2::text)", {bytes, encoding}, stop)
                    .front()
                    .text(0);
  } catch (const ServerError& error) {
    if (!error.blames_a_value()) throw;
  }
  return characters_[key] = std::move(converted);
}

RowVisitor Transcoder::before(const Connection& connection, const RowVisitor& visit, Stop stop) {
  if (!needs_transcoding(connection)) return visit;
  return [this, &visit, stop, encoding = connection.reported("server_encoding"),
          cells = std::vector<Cell>(), buffers = std::vector<std::string>()](Row row) mutable {
    cells.assign(row.begin(), row.end());
    buffers.resize(row.size());
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (!row[column].has_value()) continue;
      cells[column] = Cell(to_utf8(encoding, row[column].value(), buffers[column], stop));
    }
    visit(cells);
  };
}

bool needs_transcoding(const Connection& connection) {
  return connection.reported("server_encoding") != "UTF8";
}

std::string sending_raw_bytes(const Connection& connection) {
  if (!needs_transcoding(connection)) return "true";
  return "(SELECT set_config('client_encoding', getdatabaseencoding(), true)) IS NOT NULL";
}

std::string value_literal(Cell value) {
  if (!is_type_mismatch(value)) return literal(value.value());
  // The bytes are escaped again, so that no stored text can break out of the literal.
  std::string bytes;
  if (!absl::CUnescape(std::string(value.value().substr(1)), &bytes)) return "NULL";
  return "E'" + absl::CHexEscape(bytes) + '\'';
}

}  // namespace rowtide::postgres
