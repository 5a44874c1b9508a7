#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clients/mysql/catalog.h"
#include "clients/mysql/dialect.h"
#include "sdk/target.h"

namespace rowtide::mysql {

// The statements that `table` still needs for this step. With no table, all that it usually takes.
std::vector<std::string> alter_statements(const TableMapping& mapping, const Alteration& alteration,
                                          const std::optional<CatalogTable>& table,
                                          const Traits& traits);

bool has_primary_key(const CatalogTable& table, std::span<const std::string> columns);

// Where a server cannot retype a column, a new one is filled beside it and then takes its name.
// This gives the name that such a column is waiting for.
std::optional<std::string> replaced_by(const std::string& column);

}  // namespace rowtide::mysql
