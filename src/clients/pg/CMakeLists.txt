find_package(PostgreSQL REQUIRED GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL)
rowtide_module(pg
  USES sdk tls
  LIBRARIES PostgreSQL::PostgreSQL OpenSSL::SSL absl::strings)
