# The emulator has only the C library of the other processor.
if(CMAKE_CROSSCOMPILING)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

# Rewrites the record in an object, for the cases in e2e/records.
add_executable(forge-record e2e/records/forge_record.cpp)
target_link_libraries(forge-record PRIVATE autordc_core)

add_executable(planning-benchmark benchmarks/planning.cpp benchmarks/planning_objects.cpp)
target_link_libraries(planning-benchmark PRIVATE autordc_core)
# It starts itself again, which an emulated program cannot.
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME planning-benchmark COMMAND planning-benchmark 16)  # It checks its plan. Its time is not judged.
endif()

find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h)
if(DOCTEST_INCLUDE_DIR)
  file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
  add_executable(unit-tests ${unit_sources} fuzz/readers.cpp)
  target_include_directories(unit-tests SYSTEM PRIVATE ${DOCTEST_INCLUDE_DIR})
  target_link_libraries(unit-tests PRIVATE autordc_core)
  target_compile_definitions(unit-tests PRIVATE
    DOCTEST_CONFIG_SUPER_FAST_ASSERTS AUTORDC_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  # They take longer to compile than to run: few translation units, and no optimiser.
  target_compile_options(unit-tests PRIVATE -O0)
  set_target_properties(unit-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
  set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_test(NAME unit COMMAND unit-tests)
  set_tests_properties(unit PROPERTIES LABELS "unit;quick")
else()
  message(STATUS "No doctest: the unit tests are left out")
endif()

if(CMAKE_CROSSCOMPILING)
  message(STATUS "A cross build: the end-to-end tests are left out")
  return()
endif()

find_package(Python3 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "No Python 3: the end-to-end tests are left out")
  return()
endif()

# The one on PATH may be a version manager's script, which is slow to start.
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import sys; print(sys.executable, end='')"
                OUTPUT_VARIABLE python COMMAND_ERROR_IS_FATAL ANY)

file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/*/*.case)
foreach(case IN LISTS cases)
  string(REPLACE ".case" "" name ${case})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e
           COMMAND ${python} run.py $<TARGET_FILE:autordc> ${case} --lines 30)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS e2e)
endforeach()

# With the unit tests, these are `tests/run --quick`: one path through each layer, with only g++ and the toolkit.
set_property(TEST
  advice/cpp-lacks-extern-c advice/signature-differs codegen/address-of-a-lent-static commands/explain-suspects
  compile/stub-user-needs-no-source core/call-in-separate-steps core/class-methods core/launch-through-a-pointer
  core/variable-with-no-warning faults/compiler-out-of-memory linkers/thin-archive-of-archives
  meaning/header-forbids-rdc records/forged-recipe tools/named-nvcc
  APPEND PROPERTY LABELS quick)

add_test(NAME both-ways WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
         COMMAND ${python} ways/compare.py $<TARGET_FILE:autordc> e2e/runtime --seeds 1 --every 12 -j 1)
set_tests_properties(both-ways PROPERTIES LABELS e2e)

add_test(NAME random-programs WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/random
         COMMAND ${python} run.py --autordc $<TARGET_FILE:autordc> --seeds 1-4 -j 1)
set_tests_properties(random-programs PROPERTIES LABELS e2e)

add_test(NAME random-edits WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/edits
         COMMAND ${python} run.py $<TARGET_FILE:autordc> --seeds 0-4 --edits 6 -j 1)
set_tests_properties(random-edits PROPERTIES LABELS e2e)

add_test(NAME link-lines WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/link_lines
         COMMAND ${python} run.py $<TARGET_FILE:autordc> --seeds 12 -j 1)
set_tests_properties(link-lines PROPERTIES LABELS e2e)

# The longest start first, so that no core waits for one at the end.
set_tests_properties(both-ways random-programs random-edits link-lines meaning/nvshmem-device-library meaning/nvshmem-query-only
  tools/cmake-kinds-of-target PROPERTIES COST 60)
