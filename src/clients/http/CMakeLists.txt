find_package(Boost 1.81 CONFIG REQUIRED GLOBAL)
find_package(OpenSSL REQUIRED GLOBAL)
rowtide_module(http USES model LIBRARIES Boost::headers OpenSSL::SSL absl::strings)
# Beast and Asio are slow to compile, and this is the one file that includes them. Asio also has
# memory fences, which ThreadSanitizer ignores and g++ would warn of.
set_source_files_properties(server.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
