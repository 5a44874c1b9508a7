rowtide_module(cluster
  USES api
  LIBRARIES rdkafka PostgreSQL::PostgreSQL Boost::headers PkgConfig::xxhash
            absl::cleanup absl::strings)
# Rows pass through here only as whole entries, and -O2 takes far longer over the templates.
target_compile_options(rowtide_cluster PRIVATE $<$<CONFIG:Release>:-O1>)
