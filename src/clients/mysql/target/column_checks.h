#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/mysql/catalog.h"
#include "clients/mysql/dialect.h"

namespace rowtide::mysql {

// Why the server cannot have a database, table or column of this name.
std::optional<std::string> name_fault(const std::string& name, const Traits& traits);

std::optional<Problem> name_problem(const TableMapping& mapping, const Traits& traits);

// What there is to say about the mapped columns as `table` has them or, if it `is_new`, will.
std::vector<Check> check_columns(const TableMapping& mapping, const CatalogTable& table,
                                 bool is_new, const Traits& traits);

}  // namespace rowtide::mysql
