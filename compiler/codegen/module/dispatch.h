// The choice among the portable x86 variants, at run time.
#pragma once

#include "codegen/llvm/emitter.h"

// The widest variant that the CPU and the operating system support, as a 32-bit index.
Code emit_x86_level(const LlvmEmitter *e);
