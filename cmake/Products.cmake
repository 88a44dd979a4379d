# What users get: the nnc command, libnnc, the runtime, and the Python extension.
include(GNUInstallDirs)
find_package(Threads REQUIRED)
option(NNC_PYTHON "Build the Python extension; it needs NumPy" OFF)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
add_library(nnc_runtime_objects OBJECT ${runtime_sources})
target_include_directories(nnc_runtime_objects PUBLIC include)
target_compile_definitions(nnc_runtime_objects PRIVATE _GNU_SOURCE)
target_link_libraries(nnc_runtime_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_sources(nnc_stages PRIVATE $<TARGET_OBJECTS:nnc_runtime_objects>)
target_link_libraries(nnc_stages PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB command_sources CONFIGURE_DEPENDS compiler/cli/*.c)
add_executable(nnc ${command_sources})
pkg_check_modules(NNC_SERVER REQUIRED IMPORTED_TARGET jsonrpc-glib-1.0 json-glib-1.0 gio-unix-2.0)
target_link_libraries(nnc PRIVATE nnc_stages PkgConfig::NNC_SERVER)
add_executable(nnc::nnc ALIAS nnc)

# Adds the shared library lib${file}.so, which users link as nnc::${name}. Its `abi` goes up
# whenever programs that were linked to it must be compiled again.
function(nnc_public_library name file abi)
  add_library(nnc_${name} SHARED ${ARGN})
  add_library(nnc::${name} ALIAS nnc_${name})
  target_include_directories(nnc_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(nnc_${name} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME ${file}
                        VERSION ${abi}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH}
                        SOVERSION ${abi})
endfunction()

nnc_public_library(runtime nnrt 0)
target_link_libraries(nnc_runtime PRIVATE nnc_runtime_objects)

nnc_public_library(compiler nnc 1 compiler/api/nnc.c)
target_link_libraries(nnc_compiler PRIVATE nnc_stages)
target_link_options(nnc_compiler PRIVATE LINKER:--exclude-libs,ALL)

if(NNC_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
  Python_add_library(nnc_python MODULE WITH_SOABI runtime/python/module.c runtime/python/network.c)
  target_link_libraries(nnc_python PRIVATE nnc_stages Python::NumPy)
  target_link_options(nnc_python PRIVATE LINKER:--exclude-libs,ALL)
  # The folder python/ of the build is a whole package, for PYTHONPATH.
  set(package ${PROJECT_BINARY_DIR}/python/nnc)
  set_target_properties(nnc_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
  file(GLOB python_sources CONFIGURE_DEPENDS runtime/python/nnc/*.py)
  foreach(source ${python_sources})
    cmake_path(GET source FILENAME file)
    configure_file(${source} ${package}/${file} COPYONLY)
  endforeach()
endif()

include(cmake/AddNetwork.cmake)
if(SKBUILD)
  install(TARGETS nnc_python DESTINATION nnc COMPONENT python)
  install(TARGETS nnc DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()
