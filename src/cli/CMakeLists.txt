file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(rowtide ${sources})
target_compile_definitions(rowtide PRIVATE ROWTIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(rowtide PRIVATE
  rowtide_cluster rowtide_compat rowtide_connectors rowtide_curl rowtide_tls rowtide_warnings
  CLI11::CLI11 PostgreSQL::PostgreSQL fmt::fmt spdlog::spdlog nlohmann_json::nlohmann_json absl::strings absl::time)
rowtide_use_precompiled(rowtide source_headers)
# No row passes through here, and -O2 takes far longer over CLI11's templates.
target_compile_options(rowtide PRIVATE $<$<CONFIG:Release>:-O1>)

install(TARGETS rowtide)
