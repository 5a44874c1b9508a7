find_package(OpenSSL REQUIRED GLOBAL)
rowtide_module(debezium USES sdk LIBRARIES OpenSSL::Crypto absl::strings absl::time)
target_compile_definitions(rowtide_debezium PRIVATE ROWTIDE_VERSION="${PROJECT_VERSION}")
