# What `cmake --install` lays out. Nothing in it names the prefix, so the tree can be moved.
include(GNUInstallDirs)

# Not GNUInstallDirs' choice: the program looks for its hook in ../libexec/autordc.
install(TARGETS autordc RUNTIME DESTINATION bin)
set(staged ${PROJECT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${staged}/hook)
foreach(name IN LISTS AUTORDC_LINKER_NAMES)
  file(CREATE_LINK ../../bin/autordc ${staged}/hook/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${staged}/hook/ DESTINATION libexec/autordc)

configure_file(${CMAKE_CURRENT_LIST_DIR}/man/autordc.1.in ${staged}/autordc.1 @ONLY)
install(FILES ${staged}/autordc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/completion/autordc.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME autordc)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/completion/autordc.zsh
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _autordc)

# docs/ stays a folder, so that the README's links hold.
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/third-party-notices DESTINATION ${CMAKE_INSTALL_DOCDIR})
