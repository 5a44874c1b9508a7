rowtide_module(mapping USES sdk LIBRARIES absl::strings PkgConfig::sodium)
