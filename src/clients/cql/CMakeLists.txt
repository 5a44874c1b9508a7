find_package(Boost 1.81 CONFIG REQUIRED GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL)
rowtide_module(cql USES model LIBRARIES Boost::headers OpenSSL::SSL absl::strings)
# Asio is slow to compile, and this is the one file that includes it. It also has memory fences,
# which ThreadSanitizer ignores and g++ would warn of.
set_source_files_properties(transport.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
