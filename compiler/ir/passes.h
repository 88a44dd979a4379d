// The pipeline from a graph to an object, in order. Each pass tells a log when it has ended, and so
// is timed and dumped by its name. The optimizer's passes take turns, one function at a time.
#pragma once

#include "ir/ir.h"

#define PASSES(X)                                                                                  \
    X(TRACE, trace)       /* optimize/trace.c: the graph as a flow of sums and curves */           \
    X(CLOSED, closed)     /* optimize/closed_forms.c: each curve as instructions */                \
    X(IR, ir)             /* optimize/emit.c: flows as functions of the IR */                      \
    X(CONTRACT, contract) /* contract/: domain, tolerance, and a spot check of the claim */        \
    X(PLAN, plan)         /* analysis/: the arithmetic and its bound */                            \
    X(JACOBIAN, jacobian) /* ir/jacobian.c: the derivatives, if they are asked for */              \
    X(SCHEDULE, schedule) /* codegen/schedule/: shapes, slots and tables */                        \
    X(LLVM, llvm)         /* codegen/module/: LLVM IR */                                           \
    X(ASM, asm)           /* codegen/llvm/machine.c: machine code */

typedef enum {
#define PASS_ENUMERATOR(NAME, name) PASS_##NAME,
    PASSES(PASS_ENUMERATOR)
#undef PASS_ENUMERATOR
        PASS_COUNT
} PassId;

typedef struct {
    PassId dumped; // or PASS_COUNT
    GString *dump;
    GArray *times;
    gint64 last_end;
} PassLog;

// The error lists the names.
bool pass_find(const char *name, PassId *pass, GError **error);

PassLog *pass_log_new(Arena *arena);
// Adds the time since anything last ended to that of `name`, which need not be a pass.
void pass_log_time(PassLog *log, const char *name);
// A line for each name.
const char *pass_log_times(Arena *arena, const PassLog *log);

// Gives where to print the pass's result, if that is wanted. The log may be NULL.
GString *pass_end(PassLog *log, PassId pass);
// The same for a pass that makes IR, which is verified and printed.
bool pass_end_with_ir(PassLog *log, PassId pass, const IrProgram *program, GError **error);
