# Each NAME_fuzz.c is a libFuzzer target, which scripts/fuzz builds with Clang and runs. Other builds
# only compile them.
option(NNC_FUZZ "Link the fuzz targets with libFuzzer" OFF)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_fuzz.c)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  if(NNC_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE nnc_stages)
endforeach()
