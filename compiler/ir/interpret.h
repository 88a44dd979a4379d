// A program's value in rationals: exact, but for smooth operations, each within 2^-256. It judges
// the generated code.
#pragma once

#include "ir/ir.h"

typedef struct {
    uint64_t work, most_work; // in operations on one word, roughly; `work` adds up over calls
    guint piece;              // of the latest point: a hash of the side that it took at every kink
    bool undefined;           // at the latest point, some output is
} IrRun;

// False, and `y` unspecified, if an output is undefined, or once the run's `work` is past its
// `most_work`. A NULL run has no limit.
bool ir_interpret(const IrProgram *program, IrRun *run, fmpq *y, const fmpq *x);
// Whether the interpreter only approximates some operation or constant.
bool ir_is_smooth(const IrProgram *program);
