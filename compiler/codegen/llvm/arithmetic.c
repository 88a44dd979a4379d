// The emitter's arithmetic and shuffles. None of it can become a call to libm, on any target.
#include "codegen/llvm/emitter.h"

LLVMTypeRef lanes_of(const Emitter *e, LLVMTypeRef element) {
    return e->lanes == 1 ? element : LLVMVectorType(element, e->lanes);
}

static LLVMTypeRef number_type(const Emitter *e) {
    return e->type == FLOAT_F32 ? LLVMFloatTypeInContext(e->context)
                                : LLVMDoubleTypeInContext(e->context);
}

LLVMTypeRef numbers_type(const Emitter *e) {
    return lanes_of(e, number_type(e));
}

LLVMTypeRef bits_type(const Emitter *e) {
    return lanes_of(e, LLVMIntTypeInContext(e->context, 8 * float_bytes(e->type)));
}

Value number(const Emitter *e, double value) {
    return splat(e, LLVMConstReal(number_type(e), value));
}

static Value lane_number(const Emitter *e, unsigned lane) {
    return LLVMConstInt(LLVMInt32TypeInContext(e->context), lane, false);
}

Value splat(const Emitter *e, Value scalar) {
    if (e->lanes == 1)
        return scalar;
    Value poison = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), e->lanes));
    Value first = LLVMBuildInsertElement(e->builder, poison, scalar, lane_number(e, 0), "");
    return pick_lanes(e, first, 0, 0, e->lanes);
}

Value add(const Emitter *e, Value a, Value b) {
    return LLVMBuildFAdd(e->builder, a, b, "");
}

Value subtract(const Emitter *e, Value a, Value b) {
    return LLVMBuildFSub(e->builder, a, b, "");
}

Value multiply(const Emitter *e, Value a, Value b) {
    return LLVMBuildFMul(e->builder, a, b, "");
}

Value divide(const Emitter *e, Value a, Value b) {
    return LLVMBuildFDiv(e->builder, a, b, "");
}

Value negate(const Emitter *e, Value a) {
    return LLVMBuildFNeg(e->builder, a, "");
}

Value fused_add(const Emitter *e, Value a, Value b, Value addend) {
    return intrinsic(e, "llvm.fmuladd", LLVMTypeOf(a), (Value[]){a, b, addend});
}

Value absolute(const Emitter *e, Value a) {
    return intrinsic(e, "llvm.fabs", LLVMTypeOf(a), &a);
}

Value with_sign_of(const Emitter *e, Value magnitude, Value sign) {
    return intrinsic(e, "llvm.copysign", LLVMTypeOf(sign), (Value[]){magnitude, sign});
}

Value compare(const Emitter *e, LLVMRealPredicate predicate, Value a, Value b) {
    return LLVMBuildFCmp(e->builder, predicate, a, b, "");
}

Value choose(const Emitter *e, Value condition, Value yes, Value no) {
    return LLVMBuildSelect(e->builder, condition, yes, no, "");
}

Value at_least(const Emitter *e, Value a, Value low) {
    return choose(e, compare(e, LLVMRealOGT, low, a), low, a);
}

Value at_most(const Emitter *e, Value a, Value high) {
    return choose(e, compare(e, LLVMRealOLT, high, a), high, a);
}

// From here on every number is an integer, and adding this rounds a smaller one.
static Value first_spaced_by_one(const Emitter *e) {
    return number(e, e->type == FLOAT_F32 ? 0x1p23 : 0x1p52);
}

static Value round_small(const Emitter *e, Value a) {
    return subtract(e, add(e, a, first_spaced_by_one(e)), first_spaced_by_one(e));
}

Value round_down(const Emitter *e, Value a) {
    if (e->variant->rounds)
        return intrinsic(e, "llvm.floor", LLVMTypeOf(a), &a);
    Value size = absolute(e, a);
    Value nearest = choose(e, compare(e, LLVMRealOLT, size, first_spaced_by_one(e)),
                           with_sign_of(e, round_small(e, size), a), a);
    Value above = compare(e, LLVMRealOGT, nearest, a);
    return subtract(e, nearest, choose(e, above, number(e, 1), number(e, 0)));
}

Value distance_to_integer(const Emitter *e, Value a) {
    if (e->variant->rounds)
        return absolute(e, subtract(e, a, intrinsic(e, "llvm.roundeven", LLVMTypeOf(a), &a)));
    a = at_most(e, absolute(e, a), first_spaced_by_one(e));
    return absolute(e, subtract(e, a, round_small(e, a)));
}

Value convert(const Emitter *e, Value a) {
    return LLVMBuildFPCast(e->builder, a, numbers_type(e), "");
}

Value lane_mask(const Emitter *e, Value condition) {
    return LLVMBuildBitCast(e->builder, condition, LLVMIntTypeInContext(e->context, e->lanes), "");
}

Value shuffle(const Emitter *e, Value a, Value b, const unsigned *lanes, unsigned count) {
    Value mask[MOST_LANES];
    for (unsigned i = 0; i < count; i++)
        mask[i] = lane_number(e, lanes[i]);
    return LLVMBuildShuffleVector(e->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(mask, count), "");
}

static Value pick_from_pair(const Emitter *e, Value a, Value b, unsigned first, unsigned stride,
                            unsigned count) {
    unsigned lanes[MOST_LANES];
    for (unsigned i = 0; i < count; i++)
        lanes[i] = first + i * stride;
    return shuffle(e, a, b, lanes, count);
}

Value pick_lanes(const Emitter *e, Value a, unsigned first, unsigned stride, unsigned count) {
    if (LLVMGetTypeKind(LLVMTypeOf(a)) != LLVMVectorTypeKind)
        return a;
    if (count == 1)
        return LLVMBuildExtractElement(e->builder, a, lane_number(e, first), "");
    return pick_from_pair(e, a, NULL, first, stride, count);
}

Value concatenate(const Emitter *e, Value *parts, unsigned count) {
    for (; count > 1; count /= 2) {
        unsigned lanes = 2 * LLVMGetVectorSize(LLVMTypeOf(parts[0]));
        for (unsigned i = 0; i < count / 2; i++)
            parts[i] = pick_from_pair(e, parts[2 * i], parts[2 * i + 1], 0, 1, lanes);
    }
    return parts[0];
}
