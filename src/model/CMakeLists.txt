rowtide_module(model USES base LIBRARIES absl::hash absl::strings PkgConfig::xxhash)
