# The compiler, C library and libraries that toolchain.sh installs. None of the machine's own may be found.
get_filename_component(prefix ${CMAKE_CURRENT_LIST_DIR}/../../build/toolchain ABSOLUTE)
set(triple ${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu)

set(CMAKE_CXX_COMPILER ${prefix}/bin/${triple}-g++)
set(CMAKE_SYSROOT ${prefix}/${triple}/sysroot)
set(CMAKE_FIND_ROOT_PATH ${prefix})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
