#pragma once

#include <string>
#include <string_view>

#include "sdk/sql/dialect.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {

// PostgreSQL's SQL. Staged rows are one text[] parameter for each column (see stage()), which needs
// neither a grant nor a temporary table.
const sql::Dialect& dialect();

inline std::string quote(std::string_view name) { return dialect().identifier(name); }
inline std::string quote(const TableName& name) { return dialect().qualified(name); }
inline std::string literal(std::string_view text) { return dialect().literal(text); }

using sql::script;
using sql::terminated;

}  // namespace rowtide::postgres
