// Integers of any length in LLVM, and the reading of a step's fields.
#pragma once

#include "codegen/llvm/emitter.h"
#include "codegen/wide/steps.h"

// One routine at work on one step.
typedef struct {
    const Emitter *e;
    const WideRoutine *routine;
    Value next; // the field to read next
    Value x, y, work, steps, data;
} WideStep;

// `bits` is 32 for a field, or a multiple of 64.
Value wide_read(WideStep *step, unsigned bits);
// A field that is an offset from `base`.
Value wide_read_address(WideStep *step, Value base);
Value wide_load(const Emitter *e, Value address, unsigned words);
void wide_store(const Emitter *e, Value address, Value value);

static inline unsigned integer_bits(Value a) {
    return LLVMGetIntTypeWidth(LLVMTypeOf(a));
}

// Of the type of `like`.
Value integer_like(Value like, int64_t value);
Value integer_resize(const Emitter *e, Value a, unsigned bits, bool is_signed);
Value integer_op(const Emitter *e, LLVMOpcode op, Value a, Value b);
// With a constant on the right.
Value integer_op_by(const Emitter *e, LLVMOpcode op, Value a, int64_t b);
Value integer_compare(const Emitter *e, LLVMIntPredicate predicate, Value a, int64_t b);
Value integer_magnitude(const Emitter *e, Value a);
// The low `bits` of the product of two unsigned numbers. All three are whole words.
Value integer_product(const Emitter *e, Value a, Value b, unsigned bits);

// In routines.c and transfers.c: each leaves `next` at the step that follows.
void wide_emit_routine(WideStep *step);
void wide_emit_input(WideStep *step);
void wide_emit_output(WideStep *step);
