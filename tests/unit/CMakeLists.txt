find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# The folders mirror src/. Each module's tests are one program, which may include what that module
# keeps private.
get_property(modules GLOBAL PROPERTY ROWTIDE_MODULES)
foreach(module IN LISTS modules)
  get_target_property(folder rowtide_${module} SOURCE_DIR)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/src")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${module}_test ${sources})
  target_include_directories(${module}_test PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${module}_test PRIVATE
    rowtide_${module} $<TARGET_PROPERTY:rowtide_${module},LINK_LIBRARIES>
    GTest::gmock_main rapidcheck)
  rowtide_use_precompiled(${module}_test test_headers)
  add_test(NAME ${module} COMMAND ${module}_test)
  set_tests_properties(${module} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1717" TIMEOUT 300)
endforeach()

# Its tests read their servers' URLs with these connectors' settings.
target_link_libraries(cluster_test PRIVATE rowtide_kafka rowtide_postgres)
