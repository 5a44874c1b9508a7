rowtide_module(engine
  USES config state
  LIBRARIES spdlog::spdlog absl::flat_hash_map absl::flat_hash_set absl::strings PkgConfig::xxhash)
