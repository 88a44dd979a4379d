// From IR programs to machine code, its C header, and networks loaded in memory.
// This header is all that other stages see: it does not include LLVM.
#pragma once

#include "nn_info.h"
#include "optimize/analysis/plan.h"
#include "optimize/ir.h"
#include "support/error.h"
#include "support/rational.h"

typedef struct {
    const char *name; // its symbols are the prefix, this, and "", "_batch", "_batch_with", "_info"
    const IrProgram *program;
    FloatType io;
    const Plan *plan;
    const double *domain_low, *domain_high; // one of each for every input
    double approximation_bound;             // negative if there is no claim
    const char *description;                // any text, for a comment in the header; may be NULL
} CodegenNetwork;

typedef enum { CODEGEN_OBJECT, CODEGEN_ASSEMBLY, CODEGEN_LLVM_IR } CodegenFormat;

// All zeros are the defaults.
typedef struct {
    CodegenFormat format;
    const char *cpu;    // "portable" (or NULL), "native", or one of LLVM's names
    const char *target; // a triple; NULL is the host
    const char *prefix; // NULL is "nn_"
    size_t max_stack;   // 0 is 64 KiB
    // Of the portable variants, emit only the one that this machine would pick: the same results
    // for a fraction of the time. For code that is only loaded in memory.
    bool host_variant_only;
    // Emit only the named variant ("sse2", "avx2", "avx512"), in instructions that this machine
    // has. It tests the vector width and tiling of a CPU that is not at hand.
    const char *emulated_variant;
} CodegenOptions;

typedef struct {
    GBytes *code;         // in the requested format
    const char *header;   // C99 and C++
    const char *triple;   // normalized
    const char *variants; // for the build's report, such as "sse2, avx2, avx512"
    bool bare_metal;      // the triple has no operating system
    size_t network_count;
    const char *const *symbols; // for each network, its prefix and name
    const size_t *stack_bytes, *work_bytes;
} CodegenModule;

// Checks the target, the CPU and the prefix, so that a mistake in them shows before any slow work.
bool codegen_check_options(const CodegenOptions *options, GError **error);

// One module for all the networks; it lives in `arena`. The same arguments give the same bytes.
// NULL for a bad option, a name that is no C name or collides, or a stack that is too small.
const CodegenModule *codegen_compile(Arena *arena, const CodegenNetwork *networks, size_t count,
                                     const CodegenOptions *options, GError **error);

// Maps a module's object bytes into this process, until `arena` is freed, and gives one nn_info for
// each of its networks. The module must be a CODEGEN_OBJECT for the host.
const struct nn_info *const *codegen_load(Arena *arena, const CodegenModule *module,
                                          GError **error);
