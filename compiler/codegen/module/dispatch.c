// The bits are those of the Intel 64 and IA-32 Architectures Software Developer's Manual. The
// answer is kept in one word, which racing threads can only set to the same value.
#include "codegen/module/dispatch.h"

#include <string.h>

enum { EAX, EBX, ECX, EDX };

static const uint32_t leaf_1_fma = 1U << 12, leaf_1_osxsave = 1U << 27, leaf_1_avx = 1U << 28;
static const uint32_t leaf_7_avx2 = 1U << 3 | 1U << 5;                           // with BMI1
static const uint32_t leaf_7_avx512 = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31; // F, DQ, BW, VL
static const uint32_t leaf_1_popcnt = 1U << 23, leaf_7_ecx_vnni = 1U << 11;
static const uint32_t leaf_7_ecx_vbmi2 = 1U << 6, extended_leaf = 0x80000001,
                      extended_sse4a = 1U << 6;
static const uint32_t saves_ymm = 0x06, saves_zmm = 0xE6;

static Code word(const LlvmEmitter *e, uint32_t value) {
    return LLVMConstInt(LLVMInt32TypeInContext(e->context), value, false);
}

// Runs an instruction on eax = `leaf` and ecx = 0, and gives one register after it.
static Code query(const LlvmEmitter *e, const char *instruction, uint32_t leaf, unsigned wanted) {
    static const char constraints[] = "={ax},={bx},={cx},={dx},{ax},{cx}";
    LLVMTypeRef word_type = LLVMInt32TypeInContext(e->context);
    LLVMTypeRef words[] = {word_type, word_type, word_type, word_type};
    LLVMTypeRef type =
        LLVMFunctionType(LLVMStructTypeInContext(e->context, words, 4, false), words, 2, false);
    Code assembly =
        LLVMGetInlineAsm(type, instruction, strlen(instruction), constraints, strlen(constraints),
                         true, false, LLVMInlineAsmDialectATT, false);
    Code all =
        LLVMBuildCall2(e->builder, type, assembly, (Code[]){word(e, leaf), word(e, 0)}, 2, "");
    return LLVMBuildExtractValue(e->builder, all, wanted, "");
}

static void require(const LlvmEmitter *e, Code condition, LLVMBasicBlockRef otherwise) {
    LLVMBasicBlockRef next = block_new(e);
    LLVMBuildCondBr(e->builder, condition, next, otherwise);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

static Code has_all(const LlvmEmitter *e, Code bits, uint32_t wanted) {
    return size_compare(e, LLVMIntEQ, LLVMBuildAnd(e->builder, bits, word(e, wanted), ""), wanted);
}

static Code detect_function(const LlvmEmitter *outer) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "i", "detect"))
        return e->function;
    function_attribute(e->function, "cold", "0");
    Code level = variable_new(e, word(e, X86_SSE2));
    LLVMBasicBlockRef done = block_new(e);
    require(e, size_compare(e, LLVMIntUGE, query(e, "cpuid", 0, EAX), 7), done);
    require(e,
            has_all(e, query(e, "cpuid", 1, ECX),
                    leaf_1_fma | leaf_1_popcnt | leaf_1_osxsave | leaf_1_avx),
            done);
    Code saved = query(e, "xgetbv", 0, EAX), extended = query(e, "cpuid", 7, EBX);
    require(e, has_all(e, saved, saves_ymm), done);
    require(e, has_all(e, extended, leaf_7_avx2), done);
    variable_set(e, level, word(e, X86_AVX2));
    require(e, has_all(e, saved, saves_zmm), done);
    require(e, has_all(e, extended, leaf_7_avx512), done);
    variable_set(e, level, word(e, X86_AVX512));
    require(e, has_all(e, query(e, "cpuid", 7, ECX), leaf_7_ecx_vnni), done);
    variable_set(e, level, word(e, X86_VNNI));
    require(e, has_all(e, query(e, "cpuid", 7, ECX), leaf_7_ecx_vbmi2), done);
    require(e, has_all(e, query(e, "cpuid", extended_leaf, ECX), extended_sse4a), done);
    variable_set(e, level, word(e, X86_ZEN));
    if_end(e, done);
    function_close(e, variable_get(e, level));
    return e->function;
}

Code emit_x86_level(const LlvmEmitter *e) {
    LlvmEmitter shared = *e;
    shared.scope = "nnc.x86.";
    Code unknown = word(e, MOST_VARIANTS), kept = LLVMGetNamedGlobal(e->module, "nnc.x86.level");
    if (!kept) {
        kept = LLVMAddGlobal(e->module, LLVMTypeOf(unknown), "nnc.x86.level");
        LLVMSetLinkage(kept, LLVMInternalLinkage);
        LLVMSetInitializer(kept, unknown);
    }
    Code found = load_as(e, LLVMTypeOf(unknown), kept, sizeof(uint32_t));
    LLVMSetOrdering(found, LLVMAtomicOrderingMonotonic);
    Code level = variable_new(e, found);
    LLVMBasicBlockRef known = if_begin(e, size_compare(e, LLVMIntEQ, found, MOST_VARIANTS));
    found = llvm_call(e, detect_function(&shared), NULL);
    LLVMSetOrdering(LLVMBuildStore(e->builder, found, kept), LLVMAtomicOrderingMonotonic);
    variable_set(e, level, found);
    if_end(e, known);
    return variable_get(e, level);
}
