# Embeds compiler/library/*.nn as the table that elaborate/library.h declares.
file(GLOB library_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/compiler/library/*.nn)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library_files})

set(library_entries "")
foreach(path ${library_files})
  get_filename_component(name ${path} NAME)
  file(SIZE ${path} length)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND library_entries "    {\"<library>/${name}\", \"${bytes}\", ${length}, true, 0},\n")
endforeach()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/library.c @ONLY CONTENT [[
#include "elaborate/library.h"

const Source library_sources[] = {
@library_entries@    {0},
};
]])
target_sources(nnc_stages PRIVATE ${PROJECT_BINARY_DIR}/library.c)
