install(FILES "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/CHANGELOG.md"
              "${PROJECT_SOURCE_DIR}/LICENSE" copyright TYPE DOC)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples" TYPE DOC)

install(FILES rowtide.service DESTINATION lib/systemd/system)

function(install_completion shell file folder)
  add_custom_command(OUTPUT ${file} COMMAND rowtide completion ${shell} > ${file} DEPENDS rowtide)
  add_custom_target(${shell}_completion ALL DEPENDS ${file})
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${file}" DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}")
endfunction()
install_completion(bash rowtide.bash bash-completion/completions)
install_completion(fish rowtide.fish fish/vendor_completions.d)
install_completion(zsh _rowtide zsh/vendor-completions)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Rowtide project")
set(CPACK_PACKAGE_DESCRIPTION
    "Rowtide copies tables from one database to others and then keeps them in
step, from the source's change log.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)  # Depends comes from what the program links.
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)  # For the time zones of schedules.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
