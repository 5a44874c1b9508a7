rowtide_module(postgres
  USES pg
  LIBRARIES PostgreSQL::PostgreSQL absl::strings PkgConfig::xxhash)
