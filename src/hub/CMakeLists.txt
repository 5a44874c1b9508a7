rowtide_module(hub
  USES curl engine
  LIBRARIES PkgConfig::sodium PostgreSQL::PostgreSQL absl::cleanup absl::strings absl::time)
target_link_libraries(rowtide_hub PUBLIC nlohmann_json::nlohmann_json)
target_compile_definitions(rowtide_hub PRIVATE ROWTIDE_VERSION="${PROJECT_VERSION}")
# No row passes through here, and -O2 takes far longer over JSON's templates.
target_compile_options(rowtide_hub PRIVATE $<$<CONFIG:Release>:-O1>)
