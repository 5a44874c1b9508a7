#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "clients/s3/credentials.h"
#include "connectors/redshift/field.h"
#include "model/rows.h"

namespace rowtide::redshift {

// An entity's table, as its writers and readers see it.
struct Destination {
  explicit Destination(const TableMapping& mapping);

  TableName name;
  std::vector<Field> fields;
  std::vector<std::size_t> key;
  std::vector<TableMapping::Constant> scope;
};

// A table that a batch passes through. Its columns have the names that they have in the
// destination.
struct Staging {
  TableName name;  // With no schema, it is temporary.
  std::vector<Field> fields;
  // Where a batch has both deletes and puts, a last column says which each row is.
  bool marks_deletes = false;
};

// Later releases must keep these names, to clear the tables that earlier ones left.
std::string staging_name(const std::string& owner);
// The staging table for ALTER TABLE APPEND, which outlives its transaction.
TableName append_table(const Settings& settings, const std::string& owner);

// Empty if staging tables are temporary.
std::string staging_schema(const Settings& settings);

// The functions below write statements about rows. None ends in a semicolon.

// The column that marks deletes is named after the staging table, so it cannot clash with a user's.
std::string delete_mark(const Staging& staging);
std::string field_names(const std::vector<Field>& fields);

std::string create_staging(const Staging& staging);
// To be followed by rows in brackets.
std::string insert_into(const Staging& staging);

struct CopySource {
  std::string uri;
  bool is_manifest = false;
  std::string region;
  s3::Credentials credentials;  // Not used where `iam_role` is set.
};

// The statement may hold AWS secrets, so it must not be shown.
std::string copy_into(const Staging& staging, const CopySource& source, const Settings& settings);

std::string delete_staged_keys(const Destination& table, const Staging& staging);
// For a table that has columns of its own. These delete the staged deletes, update the rows that
// exist, and leave only the other rows in `staging`.
std::vector<std::string> update_in_place(const Destination& table, const Staging& staging);
// Fills `whole` with those of the `patches` whose rows exist, taking from the table the columns
// that `patches` lacks.
std::string complete_patches(const Destination& table, const Staging& patches,
                             const Staging& whole);
std::string insert_staged_rows(const Destination& table, const Staging& staging);

// "FROM table", narrowed to the entity's rows.
std::string from_scope(const Destination& table);
// "FROM table", narrowed to the rows with these keys, which are in stored form.
std::string from_keys(const Destination& table, const Rows& keys);

}  // namespace rowtide::redshift
