// Evaluates a program exactly, within a budget, and tells its linear pieces apart.
#pragma once

#include "ir/ir.h"

typedef struct {
    uint64_t work, most_work; // in operations on one word, roughly; `work` adds up over calls
    guint piece;              // of the latest point: a hash of the side that it took at every kink
} Trace;

// False, and `y` unspecified, once `work` is past `most_work`.
bool trace_program(Trace *trace, const IrProgram *program, fmpq *y, const fmpq *x);
