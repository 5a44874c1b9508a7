rowtide_module(s3
  USES sdk curl
  LIBRARIES PkgConfig::sodium absl::strings absl::time nlohmann_json::nlohmann_json)
