set(source no_files.cpp)
if(ROWTIDE_CONSOLE)
  set(project "${PROJECT_SOURCE_DIR}/console")
  set(vite "${project}/node_modules/vite/bin/vite.js")
  if(NOT EXISTS "${vite}")
    message(FATAL_ERROR "The console's packages are missing. Run `npm ci` in ${project}, as "
                        "./dev build does, or leave the console out with -DROWTIDE_CONSOLE=OFF.")
  endif()
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS "${project}/src/*" "${project}/tooling/*")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/files.cpp")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" -E env "ROWTIDE_CONSOLE_CPP=${source}"
            node "${vite}" build --logLevel warn
    DEPENDS ${inputs} "${project}/index.html" "${project}/package-lock.json"
            "${project}/vite.config.ts"
    WORKING_DIRECTORY "${project}"
    COMMENT "Building the console"
    VERBATIM)

  # The program holds these packages, so their licences go with it.
  foreach(package @fontsource-variable/inter @tanstack/react-query @tanstack/react-virtual
                  lucide-react openapi-fetch react react-router)
    file(GLOB licence "${project}/node_modules/${package}/LICENSE*")
    install(FILES ${licence} DESTINATION "${CMAKE_INSTALL_DOCDIR}/licences/${package}")
  endforeach()
endif()

add_library(rowtide_console STATIC "${source}")
target_include_directories(rowtide_console PUBLIC "${PROJECT_SOURCE_DIR}/src")
