rowtide_module(state
  USES kafka_client pg sqlite
  LIBRARIES rdkafka PostgreSQL::PostgreSQL PkgConfig::xxhash nlohmann_json::nlohmann_json
            absl::cleanup absl::strings)
