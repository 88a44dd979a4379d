// The CPU's sticky flag for floating-point overflow. An infinity need not reach an output, since a
// ReLU turns -inf into 0, so only the flag tells that a row was computed without one.
#pragma once

#include "codegen/llvm/emitter.h"

typedef struct OverflowFlag OverflowFlag;

// NULL for an architecture that may have none.
const OverflowFlag *overflow_flag_of(CpuKind architecture);
// Clears the flag, and gives the caller's status register.
Code overflow_watch(const LlvmEmitter *e, const OverflowFlag *flag);
// Whether the flag was raised since. The caller gets its register back.
Code overflow_seen(const LlvmEmitter *e, const OverflowFlag *flag, Code callers);
