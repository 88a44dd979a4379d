// The body of a network in wide arithmetic: scalar integer code that suits every CPU.
#pragma once

#include "analysis/plan.h"
#include "codegen/llvm/emitter.h"

typedef struct {
    // void (const T *x, T *y, void *work), internal, for one row that has passed the guard. T is
    // the plan's I/O type; `x` and `y` need no alignment, and `work` needs 8 bytes of it.
    LLVMValueRef function;
    size_t work_bytes; // at `work`
} WideBody;

// Adds the body and its tables to e's module, which is little-endian. False past a limit.
bool wide_emit(const LlvmEmitter *e, const IrProgram *program, const Plan *plan, WideBody *body,
               GError **error);
