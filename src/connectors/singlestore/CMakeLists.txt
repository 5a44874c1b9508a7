rowtide_module(singlestore
  USES debezium mysql_client sqlite
  LIBRARIES PkgConfig::xxhash absl::flat_hash_set absl::strings)
