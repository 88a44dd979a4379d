if(NNC_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  foreach(name package claims jacobian commands interrupt notebook)
    add_test(NAME python_${name} COMMAND Python::Interpreter -B ${CMAKE_CURRENT_LIST_DIR}/${name}_test.py)
    set_tests_properties(python_${name} PROPERTIES ENVIRONMENT_MODIFICATION
      "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:${PROJECT_BINARY_DIR}")
  endforeach()
endif()
