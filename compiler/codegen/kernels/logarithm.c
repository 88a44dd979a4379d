// Logarithms and square roots without libm. Both start from x = 2^k * m.
//
// With m between sqrt(1/2) and sqrt(2), and s = (m - 1) / (m + 1), ln m = 2 atanh(s), whose series
// is cut below 0.1u. The lemmas rely on 8u for both logarithms and on 2u for the root, relatively.
#include <float.h>
#include <math.h>

#include "codegen/kernels/smooth.h"

// An even power of two that makes any subnormal number normal.
enum { LIFT_BITS = 54 };

static Code is_subnormal(const LlvmEmitter *e, Code x) {
    return llvm_compare(e, LLVMRealOLT, x,
                        llvm_number(e, e->type == FLOAT_F32 ? FLT_MIN : DBL_MIN));
}

static Code either(const LlvmEmitter *e, Code condition, double yes, double no) {
    return llvm_choose(e, condition, llvm_number(e, yes), llvm_number(e, no));
}

// `value` where x is positive and finite. Else `at_zero`, NaN below that, and x itself above.
static Code where_positive(const LlvmEmitter *e, Code x, Code value, double at_zero) {
    Code zero = llvm_number(e, 0);
    value = llvm_choose(e, llvm_compare(e, LLVMRealOLT, x, llvm_number(e, INFINITY)), value, x);
    return llvm_choose(e, llvm_compare(e, LLVMRealOGT, x, zero), value,
                       either(e, llvm_compare(e, LLVMRealOEQ, x, zero), at_zero, NAN));
}

static Code integer_add(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildAdd(e->builder, a, b, "");
}

// ln(x) + excess, for a positive normal x * 2^lift.
static Code logarithm(const LlvmEmitter *e, Code x, Code lift, Code excess) {
    Code root = bits_of_number(e, llvm_number(e, G_SQRT2 / 2));
    Code gap = LLVMBuildSub(e->builder, bits_of_number(e, llvm_number(e, 1)), root, "");
    Code moved = integer_add(e, bits_of_number(e, x), gap);
    Code mask = bits_constant(e, (1ULL << fraction_bits(e)) - 1);
    Code m = number_of_bits(e, integer_add(e, LLVMBuildAnd(e->builder, moved, mask, ""), root));

    // The biased exponent becomes the low bits of a number that is spaced by one.
    double whole = ldexp(1, (int)fraction_bits(e));
    Code biased = LLVMBuildLShr(e->builder, moved, bits_constant(e, fraction_bits(e)), "");
    Code k = number_of_bits(e, integer_add(e, biased, bits_of_number(e, llvm_number(e, whole))));
    k = llvm_subtract(e, k, llvm_add(e, lift, llvm_number(e, whole + exponent_bias(e))));

    Code f = llvm_subtract(e, m, llvm_number(e, 1));
    Code s = llvm_divide(e, f, llvm_add(e, m, llvm_number(e, 1))), z = llvm_multiply(e, s, s);
    Code tail = emit_odd_reciprocals(e, z, e->type == FLOAT_F32 ? 4 : 10);
    // 2s = f - sf, which keeps the rounding of s out of the leading term.
    Code rest = fused_add(e, llvm_add(e, z, z), tail, llvm_negate(e, f));
    rest = excess ? fused_add(e, s, rest, excess) : llvm_multiply(e, s, rest);
    return add_multiple_of_ln2(e, llvm_add(e, f, rest), k);
}

// Whatever is not positive becomes 1, so that it raises no flag.
static Code lifted(const LlvmEmitter *e, Code x, Code small) {
    x = llvm_choose(e, llvm_compare(e, LLVMRealOGT, x, llvm_number(e, 0)), x, llvm_number(e, 1));
    return llvm_multiply(e, x, either(e, small, ldexp(1, LIFT_BITS), 1));
}

void emit_ln(const LlvmEmitter *e, const StepSite *step) {
    Code x = *step->v, small = is_subnormal(e, x);
    Code value = logarithm(e, lifted(e, x, small), either(e, small, LIFT_BITS, 0), NULL);
    *step->y = where_positive(e, x, value, -INFINITY);
}

// ln(w) for the rounded w = 1 + v, and to first order what that rounding lost.
void emit_log1p(const LlvmEmitter *e, const StepSite *step) {
    Code one = llvm_number(e, 1), w = llvm_add(e, *step->v, one);
    Code lost = llvm_divide(e, llvm_subtract(e, *step->v, llvm_subtract(e, w, one)), w);
    *step->y = where_positive(e, w, logarithm(e, w, llvm_number(e, 0), lost), -INFINITY);
}

// Halving the exponent is right within 7%, and each of Heron's steps doubles the digits.
static Code heron(const LlvmEmitter *e, Code v) {
    Code small = is_subnormal(e, v), x = lifted(e, v, small);
    Code half = LLVMBuildLShr(e->builder, bits_of_number(e, x), bits_constant(e, 1), "");
    uint64_t bias = (uint64_t)exponent_bias(e) << (fraction_bits(e) - 1);
    Code root = number_of_bits(e, integer_add(e, half, bits_constant(e, bias)));
    for (int i = 0; i < (e->type == FLOAT_F32 ? 3 : 4); i++)
        root = llvm_multiply(e, llvm_add(e, root, llvm_divide(e, x, root)), llvm_number(e, 0.5));
    root = llvm_multiply(e, root, either(e, small, ldexp(1, -LIFT_BITS / 2), 1));
    return where_positive(e, v, root, 0);
}

// A core without vectors may have no instruction for it, and LLVM would call libm.
void emit_sqrt(const LlvmEmitter *e, const StepSite *step) {
    Code x = *step->v;
    *step->y = e->variant->vector_bytes > 0 ? llvm_intrinsic(e, "llvm.sqrt", LLVMTypeOf(x), &x)
                                            : heron(e, x);
}
