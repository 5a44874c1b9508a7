#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/statements.h"

namespace rowtide::redshift {

// Statements that take one equal row from a table with no key for each staged delete.
//
// Redshift has no address for a row, so it cannot delete just one of several equal ones. These set
// aside the copies that are to stay, delete all copies, and put those back. Rows are matched by a
// digest, which treats NULL as a value and lets the server join by hashing.

// A query for the length of the longest VARBYTE or SUPER value that is to be deleted. Empty if the
// table has no such field.
std::string longest_binary_query(const Destination& table, const Staging& staging);

// `found` describes the table, and `longest_binary` is the answer to that query.
std::vector<std::string> remove_staged_rows(const Destination& table, const CatalogTable& found,
                                            const Staging& staging, std::size_t longest_binary);

}  // namespace rowtide::redshift
