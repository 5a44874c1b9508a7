# Debian 12's 2.0.2 aborts when a hub leaves its group before its first assignment, and cannot log
# in to Kafka 4 by SCRAM. So a later release is linked into the program. `./dev build` installs it.
pkg_check_modules(rdkafka REQUIRED rdkafka-static>=2.6.1)
add_library(rdkafka INTERFACE IMPORTED GLOBAL)
target_include_directories(rdkafka INTERFACE ${rdkafka_INCLUDE_DIRS})
target_link_libraries(rdkafka INTERFACE ${rdkafka_LDFLAGS})
target_link_options(rdkafka INTERFACE
  # Debian 12's ld takes a later assembler's `push f@GOTPCREL` for a call, and rewrites it as one.
  LINKER:--no-relax
  # It has its own mtx_lock and the like, which other libraries must not get in place of glibc's.
  LINKER:--exclude-libs,librdkafka.a)
install(FILES "${rdkafka_PREFIX}/share/doc/librdkafka/LICENSES.txt"
        TYPE DOC RENAME LICENSES.librdkafka)

rowtide_module(kafka
  USES connector debezium tls
  LIBRARIES rdkafka spdlog::spdlog absl::flat_hash_map absl::strings)
