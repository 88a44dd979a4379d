// Sigmoid, tanh and softmax without libm, all from e^x = 2^n * (1 + p), where n is the integer
// nearest to x / ln 2 and p = e^r - 1 for the rest r, at most 0.35 in size.
//
// With u = 2^-24 or 2^-53: n * (ln 2's high part) and its difference from x are exact, so r is
// within 0.4u; Taylor's series is cut below 0.1u; and so e^x is within 3u relatively, fused or not.
// The error lemmas in analysis/ rely on 8u, for e^x relatively and for the others
// absolutely.
#include "codegen/kernels/steps.h"

typedef struct {
    unsigned fraction_bits, bias, degree;
    double ln2_high, ln2_low; // the high part ends in enough zero bits to be multiplied by n
    double lowest, highest;   // of x: there 2^n has the bits of zero, and of infinity
} ExpFormat;

static const ExpFormat formats[] = {
    [FLOAT_F32] = {23, 127, 7, 0x1.62e4p-1, 0x1.7f7d1cf79abcap-20, -88, 89},
    [FLOAT_F64] = {52, 1023, 13, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, -709, 710},
};

static const double log2_of_e = 0x1.71547652b82fep0;

typedef struct {
    Code power, excess; // 2^n and p
} Exponential;

static double inverse_factorial(unsigned n) {
    double factorial = 1;
    for (unsigned i = 2; i <= n; i++)
        factorial *= i;
    return 1 / factorial;
}

static Exponential split_exponential(const LlvmEmitter *e, Code x) {
    const ExpFormat *format = formats + e->type;
    // Adding this rounds to an integer, and leaves the biased exponent of 2^n in the low bits.
    Code shifter = llvm_number(e, 1.5 * (double)(1ULL << format->fraction_bits) + format->bias);
    Code shifted = fused_add(e, x, llvm_number(e, log2_of_e), shifter);
    Code n = llvm_subtract(e, shifted, shifter);
    Code r = fused_add(e, n, llvm_number(e, -format->ln2_high), x);
    r = fused_add(e, n, llvm_number(e, -format->ln2_low), r);

    Code tail = llvm_number(e, inverse_factorial(format->degree));
    for (unsigned k = format->degree - 1; k >= 2; k--)
        tail = fused_add(e, tail, r, llvm_number(e, inverse_factorial(k)));

    const LlvmEmitter scalar = with_lanes(e, 1);
    Code places = llvm_splat(e, LLVMConstInt(bits_type(&scalar), format->fraction_bits, false));
    Code bits = LLVMBuildBitCast(e->builder, shifted, bits_type(e), "");
    bits = LLVMBuildShl(e->builder, bits, places, "");
    return (Exponential){LLVMBuildBitCast(e->builder, bits, numbers_type(e), ""),
                         fused_add(e, llvm_multiply(e, r, r), tail, r)};
}

// `x` is at most the format's highest.
static Code emit_exp(const LlvmEmitter *e, Code x) {
    Exponential parts =
        split_exponential(e, at_least(e, x, llvm_number(e, formats[e->type].lowest)));
    return llvm_multiply(e, parts.power, llvm_add(e, parts.excess, llvm_number(e, 1)));
}

void emit_sigmoid(const LlvmEmitter *e, const StepSite *step) {
    Code x = at_most(e, llvm_negate(e, *step->v), llvm_number(e, formats[e->type].highest));
    *step->y = llvm_divide(e, llvm_number(e, 1), llvm_add(e, emit_exp(e, x), llvm_number(e, 1)));
}

// m / (m + 2) for m = e^(2|v|) - 1, which keeps the relative accuracy of small values.
void emit_tanh(const LlvmEmitter *e, const StepSite *step) {
    const double saturated = 20;
    Code size = at_most(e, llvm_absolute(e, *step->v), llvm_number(e, saturated));
    Exponential parts = split_exponential(e, llvm_add(e, size, size));
    Code m =
        fused_add(e, parts.power, parts.excess, llvm_subtract(e, parts.power, llvm_number(e, 1)));
    *step->y = with_sign_of(e, llvm_divide(e, m, llvm_add(e, m, llvm_number(e, 2))), *step->v);
}

// void (to, from, count)
static Code softmax_function(const LlvmEmitter *outer) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "vppz", "softmax"))
        return e->function;
    Code to = llvm_parameter(e, 0), from = llvm_parameter(e, 1), count = llvm_parameter(e, 2);
    Code largest = variable_new(e, load_slot(e, from)), sum = variable_new(e, llvm_number(e, 0));

    LlvmLoop loop = loop_between(e, size_constant(e, 1), count, 1);
    Code v = load_slot(e, slot_address(e, from, loop.index));
    variable_set(e, largest, at_least(e, variable_get(e, largest), v));
    loop_end(e, &loop);

    loop = loop_between(e, size_constant(e, 0), count, 1);
    v = load_slot(e, slot_address(e, from, loop.index));
    Code term = emit_exp(e, llvm_subtract(e, v, variable_get(e, largest)));
    store_slot(e, slot_address(e, to, loop.index), term);
    variable_set(e, sum, llvm_add(e, variable_get(e, sum), term));
    loop_end(e, &loop);

    loop = loop_between(e, size_constant(e, 0), count, 1);
    Code address = slot_address(e, to, loop.index);
    store_slot(e, address, llvm_divide(e, load_slot(e, address), variable_get(e, sum)));
    loop_end(e, &loop);
    function_close(e, NULL);
    return e->function;
}

void emit_softmax(const LlvmEmitter *e, const StepSite *step) {
    llvm_call(e, softmax_function(e),
              (Code[]){step->to, step->from, size_constant(e, step->kind->operand_count)});
}
