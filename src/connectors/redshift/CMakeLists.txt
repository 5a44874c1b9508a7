pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
rowtide_module(redshift
  USES pg s3
  LIBRARIES PostgreSQL::PostgreSQL PkgConfig::deflate PkgConfig::xxhash absl::strings
            nlohmann_json::nlohmann_json)
