add_library(rowtide_warnings INTERFACE)
target_compile_options(rowtide_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wnon-virtual-dtor -Werror
  # Designated initializers leave out the fields whose default is right.
  -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>
  # Checks the annotations of base/mutex.h.
  $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>
  # g++ leaves the first out of -Wconversion. Clang finds the second inside std::stable_sort.
  $<$<CXX_COMPILER_ID:Clang>:-Wno-sign-conversion -Wno-deprecated-declarations>
  # g++ 12 reports overlaps inside std::string that cannot happen (GCC bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# Makes the current folder the library rowtide_<name>. USES lists the modules that its headers may
# include; LIBRARIES lists third-party code, which stays out of its public headers.
function(rowtide_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  list(TRANSFORM arg_USES PREPEND rowtide_)
  add_library(rowtide_${name} STATIC ${sources})
  set_target_properties(rowtide_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(rowtide_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(rowtide_${name}
    PUBLIC ${arg_USES}
    PRIVATE rowtide_warnings fmt::fmt ${arg_LIBRARIES})
  rowtide_use_precompiled(rowtide_${name} source_headers)
  set_property(GLOBAL APPEND PROPERTY ROWTIDE_MODULES ${name})
endfunction()

# Adds each folder here that has a CMakeLists.txt, and sets `subfolders` to their names.
macro(rowtide_add_subfolders)
  file(GLOB subfolders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
  list(TRANSFORM subfolders REPLACE "/CMakeLists.txt$" "")
  foreach(subfolder IN LISTS subfolders)
    add_subdirectory(${subfolder})
  endforeach()
endmacro()
