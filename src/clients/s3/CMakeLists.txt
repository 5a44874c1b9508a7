find_package(CURL REQUIRED GLOBAL)
rowtide_module(s3
  USES sdk
  LIBRARIES CURL::libcurl PkgConfig::sodium absl::strings absl::time nlohmann_json::nlohmann_json)
