// The triples that nnc builds for.
#pragma once

#include "codegen/target/target.h"

// Sets the target's triple, architecture and system. NULL is this machine.
bool triple_parse(Arena *arena, const char *spelled, CodegenTarget *target, GError **error);
bool triple_matches(const CodegenTarget *target, const char *pattern);
