# Programs through which the system tests reach parts of Rowtide. They are never installed.
add_executable(cassandra_codec cassandra_codec.cpp)
target_link_libraries(cassandra_codec PRIVATE rowtide_cassandra rowtide_warnings absl::strings)

add_executable(database_marks database_marks.cpp)
target_link_libraries(database_marks PRIVATE rowtide_config rowtide_connectors rowtide_warnings)
