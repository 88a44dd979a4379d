if(NNC_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  add_test(NAME python_package COMMAND Python::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/package_test.py)
  set_tests_properties(python_package PROPERTIES ENVIRONMENT_MODIFICATION
    "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:${PROJECT_BINARY_DIR}")
endif()
