// Between floating and fixed point. It is all integer code, so no rounding or flushing mode of the
// caller's matters. Inputs are cut toward zero, and outputs rounded to nearest, ties to even.
#include "codegen/wide/integers.h"

typedef struct {
    unsigned bits;
    int digits; // with the hidden one
    int bias;   // of the exponent
} Encoding;

static Encoding encoding_of(FloatType type) {
    return type == FLOAT_F32 ? (Encoding){32, 24, 127} : (Encoding){64, 53, 1023};
}

static Code limited(const LlvmEmitter *e, Code a, int64_t low, int64_t high) {
    a = llvm_choose(e, integer_compare(e, LLVMIntSLT, a, low), integer_like(a, low), a);
    return llvm_choose(e, integer_compare(e, LLVMIntSGT, a, high), integer_like(a, high), a);
}

static Code shifted(const LlvmEmitter *e, LLVMOpcode op, Code a, Code amount) {
    return integer_op(e, op, a, integer_resize(e, amount, integer_bits(a), false));
}

static Code read_element(WideStep *step, Code row) {
    const LlvmEmitter *e = step->e;
    return strided_address(
        e, row, LLVMBuildZExtOrBitCast(e->builder, wide_read(step, 32), size_type(e), ""), 1);
}

void wide_emit_input(WideStep *step) {
    const LlvmEmitter *e = step->e;
    Encoding encoding = encoding_of(e->type);
    int fraction_bits = encoding.digits - 1;
    unsigned bits = 64 * step->routine->result_words;
    Code result = wide_read_address(step, step->work), element = read_element(step, step->x);
    Code scale = integer_resize(e, wide_read(step, 32), 64, true);
    Code number = load_as(e, LLVMIntTypeInContext(e->context, encoding.bits), element, 1);
    number = integer_resize(e, number, 64, true);

    // Taking all but one from the exponent's field leaves the hidden digit, or a subnormal number.
    Code size = integer_op_by(e, LLVMAnd, number, (int64_t)(UINT64_MAX >> (65 - encoding.bits)));
    Code field = integer_op_by(e, LLVMLShr, size, fraction_bits);
    Code excess = limited(e, integer_op_by(e, LLVMSub, field, 1), 0, INT32_MAX);
    Code digits = integer_op(e, LLVMSub, size, integer_op_by(e, LLVMShl, excess, fraction_bits));
    Code up = integer_op_by(e, LLVMAdd, integer_op(e, LLVMAdd, excess, scale),
                            1 - encoding.bias - fraction_bits);

    digits = shifted(e, LLVMLShr, digits, limited(e, LLVMBuildNeg(e->builder, up, ""), 0, 63));
    Code value =
        shifted(e, LLVMShl, integer_resize(e, digits, bits, false), limited(e, up, 0, bits - 1));
    Code sign = integer_resize(e, integer_op_by(e, LLVMAShr, number, 63), bits, true);
    wide_store(e, result, integer_op(e, LLVMSub, integer_op(e, LLVMXor, value, sign), sign));
}

// The 64 leading digits of a positive number, the last of them set if any later one is; and in
// `exponent`, the place of the first.
static Code leading_digits(const LlvmEmitter *e, Code size, Code *exponent) {
    unsigned bits = integer_bits(size);
    Code no = LLVMConstNull(LLVMInt1TypeInContext(e->context));
    Code zeros = llvm_intrinsic(e, "llvm.ctlz", LLVMTypeOf(size), (Code[]){size, no});
    zeros = limited(e, integer_resize(e, zeros, 64, false), 0, bits - 1);
    *exponent = integer_op(e, LLVMSub, integer_like(zeros, bits - 1), zeros);
    Code normal = shifted(e, LLVMShl, size, zeros);
    Code leading = integer_resize(e, integer_op_by(e, LLVMLShr, normal, bits - 64), 64, false);
    if (bits == 64)
        return leading;
    Code inexact = integer_compare(e, LLVMIntNE, integer_resize(e, normal, bits - 64, false), 0);
    return integer_op(e, LLVMOr, leading, integer_resize(e, inexact, 64, false));
}

// Drops from 1 to 66 digits.
static Code round_off(const LlvmEmitter *e, Code digits, Code dropped) {
    digits = integer_resize(e, digits, 128, false);
    Code odd = integer_op_by(e, LLVMAnd, shifted(e, LLVMLShr, digits, dropped), 1);
    Code half = shifted(e, LLVMShl, integer_like(digits, 1), integer_op_by(e, LLVMSub, dropped, 1));
    Code nudge = integer_op(e, LLVMAdd, integer_op_by(e, LLVMSub, half, 1), odd);
    return integer_resize(e, shifted(e, LLVMLShr, integer_op(e, LLVMAdd, digits, nudge), dropped),
                          64, false);
}

// The hidden digit, and a carry out of the rounding, add themselves to the exponent's field.
void wide_emit_output(WideStep *step) {
    const LlvmEmitter *e = step->e;
    Encoding encoding = encoding_of(e->type);
    int fraction_bits = encoding.digits - 1;
    Code value = wide_load(e, wide_read_address(step, step->work), step->routine->operand_words);
    Code element = read_element(step, step->y);
    Code scale = integer_resize(e, wide_read(step, 32), 64, true), exponent = NULL;
    Code digits = leading_digits(e, integer_magnitude(e, value), &exponent);

    Code excess =
        integer_op_by(e, LLVMAdd, integer_op(e, LLVMSub, exponent, scale), encoding.bias - 1);
    Code lacking = limited(e, LLVMBuildNeg(e->builder, excess, ""), 0, encoding.digits + 2);
    digits = round_off(e, digits, integer_op_by(e, LLVMAdd, lacking, 64 - encoding.digits));
    Code field = limited(e, excess, 0, 2 * (int64_t)encoding.bias);
    Code size = integer_op(e, LLVMAdd, integer_op_by(e, LLVMShl, field, fraction_bits), digits);
    int64_t infinity = (2 * (int64_t)encoding.bias + 1) << fraction_bits;
    size = llvm_choose(e, integer_compare(e, LLVMIntUGT, size, infinity),
                       integer_like(size, infinity), size);
    size = llvm_choose(e, integer_compare(e, LLVMIntEQ, value, 0), integer_like(size, 0), size);

    Code sign = integer_resize(e, integer_compare(e, LLVMIntSLT, value, 0), 64, false);
    Code number = integer_op(e, LLVMOr, size, integer_op_by(e, LLVMShl, sign, encoding.bits - 1));
    store_unaligned(e, element, integer_resize(e, number, encoding.bits, false));
}
