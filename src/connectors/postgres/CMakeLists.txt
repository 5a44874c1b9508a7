rowtide_module(postgres
  USES debezium pg
  LIBRARIES PostgreSQL::PostgreSQL absl::strings PkgConfig::xxhash)
