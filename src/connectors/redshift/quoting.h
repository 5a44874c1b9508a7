#pragma once

#include <string>
#include <string_view>

#include "sdk/sql/dialect.h"

namespace rowtide::redshift {

const sql::Quoting& quoting();

inline std::string quote(std::string_view name) { return quoting().identifier(name); }
inline std::string quote_table(const TableName& name) { return quoting().qualified(name); }
inline std::string literal(std::string_view text) { return quoting().literal(text); }

// The name as Redshift stores it: in lower case, even if it was quoted.
std::string folded(const std::string& name);

}  // namespace rowtide::redshift
