find_package(OpenSSL REQUIRED GLOBAL)
rowtide_module(tls USES sdk LIBRARIES OpenSSL::Crypto absl::strings)
