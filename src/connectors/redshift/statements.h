#pragma once

#include <string>
#include <vector>

#include "clients/s3/credentials.h"
#include "connectors/redshift/destination.h"
#include "model/rows.h"

// Statements about rows. None ends in a semicolon.

namespace rowtide::redshift {

std::string create_staging(const Staging& staging);
// To be followed by rows in brackets.
std::string insert_into(const Staging& staging);

struct CopySource {
  std::string uri;
  bool is_manifest = false;
  std::string region;
  s3::Credentials credentials;  // Not used where `iam_role` is set.
};

// It may hold secrets.
std::string copy_into(const Staging& staging, const CopySource& source, const Settings& settings);

std::string delete_staged_keys(const Destination& table, const Staging& staging);
// For a table that has columns of its own. These delete the staged deletes, update the rows that
// exist, and leave only the other rows in `staging`.
std::vector<std::string> update_in_place(const Destination& table, const Staging& staging);
std::string insert_staged_rows(const Destination& table, const Staging& staging);

// "FROM table", narrowed to the entity's rows.
std::string from_scope(const Destination& table);
// "FROM table", narrowed to the rows with these keys, which are in stored form.
std::string from_keys(const Destination& table, const Rows& keys);

}  // namespace rowtide::redshift
