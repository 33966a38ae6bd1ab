# `cpack -G DEB` and `cpack -G TGZ`.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "autordc maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_FILE_NAME autordc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
    "autordc takes nvcc's command line, finds the files whose device code crosses
files, and makes only those relocatable. It needs a CUDA toolkit, which may
come from the distribution, from NVIDIA, from conda or from pip.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake ${CMAKE_CURRENT_LIST_DIR}/tarball_needs.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(AUTORDC_CROSS_AARCH64)
  # dpkg knows only this machine's architecture and libraries.
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
# nvcc often comes from outside apt, and Debian's is non-free.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS nvidia-cuda-toolkit)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)

include(CPack)
