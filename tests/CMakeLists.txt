file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(tazza_test_support STATIC ${support})
target_include_directories(tazza_test_support PUBLIC .)
target_compile_definitions(tazza_test_support PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(tazza_test_support PUBLIC tazza_internal tazza_static tazza::cmocka m)

# One program for each file, named after its folder: cpu/test_kernels.c is the test cpu.kernels.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS programs)
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1.\\2" name ${source})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(name MATCHES "^api")
    # As a user's program would be: the public headers and the shared library.
    target_link_libraries(${name} PRIVATE tazza_shared tazza::cmocka m)
  else()
    target_link_libraries(${name} PRIVATE tazza_test_support)
  endif()
  if(name MATCHES "^warpctc")
    target_link_libraries(${name} PRIVATE warpctc)
  endif()
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_compile_definitions(sequence.loss PRIVATE _POSIX_C_SOURCE=200809L) # for setenv

# ctc.h serves C++ callers too. Nothing else needs their compiler.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(name warpctc.old_callers_cxx)
  configure_file(warpctc/test_old_callers.c old_callers.cpp COPYONLY)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/old_callers.cpp)
  get_target_property(options ${name} COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "-prototypes$") # warnings that only C has
  set_target_properties(${name} PROPERTIES
    COMPILE_OPTIONS "${options}" RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE warpctc tazza::cmocka)
  add_test(NAME ${name} COMMAND ${name})
else()
  message(STATUS "There is no C++ compiler, so ctc.h is tested as C alone")
endif()

# The distribution's packages serve the system's Python, which need not be the first on the path.
foreach(candidate ${TAZZA_PYTHON} python3 /usr/bin/python3)
  execute_process(COMMAND ${candidate} -c "import numpy, pytest"
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(python ${candidate})
    break()
  endif()
endforeach()
if(NOT python)
  message(FATAL_ERROR "The tests need a Python with numpy and pytest: install python3-numpy and "
                      "python3-pytest, name one with -DTAZZA_PYTHON=, or use -DTAZZA_TESTS=OFF")
endif()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "(.*)/test_(.*)\\.py" "\\1.\\2" name ${script})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${python} -B -m pytest -q -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TAZZA=$<TARGET_FILE:tazza>)
endforeach()
