pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB helper_sources CONFIGURE_DEPENDS support/*.c)
add_library(nnc_test_support STATIC ${helper_sources})
target_include_directories(nnc_test_support PUBLIC .)
target_link_libraries(nnc_test_support PUBLIC nnc_stages PkgConfig::CMOCKA)

# Each unit/NAME_test.c is one cmocka program.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE nnc_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "NNC_SOURCE_DIR=${PROJECT_SOURCE_DIR};NNC_REFERENCE_DIR=${NNC_REFERENCE_DIR}")
endforeach()

# The other suites register themselves.
file(GLOB suites CONFIGURE_DEPENDS */suite.cmake)
foreach(suite ${suites})
  include(${suite})
endforeach()
