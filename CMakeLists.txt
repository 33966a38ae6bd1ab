cmake_minimum_required(VERSION 3.20)
project(autordc VERSION 1.2.0 LANGUAGES CXX
        DESCRIPTION "A drop-in front end for nvcc that adds -rdc only where it is needed")

option(AUTORDC_WERROR "Treat warnings as errors" OFF)
option(AUTORDC_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# clang-tidy reads files in batches, and so cannot tell that only another file declares a function. The compiler can.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wmissing-declarations $<$<BOOL:${AUTORDC_WERROR}>:-Werror>)
# char is unsigned on Arm, and most of the tests run only on x86-64.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fsigned-char)
endif()

# All are headers or static libraries, so that the program runs where none of them is installed.
find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(BOOST_PROCESS_INCLUDE_DIR boost/process.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(LZ4_INCLUDE_DIR lz4.h REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_library(LZ4_LIBRARY NAMES liblz4.a lz4 REQUIRED)
get_target_property(SPDLOG_INCLUDE_DIRS spdlog::spdlog INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(SPDLOG_DEFINITIONS spdlog::spdlog INTERFACE_COMPILE_DEFINITIONS)
list(FILTER SPDLOG_DEFINITIONS INCLUDE REGEX FMT_EXTERNAL)

file(GLOB_RECURSE AUTORDC_SOURCES CONFIGURE_DEPENDS src/*.cpp)
add_library(autordc_core STATIC ${AUTORDC_SOURCES})
target_include_directories(autordc_core PUBLIC include)
target_include_directories(autordc_core SYSTEM PRIVATE
  ${BOOST_PROCESS_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR} ${LZ4_INCLUDE_DIR})
target_include_directories(autordc_core SYSTEM PUBLIC ${SPDLOG_INCLUDE_DIRS})
target_compile_definitions(autordc_core PUBLIC ${SPDLOG_DEFINITIONS})
target_link_libraries(autordc_core PRIVATE
  Threads::Threads ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
# The C that links compile into users' programs is embedded as text.
file(GLOB runtime_files CONFIGURE_DEPENDS src/runtime/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${runtime_files})
foreach(file IN LISTS runtime_files)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND runtime_texts "{\"${name}\", R\"c(${text})c\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/runtime_files.inc CONTENT "@runtime_texts@" @ONLY)
target_include_directories(autordc_core PRIVATE ${PROJECT_BINARY_DIR}/generated)
# Only libraries' headers, so that an edit never has it made again.
target_precompile_headers(autordc_core PRIVATE
  <algorithm> <array> <atomic> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <span> <string>
  <string_view> <tuple> <unordered_map> <unordered_set> <vector> <spdlog/fmt/fmt.h>)
# With -DCMAKE_UNITY_BUILD=ON, which halves a full build's time, each folder is one translation unit.
set_property(TARGET autordc_core PROPERTY UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS AUTORDC_SOURCES)
  string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" folder ${source})
  set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder})
endforeach()
# With it, g++ 12 gives a false -Warray-bounds warning here.
set_property(SOURCE src/support/scratch.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(src/support/log.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE src/support/settings.cpp PROPERTY COMPILE_DEFINITIONS AUTORDC_VERSION="${PROJECT_VERSION}")

add_executable(autordc driver/main.cpp)
target_link_libraries(autordc PRIVATE autordc_core)
# The build ID is part of every key in the cache.
target_link_options(autordc PRIVATE -static-libstdc++ -static-libgcc LINKER:--build-id)

# The linker hook is the same program under the linkers' names.
set(AUTORDC_LINKER_NAMES collect-ld ld ld.bfd ld.gold ld.lld ld.mold)
foreach(version RANGE 11 30)
  list(APPEND AUTORDC_LINKER_NAMES ld.lld-${version})
endforeach()
list(JOIN AUTORDC_LINKER_NAMES : linker_names)
set_property(SOURCE src/support/hook_folder.cpp PROPERTY COMPILE_DEFINITIONS AUTORDC_LINKER_NAMES="${linker_names}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/autordc)
foreach(name IN LISTS AUTORDC_LINKER_NAMES)
  file(CREATE_LINK ../../autordc ${PROJECT_BINARY_DIR}/libexec/autordc/${name} SYMBOLIC)
endforeach()

include(packaging/install.cmake)
include(packaging/cpack/packages.cmake)

if(AUTORDC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
