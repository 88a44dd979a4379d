# What users get: the runtime, libnnc and the nnc command.
find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
add_library(nnc_runtime_objects STATIC ${runtime_sources})
target_include_directories(nnc_runtime_objects PUBLIC include)
target_link_libraries(nnc_runtime_objects PRIVATE OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
target_link_libraries(nnc_stages PUBLIC nnc_runtime_objects)

file(GLOB command_sources CONFIGURE_DEPENDS compiler/driver/cli/*.c)
add_executable(nnc ${command_sources})
target_link_libraries(nnc PRIVATE nnc_stages)
