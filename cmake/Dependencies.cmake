# The outside libraries, gathered in one interface target.
find_package(PkgConfig REQUIRED)
pkg_check_modules(NNC_PACKAGES REQUIRED IMPORTED_TARGET
                  glib-2.0>=2.72 gio-2.0 zlib jansson libprotobuf-c)

find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22
             llvm-config REQUIRED)
foreach(query version includedir libfiles)
  execute_process(COMMAND ${LLVM_CONFIG} --link-shared --${query} OUTPUT_VARIABLE llvm_${query}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "nnc needs LLVM 19 or later; ${LLVM_CONFIG} is ${llvm_version}")
endif()
# Past its links, a distribution's LLVM lies in a system folder, and so needs no run path.
file(REAL_PATH ${llvm_libfiles} llvm_library)

find_library(FLINT_LIBRARY flint REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
# Arb is a library of its own beside FLINT 2, and a part of FLINT 3.
find_library(ARB_LIBRARY NAMES flint-arb arb)

add_library(nnc_dependencies INTERFACE)
target_include_directories(nnc_dependencies SYSTEM INTERFACE ${llvm_includedir})
target_link_libraries(nnc_dependencies INTERFACE PkgConfig::NNC_PACKAGES ${llvm_library}
                      $<$<BOOL:${ARB_LIBRARY}>:${ARB_LIBRARY}> ${FLINT_LIBRARY} ${CSV_LIBRARY}
                      mpfr gmp m)
