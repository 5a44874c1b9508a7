rowtide_add_subfolders()

add_library(rowtide_connectors STATIC registry.cpp)
list(TRANSFORM subfolders PREPEND rowtide_)
target_link_libraries(rowtide_connectors PUBLIC rowtide_sdk PRIVATE rowtide_warnings ${subfolders})
