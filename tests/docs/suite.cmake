# One test for each page, which runs its examples.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
if(NNC_SANITIZE)
  # Their programs host libnnc, which they can't do when only it is sanitized.
  list(FILTER pages EXCLUDE REGEX "/(install|python)\\.md$")
endif()
foreach(page ${pages})
  cmake_path(GET page STEM name)
  add_test(NAME docs_${name} COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/run_page.py
           ${PROJECT_BINARY_DIR} ${page})
  # The examples' own programs are not sanitized, though the libraries that they link may be.
  set_tests_properties(docs_${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=verify_asan_link_order=0)
endforeach()

add_test(NAME docs_references COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/references_test.py)
add_test(NAME docs_layout COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/layout_test.py)

# Any two headers can meet in one file, since all of them can.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/compiler/*.h)
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT all_headers.c CONTENT "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
target_link_libraries(all_headers PRIVATE nnc_stages)
add_dependencies(all_headers nnc_stages)
