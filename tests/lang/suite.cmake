# Each .nn file here, or in a folder here, is one test; run_file.c says how it is judged.
add_executable(run_nn_file ${CMAKE_CURRENT_LIST_DIR}/run_file.c)
target_link_libraries(run_nn_file PRIVATE nnc_stages)

file(GLOB language_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${CMAKE_CURRENT_LIST_DIR}/*.nn ${CMAKE_CURRENT_LIST_DIR}/*/*.nn
     ${PROJECT_SOURCE_DIR}/examples/*.nn)
foreach(path ${language_tests})
  string(REGEX REPLACE "^tests/|\\.nn$" "" name ${path})
  add_test(NAME ${name} COMMAND run_nn_file ${PROJECT_SOURCE_DIR}/${path})
endforeach()
