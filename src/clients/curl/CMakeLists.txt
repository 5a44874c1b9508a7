find_package(CURL REQUIRED GLOBAL)
rowtide_module(curl USES base LIBRARIES absl::strings)
target_link_libraries(rowtide_curl PUBLIC CURL::libcurl)
