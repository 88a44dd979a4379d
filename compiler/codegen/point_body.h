// The hook by which wide arithmetic supplies the code for one point. The entry points, the input
// guard, the loop over rows and the scratch memory around it are the same as for float code.
#pragma once

#include <llvm-c/Core.h>

#include "codegen/codegen.h"

typedef struct {
    // void (const IO *x, IO *y, void *work), with internal linkage. It only sees rows that passed
    // the guard. x and y have no alignment; `work` is aligned to 64 bytes and not initialized.
    LLVMValueRef function;
    size_t work_bytes;
} PointBody;

// Adds the body to `module`, which has its triple and data layout. The caller gives every function
// its CPU attributes (the baseline's), runs sroa, early-cse, instcombine and simplifycfg, and
// measures the stack frames: so no recursion or indirect call, and large arrays belong in `work`.
bool wide_emit(Arena *arena, LLVMModuleRef module, const CodegenNetwork *network, PointBody *body,
               GError **error);
