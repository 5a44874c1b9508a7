#pragma once

#include <cstddef>

#include "clients/mysql/target/session.h"
#include "clients/mysql/target/statements.h"

namespace rowtide::mysql {

// Deletes from a table with no key: each of these mapped rows takes one equal row, if there is one.
// Rows are equal when their stored forms are, whatever the columns' collations say. The transaction
// must be open. `most_rows` bounds the rows of one statement.
void delete_equal_rows(TaggedConnection& tagged, const Destination& table, const Rows& rows,
                       std::size_t most_rows, Stop stop);

}  // namespace rowtide::mysql
