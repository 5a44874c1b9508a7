pkg_check_modules(mongoc REQUIRED IMPORTED_TARGET GLOBAL libmongoc-1.0)
find_package(simdjson REQUIRED GLOBAL)
rowtide_module(mongodb
  USES debezium bson tls
  LIBRARIES PkgConfig::mongoc PkgConfig::xxhash simdjson::simdjson
            absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::int128 absl::strings
            absl::time)
