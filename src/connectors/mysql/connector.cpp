#include "connectors/mysql/connector.h"

#include "clients/mysql/settings.h"
#include "clients/mysql/target/wire_target.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/query.h"

namespace rowtide::mysql {

Connector connector() {
  return {
      .name = "mysql",
      .title = "MySQL or MariaDB",
      .schemes = {"mysql", "mariadb"},
      .target_settings = mysql::target_settings(),
      .table_settings = mysql::table_settings(),
      .make_target =
          [](const Endpoint& endpoint) { return mysql::make_target(endpoint, mariadb_dialect()); },
      .queries = &query_language(),
      .profile = mysql::profile()};
}

}  // namespace rowtide::mysql
