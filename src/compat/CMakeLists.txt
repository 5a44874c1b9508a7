rowtide_module(compat
  USES api
  LIBRARIES yaml-cpp PkgConfig::xxhash absl::cleanup absl::strings absl::time)
target_compile_definitions(rowtide_compat PRIVATE ROWTIDE_VERSION="${PROJECT_VERSION}")
# No row passes through here, and -O2 takes far longer over JSON's templates.
target_compile_options(rowtide_compat PRIVATE $<$<CONFIG:Release>:-O1>)
