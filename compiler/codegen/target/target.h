// What --target and --cpu mean: a triple, and the CPU variants to emit for it.
#pragma once

#include "codegen/codegen.h"

typedef struct {
    const char *name;
    const char *cpu, *features; // as LLVM spells them
    unsigned vector_bytes;      // 0 without vectors
    unsigned registers;         // of that size
    bool rounds;                // floor and nearest are instructions
    bool dirties_upper_halves;  // x86 code that must end with vzeroupper
    const char *pairs; // LLVM's intrinsic that adds two products of 16-bit integers, or NULL
    bool spare_adders; // vectors have twice as many adders as multipliers; and there is VBMI2
} Variant;

// Of scratch memory, and the most that a stack frame asks for.
static inline unsigned variant_alignment(const Variant *variant) {
    return variant->vector_bytes > 0 ? 64 : 8;
}

typedef enum {
    ARCHITECTURE_X86_64,
    ARCHITECTURE_AARCH64,
    ARCHITECTURE_ARM,
    ARCHITECTURE_RISCV64,
    ARCHITECTURE_RISCV32,
    ARCHITECTURE_WASM32,
} CpuKind;

// SYSTEM_UNIX has ELF objects. SYSTEM_NONE has no libc, and so no allocator.
typedef enum { SYSTEM_NONE, SYSTEM_UNIX, SYSTEM_APPLE, SYSTEM_WINDOWS, SYSTEM_WASI } SystemKind;

// The portable x86 variants, in the order of their levels in dispatch.c. Only a network with
// 16-bit integers gains from the last two, so they are in `variants` but past `variant_count`.
enum { X86_SSE2, X86_AVX2, X86_AVX512, X86_VNNI, X86_ZEN, MOST_VARIANTS };

typedef struct {
    const char *triple;
    CpuKind architecture;
    SystemKind system;
    const char *abi;      // NULL where the triple settles it
    size_t variant_count; // more than one are chosen from at run time
    Variant variants[MOST_VARIANTS];
} CodegenTarget;

static inline size_t target_variants_for(const CodegenTarget *target, const Plan *plan) {
    bool all = target->variant_count > 1 && plan->arithmetic == ARITHMETIC_I16;
    return all ? MOST_VARIANTS : target->variant_count;
}

// Its strings live in `arena`.
bool target_resolve(Arena *arena, const CodegenOptions *options, CodegenTarget *target,
                    GError **error);
