// Libraries from an object, by the system's archiver and C compiler.
#pragma once

#include "codegen/codegen.h"
#include "driver/outputs.h"

// Runs $AR, or else ar.
GBytes *link_archive(Outputs *outputs, const CodegenModule *module, GError **error);

// Runs $CC, or else cc; for a `cross` module, such as aarch64-linux-gnu-gcc.
GBytes *link_shared(Outputs *outputs, const CodegenModule *module, bool cross, GError **error);
