# emulated_test.py needs large packages, so scripts/test-targets runs it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
add_test(NAME targets_quick COMMAND Python::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/quick_test.py)
set_tests_properties(targets_quick PROPERTIES ENVIRONMENT
  "NNC_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
