# Each NAME_test.py drives the built command, as a user would.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB cli_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_test.py)
if(NNC_SANITIZE)
  # A program that is not sanitized can't host a sanitized libnnc; libnnc_test covers it.
  list(FILTER cli_tests EXCLUDE REGEX "/install_test\\.py$")
endif()
foreach(script ${cli_tests})
  cmake_path(GET script STEM name)
  add_test(NAME cli_${name} COMMAND Python::Interpreter -B ${script})
  set_tests_properties(cli_${name} PROPERTIES ENVIRONMENT
    "NNC_BUILD_DIR=${PROJECT_BINARY_DIR};NNC_REFERENCE_DIR=${NNC_REFERENCE_DIR}")
endforeach()
