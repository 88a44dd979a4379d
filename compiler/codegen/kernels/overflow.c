#include "codegen/kernels/overflow.h"

// Assembly that moves the status register to and from the 32 bits at $0.
struct OverflowFlag {
    const char *store, *load, *constraints;
    uint32_t bit;
};

const OverflowFlag *overflow_flag_of(CpuKind architecture) {
    static const OverflowFlag x86 = {"stmxcsr ($0)", "ldmxcsr ($0)", "r,~{memory}", 1 << 3};
    static const OverflowFlag aarch64 = {"mrs x9, fpsr\n\tstr w9, [$0]",
                                         "ldr w9, [$0]\n\tmsr fpsr, x9", "r,~{x9},~{memory}",
                                         1 << 2};
    if (architecture == ARCHITECTURE_X86_64)
        return &x86;
    return architecture == ARCHITECTURE_AARCH64 ? &aarch64 : NULL;
}

static Code status_bits(const LlvmEmitter *e, uint32_t bits) {
    return LLVMConstInt(LLVMInt32TypeInContext(e->context), bits, false);
}

// Runs the assembly on a word that holds `value`, and gives what it holds afterwards.
static Code move_status(const LlvmEmitter *e, const OverflowFlag *flag, const char *text,
                        Code value) {
    Code word = variable_new(e, value);
    LLVMTypeRef type = function_type(e, "vp");
    Code assembly =
        LLVMGetInlineAsm(type, text, strlen(text), flag->constraints, strlen(flag->constraints),
                         true, false, LLVMInlineAsmDialectATT, false);
    LLVMBuildCall2(e->builder, type, assembly, &word, 1, "");
    return variable_get(e, word);
}

Code overflow_watch(const LlvmEmitter *e, const OverflowFlag *flag) {
    Code callers = move_status(e, flag, flag->store, status_bits(e, 0));
    move_status(e, flag, flag->load,
                LLVMBuildAnd(e->builder, callers, status_bits(e, ~flag->bit), ""));
    return callers;
}

Code overflow_seen(const LlvmEmitter *e, const OverflowFlag *flag, Code callers) {
    Code status = move_status(e, flag, flag->store, status_bits(e, 0));
    move_status(e, flag, flag->load, callers);
    return LLVMBuildIsNotNull(e->builder,
                              LLVMBuildAnd(e->builder, status, status_bits(e, flag->bit), ""), "");
}
