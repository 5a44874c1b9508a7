#include "connectors/redshift/statements.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/redshift/quoting.h"
#include "sdk/sql/staging.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

std::string with_columns(const Staging& staging) {
  return fmt::format("{} ({}{})", quote_table(staging.name), field_names(staging.fields),
                     staging.marks_deletes ? ", " + delete_mark(staging) : "");
}

// Redshift takes 'a' and 'a ' for equal, so text is also compared by length.
std::string equality(const Field& field, const std::string& column, const std::string& other,
                     const std::string& other_length) {
  if (!field.type.is_varchar()) return fmt::format("{} = {}", column, other);
  return fmt::format("{0} = {1} AND OCTET_LENGTH({0}) = {2}", column, other, other_length);
}

std::string keys_match(const Destination& table, const Staging& staging) {
  const auto matches = [&](std::size_t column) {
    const Field& field = table.fields[column];
    const std::string staged = quote(staging.name.name) + '.' + quote(field.name);
    return equality(field, quote(table.name.name) + '.' + quote(field.name), staged,
                    fmt::format("OCTET_LENGTH({})", staged));
  };
  return sql::list(table.key, matches, " AND ");
}

// A value that the column could not hold is written as NULL, which equals nothing.
std::string operand(const Field& field, Cell cell) {
  if (!cell.has_value()) return "NULL";
  std::string scratch;
  const Encoded encoded = field.encode(cell.value(), scratch);
  return encoded.refusal.empty() ? field.sql_value(encoded.value) : "NULL";
}

std::string has_value(const Field& field, Cell cell) {
  return equality(field, quote(field.name), operand(field, cell),
                  std::to_string(cell.value().size()));
}

std::string authorization(const s3::Credentials& credentials, const std::string& role) {
  if (!role.empty()) return "IAM_ROLE " + (role == "default" ? role : literal(role));
  return fmt::format(
      "ACCESS_KEY_ID {} SECRET_ACCESS_KEY {}{}", literal(credentials.key_id),
      literal(credentials.secret),
      credentials.token.empty() ? "" : " SESSION_TOKEN " + literal(credentials.token));
}

}  // namespace

std::string delete_mark(const Staging& staging) { return quote(staging.name.name); }

std::string field_names(const std::vector<Field>& fields) {
  return sql::list(fields, [](const Field& field) { return quote(field.name); });
}

std::string create_staging(const Staging& staging) {
  const auto definition = [](const Field& field) {
    return quote(field.name) + ' ' + field.type.name;
  };
  return fmt::format("CREATE {}TABLE {} ({}{})", staging.name.schema.empty() ? "TEMP " : "",
                     quote_table(staging.name), sql::list(staging.fields, definition),
                     staging.marks_deletes ? ", " + delete_mark(staging) + " boolean" : "");
}

std::string insert_into(const Staging& staging) {
  return fmt::format("INSERT INTO {} VALUES ", with_columns(staging));
}

std::string copy_into(const Staging& staging, const CopySource& source, const Settings& settings) {
  const auto state = [&](std::string_view name) { return settings.flag(name) ? "ON" : "OFF"; };
  return fmt::format(
      "COPY {} FROM {} {} REGION {}{} CSV GZIP NULL AS {} DATEFORMAT 'auto' TIMEFORMAT 'auto' "
      "COMPUPDATE {} STATUPDATE {}",
      with_columns(staging), literal(source.uri),
      authorization(source.credentials, settings.text("iam_role")), literal(source.region),
      source.is_manifest ? " MANIFEST" : "", literal(null_marker), state("compupdate"),
      state("statupdate"));
}

// The table that a DELETE is about takes no alias.
std::string delete_staged_keys(const Destination& table, const Staging& staging) {
  return fmt::format("DELETE FROM {} USING {} WHERE {}", quote_table(table.name),
                     quote_table(staging.name), keys_match(table, staging));
}

std::vector<std::string> update_in_place(const Destination& table, const Staging& staging) {
  const std::string staged = quote(staging.name.name) + '.';
  std::vector<std::string> statements;
  if (staging.marks_deletes) {
    statements.push_back(delete_staged_keys(table, staging) + " AND " + staged +
                         delete_mark(staging));
  }
  std::vector<std::string> assignments;
  for (const std::size_t column : sql::outside_key(table.fields.size(), table.key)) {
    assignments.push_back(fmt::format("{0} = {1}{0}", quote(table.fields[column].name), staged));
  }
  if (!assignments.empty()) {
    statements.push_back(fmt::format("UPDATE {} SET {} FROM {} WHERE {}", quote_table(table.name),
                                     sql::list(assignments), quote_table(staging.name),
                                     keys_match(table, staging)));
  }
  statements.push_back(fmt::format("DELETE FROM {} USING {} WHERE {}", quote_table(staging.name),
                                   quote_table(table.name), keys_match(table, staging)));
  return statements;
}

std::string complete_patches(const Destination& table, const Staging& patches,
                             const Staging& whole) {
  const auto value = [&](const Field& field) {
    const bool is_staged = std::ranges::count(patches.fields, field.name, &Field::name) > 0;
    return quote(is_staged ? patches.name.name : table.name.name) + '.' + quote(field.name);
  };
  return fmt::format("INSERT INTO {} SELECT {} FROM {} JOIN {} ON {}", with_columns(whole),
                     sql::list(whole.fields, value), quote_table(table.name),
                     quote_table(patches.name), keys_match(table, patches));
}

std::string insert_staged_rows(const Destination& table, const Staging& staging) {
  return sql::insert_staged(quote_table(table.name), field_names(table.fields),
                            quote_table(staging.name)) +
         (staging.marks_deletes ? " WHERE NOT " + delete_mark(staging) : "");
}

std::string from_scope(const Destination& table) {
  const auto holds = [&](const TableMapping::Constant& constant) {
    return has_value(table.fields[constant.column], Cell(constant.value));
  };
  return sql::from_scope(quote_table(table.name), table.scope, holds);
}

std::string from_keys(const Destination& table, const Rows& keys) {
  const Field& first = table.fields[table.key.front()];
  const std::string from = fmt::format("FROM {} WHERE ", quote_table(table.name));
  if (table.key.size() == 1 && !first.type.is_varchar()) {
    const auto value = [&](Row key) { return operand(first, key.front()); };
    return fmt::format("{}{} IN ({})", from, quote(first.name), sql::list(keys, value));
  }
  const auto matches = [&](Row key) {
    std::size_t part = 0;
    const auto holds = [&](std::size_t at) { return has_value(table.fields[at], key[part++]); };
    return '(' + sql::list(table.key, holds, " AND ") + ')';
  };
  return from + sql::list(keys, matches, " OR ");
}

Destination::Destination(const TableMapping& mapping)
    : name(mapping.table),
      fields(mapping.columns.begin(), mapping.columns.end()),
      key(mapping.key),
      scope(mapping.scope) {}

std::string staging_name(const std::string& owner) {
  return "rowtide_" + sql::entity_digest(owner);
}

TableName append_table(const Settings& settings, const std::string& owner) {
  return {staging_schema(settings), staging_name(owner) + "_append"};
}

std::string staging_schema(const Settings& settings) {
  return folded(settings.text("staging_schema"));
}

}  // namespace rowtide::redshift
