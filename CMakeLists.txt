cmake_minimum_required(VERSION 3.25)
project(rowtide VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Change data capture in one small program")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# It needs Node, and no unit test or fuzzer has a use for it.
string(COMPARE NOTEQUAL "${ROWTIDE_TESTS}" ON without_tests)
option(ROWTIDE_CONSOLE "Build the web console into the program" ${without_tests})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

option(ROWTIDE_TESTS "Build the unit tests" OFF)
option(ROWTIDE_PRECOMPILE "Share precompiled headers between the modules (needs Clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
include(cmake/Module.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Precompiled.cmake)

add_subdirectory(console)
add_subdirectory(src)
add_subdirectory(packaging)
add_subdirectory(tests/failpoints)
add_subdirectory(tests/probes)
if(ROWTIDE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
