rowtide_module(api USES console http hub LIBRARIES absl::cleanup absl::strings)
target_compile_definitions(rowtide_api PRIVATE ROWTIDE_VERSION="${PROJECT_VERSION}")
# No row passes through here, and -O2 takes far longer over JSON's templates.
target_compile_options(rowtide_api PRIVATE $<$<CONFIG:Release>:-O1>)
