# Whole jobs through the built command, each judged by an answer that nnc had no part in.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB acceptance_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_test.py)
set(acceptance_environment NNC_BUILD_DIR=${PROJECT_BINARY_DIR}
    NNC_REFERENCE_DIR=${NNC_REFERENCE_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
foreach(script ${acceptance_tests})
  cmake_path(GET script STEM name)
  add_test(NAME acceptance_${name} COMMAND Python::Interpreter -B ${script})
  set_tests_properties(acceptance_${name} PROPERTIES ENVIRONMENT "${acceptance_environment}")
endforeach()
