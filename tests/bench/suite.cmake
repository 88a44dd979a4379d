# The benchmark's C side, which main.py opens. It is no test: scripts/bench builds it.
file(GLOB bench_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(nnc_bench MODULE EXCLUDE_FROM_ALL ${bench_sources})
target_compile_options(nnc_bench PRIVATE -O2 -march=native -ffp-contract=fast)
target_link_libraries(nnc_bench PRIVATE nnc_stages)
target_link_options(nnc_bench PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nnc_bench PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
