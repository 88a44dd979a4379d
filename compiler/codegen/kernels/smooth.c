// Exponentials, sigmoid, tanh, erf and softmax without libm, all from e^x = 2^n * (1 + p), where n
// is the integer nearest to x / ln 2 and p = e^r - 1 for the rest r, at most 0.35 in size.
//
// With u = 2^-24 or 2^-53: n * (ln 2's high part) and its difference from x are exact, so r is
// within 0.4u; Taylor's series is cut below 0.1u; and so e^x is within 3u relatively, fused or not.
// The error lemmas in analysis/ rely on 8u, absolutely for sigmoid and tanh, and else relatively.
#include "codegen/kernels/smooth.h"

#include <math.h>

typedef struct {
    unsigned degree;
    double ln2_high, ln2_low; // the high part ends in enough zero bits to be multiplied by n
    double lowest, highest;   // of x: there 2^n has the bits of zero, and of infinity
} ExpFormat;

static const ExpFormat formats[] = {
    [FLOAT_F32] = {7, 0x1.62e4p-1, 0x1.7f7d1cf79abcap-20, -88, 89},
    [FLOAT_F64] = {13, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33, -709, 710},
};

static const double log2_of_e = 0x1.71547652b82fep0;

typedef struct {
    Code power, excess; // 2^n and p
} Exponential;

Code bits_of_number(const LlvmEmitter *e, Code number) {
    return LLVMBuildBitCast(e->builder, number, bits_type(e), "");
}

Code number_of_bits(const LlvmEmitter *e, Code bits) {
    return LLVMBuildBitCast(e->builder, bits, numbers_type(e), "");
}

Code bits_constant(const LlvmEmitter *e, uint64_t value) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    return llvm_splat(e, LLVMConstInt(bits_type(&scalar), value, false));
}

Code emit_polynomial(const LlvmEmitter *e, Code x, const double *coefficients, size_t count) {
    Code sum = llvm_number(e, coefficients[count - 1]);
    for (size_t k = count - 1; k-- > 0;)
        sum = fused_add(e, sum, x, llvm_number(e, coefficients[k]));
    return sum;
}

Code emit_odd_reciprocals(const LlvmEmitter *e, Code x, size_t count) {
    double *coefficients = ARENA_NEW(e->arena, double, count);
    for (size_t k = 0; k < count; k++)
        coefficients[k] = 1 / (double)(2 * k + 3);
    return emit_polynomial(e, x, coefficients, count);
}

double inverse_factorial(unsigned n) {
    double factorial = 1;
    for (unsigned i = 2; i <= n; i++)
        factorial *= i;
    return 1 / factorial;
}

Code add_multiple_of_ln2(const LlvmEmitter *e, Code rest, Code n) {
    rest = fused_add(e, n, llvm_number(e, formats[e->type].ln2_low), rest);
    return fused_add(e, n, llvm_number(e, formats[e->type].ln2_high), rest);
}

// The power is 2^(n - lowered), for a whole `lowered`.
static Exponential split_lowered(const LlvmEmitter *e, Code x, Code lowered) {
    const ExpFormat *format = formats + e->type;
    // Adding this rounds to an integer, and leaves the power's biased exponent in the low bits.
    Code shifter = llvm_number(e, ldexp(1.5, (int)fraction_bits(e)) + exponent_bias(e));
    shifter = llvm_subtract(e, shifter, lowered);
    Code shifted = fused_add(e, x, llvm_number(e, log2_of_e), shifter);
    Code n = llvm_subtract(e, shifted, shifter);
    Code r = fused_add(e, n, llvm_number(e, -format->ln2_high), x);
    r = fused_add(e, n, llvm_number(e, -format->ln2_low), r);

    Code tail = llvm_number(e, inverse_factorial(format->degree));
    for (unsigned k = format->degree - 1; k >= 2; k--)
        tail = fused_add(e, tail, r, llvm_number(e, inverse_factorial(k)));

    Code bits = LLVMBuildShl(e->builder, bits_of_number(e, shifted),
                             bits_constant(e, fraction_bits(e)), "");
    return (Exponential){number_of_bits(e, bits), fused_add(e, llvm_multiply(e, r, r), tail, r)};
}

static Exponential split_exponential(const LlvmEmitter *e, Code x) {
    return split_lowered(e, x, llvm_number(e, 0));
}

// `x` is at most the format's highest.
static Code exponential(const LlvmEmitter *e, Code x) {
    Exponential parts =
        split_exponential(e, at_least(e, x, llvm_number(e, formats[e->type].lowest)));
    return llvm_multiply(e, parts.power, llvm_add(e, parts.excess, llvm_number(e, 1)));
}

// The largest results have n one past the largest exponent, so their power is halved.
void emit_exp(const LlvmEmitter *e, const StepSite *step) {
    Code x = at_most(e, *step->v, llvm_number(e, formats[e->type].highest));
    x = at_least(e, x, llvm_number(e, formats[e->type].lowest));
    Code zero = llvm_number(e, 0), one = llvm_number(e, 1);
    Code lowered = llvm_choose(e, llvm_compare(e, LLVMRealOGT, x, zero), one, zero);
    Exponential parts = split_lowered(e, x, lowered);
    Code scale = llvm_add(e, lowered, one);
    *step->y = llvm_multiply(e, parts.power, fused_add(e, parts.excess, scale, scale));
}

// Below this, e^x - 1 rounds to -1.
static const double vanished = -40;

void emit_expm1(const LlvmEmitter *e, const StepSite *step) {
    Code x = at_most(e, *step->v, llvm_number(e, formats[e->type].highest));
    Exponential parts =
        split_lowered(e, at_least(e, x, llvm_number(e, vanished)), llvm_number(e, 1));
    Code half =
        fused_add(e, parts.power, parts.excess, llvm_subtract(e, parts.power, llvm_number(e, 0.5)));
    *step->y = llvm_add(e, half, half);
}

// 1 - e^(-x p(x)) for x = |v|. The polynomials are minimax fits of -ln(erfc(x)) / x, weighted for
// the relative error of erf, up to where that rounds to 1.
void emit_erf(const LlvmEmitter *e, const StepSite *step) {
    static const double narrow[] = {1.12837917,      0.636619384,     0.102777809,
                                    -0.0191529706,   -0.000160586349, 0.00166723323,
                                    -0.000632957234, 0.00011767709,   -9.26049662e-06};
    static const double wide[] = {
        1.1283791670955126,      0.63661977236761169,     0.1027726033000524,
        -0.01912844696289627,    -0.00020919523225103873, 0.001696210543649335,
        -0.000590146876862029,   2.595541541151528e-05,   6.4289513869967988e-05,
        -2.9322649256226416e-05, 2.7946471476102639e-06,  3.565973057424274e-06,
        -2.4308613458782662e-06, 8.5440419800430865e-07,  -1.7444399030551154e-07,
        8.5106084917049056e-09,  7.739354010353288e-09,   -3.1428772564730367e-09,
        6.7926088872347092e-10,  -9.5243525799594939e-11, 8.6997456546253806e-12,
        -4.7432186442208866e-13, 1.177069947743562e-14};
    bool single = e->type == FLOAT_F32;
    Code x = at_most(e, llvm_absolute(e, *step->v), llvm_number(e, single ? 4 : 6));
    Code p = emit_polynomial(e, x, single ? narrow : wide,
                             single ? G_N_ELEMENTS(narrow) : G_N_ELEMENTS(wide));
    Exponential parts = split_exponential(e, llvm_multiply(e, llvm_negate(e, x), p));
    Code m =
        fused_add(e, parts.power, parts.excess, llvm_subtract(e, parts.power, llvm_number(e, 1)));
    *step->y = with_sign_of(e, m, *step->v);
}

void emit_sigmoid(const LlvmEmitter *e, const StepSite *step) {
    Code x = at_most(e, llvm_negate(e, *step->v), llvm_number(e, formats[e->type].highest));
    *step->y = llvm_divide(e, llvm_number(e, 1), llvm_add(e, exponential(e, x), llvm_number(e, 1)));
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
    Code term = exponential(e, llvm_subtract(e, v, variable_get(e, largest)));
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
