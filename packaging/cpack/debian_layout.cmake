# Run by CPack on the staged tree: Debian compresses man pages, and its zsh does not look in site-functions.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
execute_process(COMMAND gzip -9n ${share}/man/man1/autordc.1 COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)

# Debian looks for notices in this file, and its slim images keep no other in share/doc.
file(GLOB notices ${share}/doc/autordc/third-party-notices/*)
foreach(notice IN LISTS notices)
  get_filename_component(name ${notice} NAME)
  file(READ ${notice} text)
  file(APPEND ${share}/doc/autordc/copyright "==== ${name} ====\n\n${text}\n")
endforeach()
