rowtide_module(model USES base LIBRARIES absl::strings PkgConfig::xxhash)
