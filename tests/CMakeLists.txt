find_package(Python3 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "No Python 3: the end-to-end tests are left out")
  return()
endif()

file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/*/*.case)
foreach(case IN LISTS cases)
  string(REPLACE ".case" "" name ${case})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e
           COMMAND Python3::Interpreter run.py $<TARGET_FILE:autordc> ${case} --lines 30)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS e2e)
endforeach()

add_test(NAME random-programs WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/random
         COMMAND Python3::Interpreter run.py --autordc $<TARGET_FILE:autordc> --seeds 1-4 -j 1)
set_tests_properties(random-programs PROPERTIES LABELS e2e)
