# Run by CPack on the staged tree: unlike a .deb, a tarball has no way to tell its user what it needs.
if(CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(PROGRAM ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/bin/autordc)
# A source package has no program.
if(EXISTS ${PROGRAM})
  include(${CMAKE_CURRENT_LIST_DIR}/../portable/needs.cmake)
endif()
