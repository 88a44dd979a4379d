// The C names of a module's networks, and the header that declares them.
#pragma once

#include "codegen/codegen.h"

// include/nn_info.h, embedded by the build.
extern const char nn_info_text[];

bool names_check_prefix(const char *prefix, GError **error);
// The symbol of each network. NULL if one is no C name, or if two symbols or macros are the same.
const char *const *names_choose(Arena *arena, const char *prefix, const CodegenNetwork *networks,
                                size_t count, GError **error);

const char *header_write(Arena *arena, const CodegenModule *module, const CodegenNetwork *networks);
