# cmake -DPROGRAM=FILE -P needs.cmake: warns if FILE needs more than glibc 2.28.
# Prints the glibc version that it needs, such as "-- glibc 2.27", if it needs nothing else.
cmake_minimum_required(VERSION 3.20)
set(promised_glibc 2.28)

execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C readelf --wide --dynamic --version-info ${PROGRAM}
                OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
# Packed relocations came with glibc 2.36.
string(REPLACE GLIBC_ABI_DT_RELR GLIBC_2.36 facts "${facts}")

string(REGEX MATCHALL "Name: GLIBC_2\\.[0-9]+" versions "${facts}")
list(TRANSFORM versions REPLACE "Name: GLIBC_" "")
list(SORT versions COMPARE NATURAL)
list(POP_BACK versions glibc)

string(REGEX MATCHALL "Shared library: [^\n]+|Name: GLIBC_[A-Z][A-Z0-9_]*" others "${facts}")
list(TRANSFORM others REPLACE "Shared library: |Name: |[][]" "")
list(FILTER others EXCLUDE REGEX "^(libc|libm|libdl|librt|libpthread|ld-linux.*)\\.so\\.[0-9]+$")

if(glibc AND NOT others)
  message(STATUS "glibc ${glibc}")
endif()
if(others OR glibc VERSION_GREATER promised_glibc)
  list(PREPEND others "glibc ${glibc}")
  list(JOIN others ", " needs)
  message(WARNING " This autordc needs ${needs}, so the package will not run on every system with glibc ${promised_glibc}.\n"
                  " fix: build it with packaging/portable/build")
endif()
