#pragma once

#include "clients/mysql/dialect.h"

namespace rowtide::mysql {

// Each recognises the other's server, so either scheme serves for both.
const Dialect& mariadb_dialect();
const Dialect& mysql_dialect();

}  // namespace rowtide::mysql
