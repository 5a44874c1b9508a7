rowtide_module(postgres
  USES debezium pg
  LIBRARIES PostgreSQL::PostgreSQL absl::cleanup absl::strings PkgConfig::xxhash)
