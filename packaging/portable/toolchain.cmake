# The compiler, C library and libraries that toolchain.sh installs. None of the machine's own may be found.
get_filename_component(prefix ${CMAKE_CURRENT_LIST_DIR}/../../build/toolchain ABSOLUTE)
set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)

if(AUTORDC_CROSS_AARCH64)
  string(APPEND prefix -aarch64)
  set(triple aarch64-conda-linux-gnu)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
  # Debian's static libraries are in lib/aarch64-linux-gnu.
  set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
  set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${prefix}/${triple}/sysroot)
  # CMake reads this file again for each of its trial builds.
  set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES AUTORDC_CROSS_AARCH64)
endif()

set(CMAKE_CXX_COMPILER ${prefix}/bin/${triple}-g++)
set(CMAKE_SYSROOT ${prefix}/${triple}/sysroot)
set(CMAKE_FIND_ROOT_PATH ${prefix})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
