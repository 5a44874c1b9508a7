rowtide_module(sdk USES model LIBRARIES absl::strings PkgConfig::xxhash nlohmann_json::nlohmann_json)
