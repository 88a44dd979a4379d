# Embeds include/nn_info.h, of which every generated header holds a copy.
set(info_header ${PROJECT_SOURCE_DIR}/include/nn_info.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${info_header})
file(READ ${info_header} info_bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" info_bytes "${info_bytes}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/nn_info_text.c @ONLY CONTENT [[
#include "codegen/module/header.h"

const char nn_info_text[] = "@info_bytes@";
]])
target_sources(nnc_stages PRIVATE ${PROJECT_BINARY_DIR}/nn_info_text.c)
