// Libraries from an object, by the system's archiver and C compiler.
#pragma once

#include "codegen/codegen.h"
#include "driver/outputs.h"

// Runs $AR, or else ar; for an object that is not ELF, llvm-ar.
GBytes *link_archive(Outputs *outputs, const CodegenModule *module, GError **error);

// Runs $CC, or else cc; for a `cross` module, such as aarch64-linux-gnu-gcc.
GBytes *link_shared(Outputs *outputs, const CodegenModule *module, bool cross, GError **error);

// Runs $WASM_LD, or else wasm-ld. The result imports nothing.
GBytes *link_wasm(Outputs *outputs, const CodegenModule *module, GError **error);
