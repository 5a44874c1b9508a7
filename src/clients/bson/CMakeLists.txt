pkg_check_modules(bson REQUIRED IMPORTED_TARGET GLOBAL libbson-1.0)
rowtide_module(bson USES sdk LIBRARIES PkgConfig::bson absl::strings absl::time)
