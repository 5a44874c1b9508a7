# Debian 12's 2.0.2 aborts when a hub leaves its group before its first assignment, and cannot log
# in to Kafka 4 by SCRAM. So a later release is linked into the program. `./dev build` installs it.
pkg_check_modules(rdkafka REQUIRED rdkafka-static>=2.6.1)
# Debian 12's ld takes a later assembler's `push f@GOTPCREL` for a call, and rewrites it as one.
set(rdkafka_link_options LINKER:--no-relax)
if(ROWTIDE_TESTS)
  # ThreadSanitizer can pass over a library's calls only if that is a shared one.
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: rd_kafka_*; local: *; };")
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(rdkafka SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
  target_link_libraries(rdkafka PRIVATE -Wl,--whole-archive "${rdkafka_LIBDIR}/librdkafka.a"
                                        -Wl,--no-whole-archive ${rdkafka_LIBRARIES})
  target_link_options(rdkafka PRIVATE ${rdkafka_link_options}
                      "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
else()
  add_library(rdkafka INTERFACE IMPORTED GLOBAL)
  target_link_libraries(rdkafka INTERFACE ${rdkafka_LDFLAGS})
  # It has its own mtx_lock and the like, which other libraries must not get in place of glibc's.
  target_link_options(rdkafka INTERFACE ${rdkafka_link_options} LINKER:--exclude-libs,librdkafka.a)
endif()
target_include_directories(rdkafka SYSTEM INTERFACE ${rdkafka_INCLUDE_DIRS})
install(FILES "${rdkafka_PREFIX}/share/doc/librdkafka/LICENSES.txt"
        TYPE DOC RENAME LICENSES.librdkafka)

rowtide_module(kafka_client USES sdk tls LIBRARIES rdkafka spdlog::spdlog absl::strings)
