cmake_minimum_required(VERSION 3.22)
project(nnc VERSION 0.1.0 LANGUAGES C DESCRIPTION "A compiler for ReLU networks")

option(NNC_WERROR "Treat warnings as errors" OFF)
option(NNC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(NNC_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(NNC_REFERENCE_DIR "" CACHE PATH "Folder with cases/ and models/ of outside reference data")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    -Wvla -Werror=switch -ffp-contract=off)
if(NNC_WERROR)
  add_compile_options(-Werror)
endif()
if(NNC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)

# Every stage of the compiler; the command line, which prints and exits, stays out.
file(GLOB_RECURSE stage_sources CONFIGURE_DEPENDS compiler/*.c)
list(FILTER stage_sources EXCLUDE REGEX "/compiler/cli/[^/]*$")
add_library(nnc_stages STATIC ${stage_sources})
target_include_directories(nnc_stages PUBLIC compiler include)
target_compile_definitions(nnc_stages PUBLIC NNC_VERSION="${PROJECT_VERSION}")
target_link_libraries(nnc_stages PUBLIC nnc_dependencies)

include(cmake/Grammar.cmake)
include(cmake/Library.cmake)
include(cmake/Onnx.cmake)
include(cmake/Codegen.cmake)
include(cmake/Products.cmake)

if(NNC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
