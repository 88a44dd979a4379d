// Sine, cosine and arctangent without libm.
//
// A wave's operand is n * pi/2 + r, with |r| about pi/4 at most, and Taylor's series of sin r or
// cos r is cut below 0.1u. Nearby, pi/2 is taken off in three parts whose products with n are
// exact. Far out, as in Payne and Hanek's "Radian reduction for trigonometric functions", the
// significand is multiplied by just the bits of 1 / (2 pi) that matter at its exponent.
//
// The lemmas rely on 8u: absolutely for the waves, and relatively for the arctangent.
#include <math.h>

#include "codegen/kernels/smooth.h"

typedef struct {
    double parts[3]; // of pi/2
    double near;     // they serve operands up to this
    unsigned terms;  // of either series, after the first
} WaveFormat;

static const WaveFormat formats[] = {
    [FLOAT_F32] = {{0x1.92p0, 0x1.fb4p-12, 0x1.4442d18469899p-24}, 0x1p12, 5},
    [FLOAT_F64] = {{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69}, 0x1p20, 8},
};

// Beyond `near`, a whole significand has an exponent above -LOWEST_PLACE.
enum { MOST_TERMS = 8, WINDOW_BITS = 128, LOWEST_PLACE = 32 };

// With z = r^2: (cos r - 1) / z for the first power 2, and (sin r - r) / (r z) for 3.
static Code series_tail(const LlvmEmitter *e, Code z, unsigned first_power) {
    double coefficients[MOST_TERMS];
    for (unsigned k = 0; k < formats[e->type].terms; k++)
        coefficients[k] = (k % 2 ? 1 : -1) * inverse_factorial(first_power + 2 * k);
    return emit_polynomial(e, z, coefficients, formats[e->type].terms);
}

static Code has_bit(const LlvmEmitter *e, Code bits, uint64_t bit) {
    return LLVMBuildIsNotNull(e->builder, LLVMBuildAnd(e->builder, bits, bits_constant(e, bit), ""),
                              "");
}

// sin(r + quarters * pi/2), by the two lowest bits of `quarters`.
static Code turned_sine(const LlvmEmitter *e, Code r, Code quarters) {
    Code z = llvm_multiply(e, r, r);
    Code sine = fused_add(e, llvm_multiply(e, r, z), series_tail(e, z, 3), r);
    Code cosine = fused_add(e, z, series_tail(e, z, 2), llvm_number(e, 1));
    Code value = llvm_choose(e, has_bit(e, quarters, 1), cosine, sine);
    return llvm_choose(e, has_bit(e, quarters, 2), llvm_negate(e, value), value);
}

static Code near_wave(const LlvmEmitter *e, Code x, unsigned phase) {
    // Adding this rounds to an integer, and leaves that and the phase in the low bits.
    Code shifter = llvm_number(e, ldexp(1.5, (int)fraction_bits(e)) + phase);
    Code shifted = fused_add(e, x, llvm_number(e, 2 / G_PI), shifter);
    Code n = llvm_subtract(e, shifted, shifter);
    for (size_t i = 0; i < G_N_ELEMENTS(formats->parts); i++)
        x = fused_add(e, n, llvm_number(e, -formats[e->type].parts[i]), x);
    return turned_sine(e, x, bits_of_number(e, shifted));
}

// The whole part of 2^bits / (2 pi), least byte first, with room for a window at its end.
static Code turns_table(const LlvmEmitter *e, slong bits) {
    g_auto(Ball) turns = BALL_ZERO;
    g_auto(Integer) whole = INTEGER_ZERO;
    arb_const_pi(turns, bits + WINDOW_BITS);
    arb_inv(turns, turns, bits + WINDOW_BITS);
    arf_get_fmpz_fixed_si(whole, arb_midref(turns), 1 - bits);
    size_t length = (bits + WINDOW_BITS) / 8;
    g_autofree uint8_t *bytes = g_malloc0(length);
    for (slong i = 0; i < bits; i++)
        bytes[i / 8] |= fmpz_tstbit(whole, i) << i % 8;
    return bytes_constant(e, "turns", bytes, length, 1);
}

static Code as_integer(const LlvmEmitter *e, Code value, unsigned bits) {
    return LLVMBuildIntCast2(e->builder, value, LLVMIntTypeInContext(e->context, bits), false, "");
}

static Code shifted_by(const LlvmEmitter *e, LLVMOpcode shift, Code value, unsigned places) {
    return LLVMBuildBinOp(e->builder, shift, value, LLVMConstInt(LLVMTypeOf(value), places, false),
                          "");
}

static Code window_part(const LlvmEmitter *e, Code window, unsigned first_bit, unsigned bits) {
    Code address = byte_address(e, window, size_constant(e, first_bit / 8));
    return as_integer(e, load_as(e, LLVMIntTypeInContext(e->context, bits), address, 1), 64);
}

static Code times_plus(const LlvmEmitter *e, Code a, Code b, Code addend) {
    return LLVMBuildAdd(e->builder, LLVMBuildMul(e->builder, a, b, ""), addend, "");
}

// Bits 64 to 127 of `whole` times the window at an address. It goes by halves, since a product of
// 128 bits calls a routine that WebAssembly with no libc lacks.
static Code top_of_product(const LlvmEmitter *e, Code whole, Code window) {
    Code mask = LLVMConstInt(LLVMTypeOf(whole), UINT32_MAX, false);
    Code low = LLVMBuildAnd(e->builder, whole, mask, ""), high = shifted_by(e, LLVMLShr, whole, 32);
    Code first = window_part(e, window, 0, 32), second = window_part(e, window, 32, 32);
    Code least = LLVMBuildMul(e->builder, low, first, "");
    Code middle = times_plus(e, high, first, shifted_by(e, LLVMLShr, least, 32));
    Code other = times_plus(e, low, second, LLVMBuildAnd(e->builder, middle, mask, ""));
    Code carried = LLVMBuildAdd(e->builder, shifted_by(e, LLVMLShr, middle, 32),
                                shifted_by(e, LLVMLShr, other, 32), "");
    return times_plus(e, whole, window_part(e, window, 64, 64),
                      times_plus(e, high, second, carried));
}

// The fraction of x / (2 pi), in units of 2^-64, for one finite x beyond `near`.
static Code fraction_of_turn(const LlvmEmitter *e, Code x) {
    LLVMBuilderRef builder = e->builder;
    unsigned offset = exponent_bias(e) + fraction_bits(e) - LOWEST_PLACE;
    unsigned last_byte = (2 * exponent_bias(e) - offset) / 8;
    Code bits = bits_of_number(e, llvm_absolute(e, x));
    Code hidden = bits_constant(e, 1ULL << fraction_bits(e));
    Code whole = LLVMBuildOr(builder, LLVMBuildURem(builder, bits, hidden, ""), hidden, "");
    Code place = shifted_by(e, LLVMLShr, bits, fraction_bits(e));
    place = LLVMBuildSub(builder, place, bits_constant(e, offset), "");
    Code within_byte = LLVMBuildAnd(builder, place, bits_constant(e, 7), "");
    whole = LLVMBuildShl(builder, whole, within_byte, "");

    Code start =
        LLVMBuildSub(builder, bits_constant(e, last_byte), shifted_by(e, LLVMLShr, place, 3), "");
    Code table = turns_table(e, 8 * (slong)last_byte - LOWEST_PLACE + WINDOW_BITS);
    Code address =
        byte_address(e, table, LLVMBuildIntCast2(builder, start, size_type(e), false, ""));
    Code turn = top_of_product(e, as_integer(e, whole, 64), address);
    return llvm_choose(e, llvm_compare(e, LLVMRealOLT, x, llvm_number(e, 0)),
                       LLVMBuildNeg(builder, turn, ""), turn);
}

static Code far_wave(const LlvmEmitter *e, Code x, Code phase) {
    Code turn = fraction_of_turn(e, x), rest = shifted_by(e, LLVMShl, turn, 2);
    // The nearest quarter is the next one if the rest, read with a sign, is negative.
    Code quarters = LLVMBuildAdd(e->builder, shifted_by(e, LLVMLShr, turn, 62),
                                 shifted_by(e, LLVMLShr, rest, 63), "");
    quarters = LLVMBuildAdd(e->builder, quarters, as_integer(e, phase, 64), "");
    Code high = LLVMBuildSIToFP(e->builder, as_integer(e, shifted_by(e, LLVMLShr, rest, 32), 32),
                                numbers_type(e), "");
    Code low = LLVMBuildUIToFP(e->builder, as_integer(e, rest, 32), numbers_type(e), "");
    Code r = llvm_multiply(e, fused_add(e, low, llvm_number(e, 0x1p-32), high),
                           llvm_number(e, 0x1p-32 * G_PI_2));
    return turned_sine(e, r, as_integer(e, quarters, 8 * float_bytes(e->type)));
}

static Code is_far(const LlvmEmitter *e, Code x) {
    Code size = llvm_absolute(e, x);
    return LLVMBuildAnd(e->builder,
                        llvm_compare(e, LLVMRealOGT, size, llvm_number(e, formats[e->type].near)),
                        llvm_compare(e, LLVMRealOLT, size, llvm_number(e, INFINITY)), "");
}

// void (to, from, count, phase) mends the results of the operands that are far.
static Code far_function(const LlvmEmitter *outer) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "vppzz", "far_waves"))
        return e->function;
    e->lanes = 1;
    function_attribute(e->function, "cold", "0");
    LlvmLoop loop = loop_between(e, size_constant(e, 0), llvm_parameter(e, 2), 1);
    Code x = load_numbers(e, strided_address(e, llvm_parameter(e, 1), loop.index, 1));
    LLVMBasicBlockRef next = if_begin(e, is_far(e, x));
    store_numbers(e, strided_address(e, llvm_parameter(e, 0), loop.index, 1),
                  far_wave(e, x, llvm_parameter(e, 3)));
    if_end(e, next);
    loop_end(e, &loop);
    function_close(e, NULL);
    return e->function;
}

static Code wave(const LlvmEmitter *e, Code x, unsigned phase) {
    Code far = is_far(e, x), value = near_wave(e, llvm_choose(e, far, llvm_number(e, 0), x), phase);
    Code result = variable_new(e, value);
    LLVMBasicBlockRef next = if_begin(e, LLVMBuildIsNotNull(e->builder, lane_mask(e, far), ""));
    Code to = variable_new(e, value), from = variable_new(e, x);
    llvm_call(e, far_function(e),
              (Code[]){to, from, size_constant(e, e->lanes), size_constant(e, phase)});
    variable_set(e, result, variable_get(e, to));
    if_end(e, next);
    return variable_get(e, result);
}

void emit_sin(const LlvmEmitter *e, const StepSite *step) {
    *step->y = wave(e, *step->v, 0);
}

void emit_cos(const LlvmEmitter *e, const StepSite *step) {
    *step->y = wave(e, *step->v, 1);
}

// The nearest of 0, pi/4 and pi/2 is taken off, which leaves a tangent s of at most tan(pi/8).
void emit_atan(const LlvmEmitter *e, const StepSite *step) {
    Code t = llvm_absolute(e, *step->v), one = llvm_number(e, 1);
    Code middle = llvm_compare(e, LLVMRealOGT, t, llvm_number(e, G_SQRT2 - 1));
    Code steep = llvm_compare(e, LLVMRealOGT, t, llvm_number(e, G_SQRT2 + 1));
    Code above = llvm_choose(e, middle, llvm_subtract(e, t, one), t);
    Code below = llvm_choose(e, middle, llvm_add(e, t, one), one);
    Code s = llvm_divide(e, llvm_choose(e, steep, llvm_number(e, -1), above),
                         llvm_choose(e, steep, t, below));
    Code z = llvm_negate(e, llvm_multiply(e, s, s));
    Code tail = emit_odd_reciprocals(e, z, e->type == FLOAT_F32 ? 8 : 19);
    Code base = llvm_choose(e, middle, llvm_number(e, G_PI_4), llvm_number(e, 0));
    base = llvm_choose(e, steep, llvm_number(e, G_PI_2), base);
    *step->y =
        with_sign_of(e, llvm_add(e, base, fused_add(e, llvm_multiply(e, s, z), tail, s)), *step->v);
}
