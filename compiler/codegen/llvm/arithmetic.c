// The emitter's arithmetic and shuffles. None of it can become a call to libm, on any target.
#include "codegen/llvm/emitter.h"

LLVMTypeRef lanes_of(const LlvmEmitter *e, LLVMTypeRef element) {
    return e->lanes == 1 ? element : LLVMVectorType(element, e->lanes);
}

static LLVMTypeRef number_type(const LlvmEmitter *e) {
    return e->type == FLOAT_F32 ? LLVMFloatTypeInContext(e->context)
                                : LLVMDoubleTypeInContext(e->context);
}

LLVMTypeRef numbers_type(const LlvmEmitter *e) {
    return lanes_of(e, number_type(e));
}

LLVMTypeRef bits_type(const LlvmEmitter *e) {
    return lanes_of(e, LLVMIntTypeInContext(e->context, 8 * float_bytes(e->type)));
}

Code llvm_number(const LlvmEmitter *e, double value) {
    return llvm_splat(e, LLVMConstReal(number_type(e), value));
}

static Code lane_number(const LlvmEmitter *e, unsigned lane) {
    return LLVMConstInt(LLVMInt32TypeInContext(e->context), lane, false);
}

Code llvm_splat(const LlvmEmitter *e, Code scalar) {
    if (e->lanes == 1)
        return scalar;
    Code poison = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), e->lanes));
    Code first = LLVMBuildInsertElement(e->builder, poison, scalar, lane_number(e, 0), "");
    return pick_lanes(e, first, 0, 0, e->lanes);
}

Code llvm_add(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildFAdd(e->builder, a, b, "");
}

Code llvm_subtract(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildFSub(e->builder, a, b, "");
}

Code llvm_multiply(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildFMul(e->builder, a, b, "");
}

Code llvm_divide(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildFDiv(e->builder, a, b, "");
}

Code llvm_negate(const LlvmEmitter *e, Code a) {
    return LLVMBuildFNeg(e->builder, a, "");
}

Code fused_add(const LlvmEmitter *e, Code a, Code b, Code addend) {
    return llvm_intrinsic(e, "llvm.fmuladd", LLVMTypeOf(a), (Code[]){a, b, addend});
}

Code llvm_absolute(const LlvmEmitter *e, Code a) {
    return llvm_intrinsic(e, "llvm.fabs", LLVMTypeOf(a), &a);
}

Code with_sign_of(const LlvmEmitter *e, Code magnitude, Code sign) {
    return llvm_intrinsic(e, "llvm.copysign", LLVMTypeOf(sign), (Code[]){magnitude, sign});
}

Code llvm_compare(const LlvmEmitter *e, LLVMRealPredicate predicate, Code a, Code b) {
    return LLVMBuildFCmp(e->builder, predicate, a, b, "");
}

Code llvm_choose(const LlvmEmitter *e, Code condition, Code yes, Code no) {
    return LLVMBuildSelect(e->builder, condition, yes, no, "");
}

Code at_least(const LlvmEmitter *e, Code a, Code low) {
    return llvm_choose(e, llvm_compare(e, LLVMRealOGT, low, a), low, a);
}

Code at_most(const LlvmEmitter *e, Code a, Code high) {
    return llvm_choose(e, llvm_compare(e, LLVMRealOLT, high, a), high, a);
}

// From here on every number is an integer, and adding this rounds a smaller one.
static Code first_spaced_by_one(const LlvmEmitter *e) {
    return llvm_number(e, e->type == FLOAT_F32 ? 0x1p23 : 0x1p52);
}

static Code round_small(const LlvmEmitter *e, Code a) {
    return llvm_subtract(e, llvm_add(e, a, first_spaced_by_one(e)), first_spaced_by_one(e));
}

Code round_down(const LlvmEmitter *e, Code a) {
    if (e->variant->rounds)
        return llvm_intrinsic(e, "llvm.floor", LLVMTypeOf(a), &a);
    Code size = llvm_absolute(e, a);
    Code nearest = llvm_choose(e, llvm_compare(e, LLVMRealOLT, size, first_spaced_by_one(e)),
                               with_sign_of(e, round_small(e, size), a), a);
    Code above = llvm_compare(e, LLVMRealOGT, nearest, a);
    return llvm_subtract(e, nearest, llvm_choose(e, above, llvm_number(e, 1), llvm_number(e, 0)));
}

Code distance_to_integer(const LlvmEmitter *e, Code a) {
    if (e->variant->rounds)
        return llvm_absolute(
            e, llvm_subtract(e, a, llvm_intrinsic(e, "llvm.roundeven", LLVMTypeOf(a), &a)));
    a = at_most(e, llvm_absolute(e, a), first_spaced_by_one(e));
    return llvm_absolute(e, llvm_subtract(e, a, round_small(e, a)));
}

Code llvm_convert(const LlvmEmitter *e, Code a) {
    return LLVMBuildFPCast(e->builder, a, numbers_type(e), "");
}

Code lane_mask(const LlvmEmitter *e, Code condition) {
    return LLVMBuildBitCast(e->builder, condition, LLVMIntTypeInContext(e->context, e->lanes), "");
}

Code llvm_shuffle(const LlvmEmitter *e, Code a, Code b, const unsigned *lanes, unsigned count) {
    Code mask[MOST_LANES];
    for (unsigned i = 0; i < count; i++)
        mask[i] = lane_number(e, lanes[i]);
    return LLVMBuildShuffleVector(e->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, count), "");
}

static Code pick_from_pair(const LlvmEmitter *e, Code a, Code b, unsigned first, unsigned stride,
                           unsigned count) {
    unsigned lanes[MOST_LANES];
    for (unsigned i = 0; i < count; i++)
        lanes[i] = first + i * stride;
    return llvm_shuffle(e, a, b, lanes, count);
}

Code pick_lanes(const LlvmEmitter *e, Code a, unsigned first, unsigned stride, unsigned count) {
    if (LLVMGetTypeKind(LLVMTypeOf(a)) != LLVMVectorTypeKind)
        return a;
    if (count == 1)
        return LLVMBuildExtractElement(e->builder, a, lane_number(e, first), "");
    return pick_from_pair(e, a, NULL, first, stride, count);
}

Code llvm_concatenate(const LlvmEmitter *e, Code *parts, unsigned count) {
    for (; count > 1; count /= 2) {
        unsigned lanes = 2 * LLVMGetVectorSize(LLVMTypeOf(parts[0]));
        for (unsigned i = 0; i < count / 2; i++)
            parts[i] = pick_from_pair(e, parts[2 * i], parts[2 * i + 1], 0, 1, lanes);
    }
    return parts[0];
}
