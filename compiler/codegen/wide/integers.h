// Integers of any length in LLVM, and the reading of a step's fields.
#pragma once

#include "codegen/llvm/emitter.h"
#include "codegen/wide/steps.h"

// One routine at work on one step.
typedef struct {
    const LlvmEmitter *e;
    const WideRoutine *routine;
    Code next; // the field to read next
    Code x, y, work, steps, data;
} WideStep;

// `bits` is 32 for a field, or a multiple of 64.
Code wide_read(WideStep *step, unsigned bits);
// A field that is an offset from `base`.
Code wide_read_address(WideStep *step, Code base);
Code wide_load(const LlvmEmitter *e, Code address, unsigned words);
void wide_store(const LlvmEmitter *e, Code address, Code value);

static inline unsigned integer_bits(Code a) {
    return LLVMGetIntTypeWidth(LLVMTypeOf(a));
}

// Of the type of `like`.
Code integer_like(Code like, int64_t value);
Code integer_resize(const LlvmEmitter *e, Code a, unsigned bits, bool is_signed);
Code integer_op(const LlvmEmitter *e, LLVMOpcode op, Code a, Code b);
// With a constant on the right.
Code integer_op_by(const LlvmEmitter *e, LLVMOpcode op, Code a, int64_t b);
Code integer_compare(const LlvmEmitter *e, LLVMIntPredicate predicate, Code a, int64_t b);
Code integer_magnitude(const LlvmEmitter *e, Code a);
// The low `bits` of the product of two unsigned numbers. All three are whole words.
Code integer_product(const LlvmEmitter *e, Code a, Code b, unsigned bits);

// In routines.c and transfers.c: each leaves `next` at the step that follows.
void wide_emit_routine(WideStep *step);
void wide_emit_input(WideStep *step);
void wide_emit_output(WideStep *step);
