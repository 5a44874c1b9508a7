#include "clients/mysql/target/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sdk/sql/staging.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

constexpr std::size_t most_parameters = 65'535;
constexpr std::size_t most_constants = 1'000'000;  // SingleStore takes few more.

RowTooLarge too_large(std::size_t limit) {
  return RowTooLarge(
      {.code = "mysql.row_too_large",
       .summary = "The row is too large for one statement.",
       .cause = fmt::format("The server's max_allowed_packet leaves {} bytes for it.", limit),
       .fix = "Raise max_allowed_packet, or allow bulk loads.",
       .retry = Retry::without_row});
}

std::string_view encoded_value(const Field& field, Cell cell, std::string& scratch) {
  const Encoded encoded = field.encode(cell.value(), scratch);
  if (!encoded.refusal.empty()) throw Error(refused_value(field.column().name, encoded.refusal));
  return encoded.value;
}

std::string insert_start(const Destination& table) {
  return fmt::format("INSERT INTO {} ({}) ", quote_table(table.name),
                     sql::list(table.names, quote));
}

std::string insert_end(const Destination& table, Put put) {
  if (put == Put::insert) return {};
  std::vector<std::string> assignments;
  for (const std::size_t column : sql::outside_key(table.names.size(), table.key)) {
    assignments.push_back(fmt::format("{0} = VALUES({0})", quote(table.names[column])));
  }
  return " ON DUPLICATE KEY UPDATE " + sql::list(assignments);
}

// Passes on "<start>item, item<end>" for as many of the rows at a time as `limit` allows.
void fill_statements(const std::string& start, const std::string& end, const Rows& rows,
                     StatementLimit limit, const auto& append_item, const StatementSink& sink) {
  const std::size_t most_rows = std::min(limit.rows, most_constants / rows.width());
  std::string statement = start;
  std::size_t count = 0;
  const auto flush = [&] {
    sink(statement += end);
    statement = start;
    count = 0;
  };
  std::string item;
  for (const Row row : rows) {
    item.clear();
    append_item(item, row);
    const std::size_t size = 1 + item.size() + end.size();
    if (start.size() + size > limit.bytes) throw too_large(limit.bytes);
    if (count == most_rows || statement.size() + size > limit.bytes) flush();
    if (count++ > 0) statement += ',';
    statement += item;
  }
  if (count > 0) flush();
}

// Leaves the bracket open.
void append_values(std::string& out, const Destination& table, Row row, std::string& scratch) {
  for (std::size_t i = 0; i < table.fields.size(); ++i) {
    out += i == 0 ? '(' : ',';
    const Field& field = table.fields[i];
    if (row[i].is_null()) {
      out += "NULL";
    } else {
      append_literal(out, field.spelling(), encoded_value(field, row[i], scratch));
    }
  }
}

// One row's part in an update, as SQL.
struct Patch {
  std::string test;                 // Finds the row.
  std::vector<std::string> values;  // For the columns that are set.

  // At least what it adds to a statement.
  std::size_t size() const {
    constexpr std::size_t keywords = 16;
    std::size_t bytes = test.size() + keywords;
    for (const std::string& value : values) bytes += test.size() + value.size() + keywords;
    return bytes;
  }
};

// Nothing if the column cannot hold it.
std::optional<std::string> literal_for(const Field& field, Cell cell) {
  if (cell.is_null()) return "NULL";
  std::string scratch;
  const Encoded encoded = field.encode(cell.value(), scratch);
  if (!encoded.refusal.empty()) return std::nullopt;
  std::string text;
  append_literal(text, field.spelling(), encoded.value);
  return text;
}

std::string update_statement(const Destination& table, std::span<const std::size_t> columns,
                             std::span<const Patch> patches) {
  std::string text = "UPDATE " + quote_table(table.name);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    text.append(i == 0 ? " SET " : ", ").append(quote(table.names[columns[i]])).append(" = ");
    if (patches.size() == 1) {
      text += patches.front().values[i];
      continue;
    }
    text += "CASE";
    for (const Patch& patch : patches)
      text.append(" WHEN ").append(patch.test).append(" THEN ").append(patch.values[i]);
    text += " END";
  }
  return text + " WHERE " +
         sql::list(
             patches, [](const Patch& patch) { return patch.test; }, " OR ");
}

// By the columns that they set.
using PatchGroups = std::map<std::vector<std::size_t>, std::vector<Patch>>;

// Returns false if a column cannot hold its value.
bool add_patch(const Destination& table, Row row, PatchGroups& groups) {
  std::vector<std::size_t> columns;
  Patch patch;
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (row[column].is_unchanged()) continue;
    std::optional<std::string> value = literal_for(table.fields[column], row[column]);
    if (!value) return false;
    if (std::ranges::count(table.key, column) > 0) {
      patch.test += fmt::format("{}{} = {}", patch.test.empty() ? "" : " AND ",
                                quote(table.names[column]), *value);
    } else {
      columns.push_back(column);
      patch.values.push_back(std::move(*value));
    }
  }
  if (!columns.empty()) groups[columns].push_back(std::move(patch));
  return true;
}

Error gone_from_target(const std::string& what) {
  return Error({.code = "mysql.missing_object",
                .summary = fmt::format("The target has no {}.", what),
                .cause = "It was dropped or renamed, or the user has lost its grants on it.",
                .fix = "Run `rowtide check` to see what the pipeline needs."});
}

}  // namespace

void put_statements(const Destination& table, const Rows& rows, Put put, StatementLimit limit,
                    const StatementSink& sink) {
  if (rows.empty()) return;
  std::string scratch;
  const auto append_tuple = [&](std::string& out, Row row) {
    append_values(out, table, row, scratch);
    out += ')';
  };
  fill_statements(insert_start(table) + "VALUES ", insert_end(table, put), rows, limit,
                  append_tuple, sink);
}

void put_back_statements(const Destination& table, std::span<const std::string> unmapped,
                         const Rows& rows, StatementLimit limit, const StatementSink& sink) {
  std::string scratch;
  const auto append_tuple = [&](std::string& out, Row row) {
    append_values(out, table, row, scratch);
    out.append(",").append(row.back().value()).append(")");
  };
  limit.rows = std::min(limit.rows, most_constants / (table.fields.size() + unmapped.size()));
  fill_statements(fmt::format("INSERT INTO {} ({}, {}) VALUES ", quote_table(table.name),
                              sql::list(table.names, quote), sql::list(unmapped, quote)),
                  "", rows, limit, append_tuple, sink);
}

void prepared_puts(const Destination& table, const Rows& rows, Put put, StatementLimit limit,
                   const std::function<void(const std::string&, const Rows&)>& sink) {
  constexpr std::size_t bytes_per_parameter = 12;  // Its type, its length and its NULL bit.
  const std::size_t width = table.fields.size();
  const std::string tuple =
      '(' + sql::list(std::vector<std::string_view>(width, "?"), {}, ",") + ')';
  const std::size_t most_rows = std::min(limit.rows, most_parameters / width);

  Rows parameters(width);
  std::size_t bytes = 0;
  const auto flush = [&] {
    const std::vector<std::string_view> tuples(parameters.size(), tuple);
    sink(insert_start(table) + "VALUES " + sql::list(tuples, {}, ",") + insert_end(table, put),
         parameters);
    parameters = Rows(width);
    bytes = 0;
  };
  std::vector<std::string> scratch(width);
  std::vector<Cell> cells(width);
  for (const Row row : rows) {
    std::size_t size = 0;
    for (std::size_t i = 0; i < width; ++i) {
      cells[i] =
          row[i].is_null() ? row[i] : Cell(encoded_value(table.fields[i], row[i], scratch[i]));
      size += cells[i].value().size() + bytes_per_parameter;
    }
    if (size > limit.bytes) throw too_large(limit.bytes);
    if (parameters.size() == most_rows || bytes + size > limit.bytes) flush();
    parameters.append_copy(cells);
    bytes += size;
  }
  if (!parameters.empty()) flush();
}

std::optional<std::vector<std::string>> patch_statements(const Destination& table, const Rows& rows,
                                                         StatementLimit limit) {
  // The server tries each row against each branch of a CASE, so statements are kept short.
  constexpr std::size_t most_rows = 50;
  PatchGroups groups;
  for (const Row row : rows) {
    if (!add_patch(table, row, groups)) return std::nullopt;
  }
  std::vector<std::string> statements;
  for (const auto& [columns, patches] : groups) {
    const std::size_t frame = update_statement(table, columns, {}).size();
    for (std::span<const Patch> rest = patches; !rest.empty();) {
      std::size_t count = 0;
      for (std::size_t bytes = frame; count < std::min({rest.size(), limit.rows, most_rows});
           ++count) {
        bytes += rest[count].size();
        if (bytes > limit.bytes) break;
      }
      if (count == 0) return std::nullopt;
      statements.push_back(update_statement(table, columns, rest.first(count)));
      rest = rest.subspan(count);
    }
  }
  return statements;
}

Rows encode_keys(const Destination& table, const Rows& keys) {
  Rows encoded(table.key.size());
  std::string scratch;
  for (const Row key : keys) {
    const std::size_t whole = encoded.size();
    for (std::size_t i = 0; i < key.size(); ++i) {
      const Encoded part = table.fields[table.key[i]].encode(key[i].value(), scratch);
      if (!part.refusal.empty()) {
        encoded.truncate(whole);
        break;
      }
      encoded.push_copy(Cell(part.value));
    }
  }
  return encoded;
}

void keyed_statements(const Destination& table, const std::string& start, const Rows& keys,
                      StatementLimit limit, const StatementSink& sink) {
  if (keys.empty()) return;
  const std::string_view open = table.key.size() > 1 ? "(" : "";
  const std::string_view close = table.key.size() > 1 ? ")" : "";
  const auto append_key = [&](std::string& out, Row key) {
    for (std::size_t i = 0; i < key.size(); ++i) {
      out += i == 0 ? open : ",";
      if (key[i].is_null()) {
        out += "NULL";
      } else {
        append_literal(out, table.fields[table.key[i]].spelling(), key[i].value());
      }
    }
    out += close;
  };
  const auto name = [&](std::size_t column) { return quote(table.names[column]); };
  fill_statements(
      fmt::format("{} WHERE {}{}{} IN (", start, open, sql::list(table.key, name), close), ")",
      keys, limit, append_key, sink);
}

std::string from_scope(const Destination& table) {
  const auto holds_constant = [&](const TableMapping::Constant& constant) {
    const Field& field = table.fields[constant.column];
    std::string test = quote(field.column().name) + " = ";
    std::string scratch;
    const Encoded encoded = field.encode(constant.value, scratch);
    if (!encoded.refusal.empty()) return test + "NULL";
    append_literal(test, field.spelling(), encoded.value);
    return test;
  };
  return sql::from_scope(quote_table(table.name), table.scope, holds_constant);
}

std::string load_statement(const Destination& table, const TableName& into) {
  std::vector<std::string> targets;
  std::vector<std::string> assignments;
  for (const Field& field : table.fields) {
    targets.push_back(quote(field.column().name));
    if (field.spelling() != Spelling::bytes) continue;
    const std::string variable = fmt::format("@v{}", targets.size());
    assignments.push_back(fmt::format("{} = UNHEX({})", targets.back(), variable));
    targets.back() = variable;
  }
  return fmt::format("LOAD DATA LOCAL INFILE 'rowtide' INTO TABLE {} {} ({}){}{}",
                     quote_table(into), load_format, sql::list(targets),
                     assignments.empty() ? "" : " SET ", sql::list(assignments));
}

std::string load_file(const Destination& table, const Rows& rows) {
  std::string file;
  std::string scratch;
  for (const Row row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const Field& field = table.fields[i];
      if (row[i].is_null()) {
        file += load_null;
      } else {
        append_load_field(file, field.spelling(), encoded_value(field, row[i], scratch));
      }
      file += i + 1 < row.size() ? '\t' : '\n';
    }
  }
  return file;
}

std::string merge_statement(const Destination& table, const TableName& staging) {
  return sql::insert_staged(quote_table(table.name), sql::list(table.names, quote),
                            quote_table(staging)) +
         insert_end(table, Put::upsert);
}

Strategy strategy_for(const CatalogTable& table, const TableMapping& mapping) {
  if (mapping.key.empty()) return Strategy::append;
  std::vector<std::string> key = mapping.key_names();
  std::ranges::sort(key);

  const auto is_on_key = [&](const Index& index) {
    return index.is_unique && !index.on_prefix && index.columns == key;
  };
  const auto is_surrogate = [&](const std::string& name) {
    const CatalogColumn* column = table.column(name);
    return column != nullptr && column->counts_itself() &&
           std::ranges::count(mapping.columns, name, &MappedColumn::name) == 0;
  };
  const auto can_clash = [&](const Index& index) {
    return index.is_unique && !is_on_key(index) &&
           std::ranges::none_of(index.columns, is_surrogate);
  };
  if (std::ranges::none_of(table.indexes, is_on_key)) return Strategy::replace_alone;
  // An upsert must assign something, and SingleStore lets it assign no part of a key.
  const bool is_all_key = key.size() == mapping.columns.size();
  return is_all_key || std::ranges::any_of(table.indexes, can_clash) ? Strategy::replace
                                                                     : Strategy::upsert;
}

Destination::Destination(const TableMapping& mapping, const CatalogTable& table,
                         const Traits& traits)
    : name(mapping.table),
      key(mapping.key),
      scope(mapping.scope),
      indexes(table.indexes),
      strategy(strategy_for(table, mapping)) {
  for (const MappedColumn& mapped : mapping.columns) {
    const CatalogColumn* column = table.column(mapped.name);
    if (column == nullptr) {
      throw gone_from_target(fmt::format("column {} in {}", mapped.name, to_string(name)));
    }
    fields.emplace_back(*mapped.value_type, *column, traits);
    names.push_back(mapped.name);
  }
}

Destination read_destination(Connection& connection, const TableMapping& mapping, Stop stop) {
  const std::optional<CatalogTable> table = read_table(connection, mapping.table, stop);
  if (!table) throw gone_from_target("table " + to_string(mapping.table));
  return {mapping, *table, connection.dialect().traits()};
}

}  // namespace rowtide::mysql
