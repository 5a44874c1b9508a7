pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
rowtide_module(mysql_client
  USES sdk tls
  LIBRARIES PkgConfig::mariadb PkgConfig::xxhash absl::cleanup absl::strings)
