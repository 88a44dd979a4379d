// Between f64 and long numbers. No rounding or flushing mode of the caller's matters: what is not
// integer code is exact, or loses only what lies far below the last place.
#include <math.h>

#include "codegen/kernels/limbs.h"

enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
    // Of the leading digits of a number that is being rounded. One more can still be dropped.
    LEADING_BITS = 62,
};

static Code at_most_unsigned(const LongSite *site, Code a, int64_t most) {
    return llvm_intrinsic(site->e, "llvm.umin", LLVMTypeOf(a),
                          (Code[]){a, word_constant(site, most)});
}

static Code within(const LongSite *site, Code a, int64_t most) {
    return at_most_unsigned(site, word_if(site, word_compare(site, LLVMIntSGT, a, 0), a), most);
}

static Code negated(const LongSite *site, Code a) {
    return LLVMBuildNeg(site->e->builder, a, "");
}

static Code scale_of(const LongSite *site) {
    return limb_last(site, limbs_in_table(site->table, limb_index(site, 1)));
}

static Code float_operand(const LongSite *site) {
    return load_slot(site->e, long_operand_address(site, limb_index(site, 0)));
}

// The low 63 bits of floor(digits * 2^up).
static Code shifted(const LongSite *site, Code digits, Code up) {
    return llvm_choose(
        site->e, word_compare(site, LLVMIntSLT, up, 0),
        word_op(site, LLVMAShr, digits, at_most_unsigned(site, negated(site, up), 63)),
        word_op(site, LLVMShl, digits, at_most_unsigned(site, up, 63)));
}

// Taking all but one from the exponent's field leaves the hidden digit, or a subnormal number. Each
// shift of the digits gives two limbs.
void emit_long_from_float(LongSite *site) {
    const LlvmEmitter *e = site->e;
    Code number = LLVMBuildBitCast(e->builder, float_operand(site), bits_type(e), "");
    Code size = word_op_by(site, LLVMAnd, number, INT64_MAX);
    Code field = word_op_by(site, LLVMLShr, size, FRACTION_BITS);
    Code excess = word_op(site, LLVMSub, field, at_most_unsigned(site, field, 1));
    Code digits = word_op(site, LLVMSub, size, word_op_by(site, LLVMShl, excess, FRACTION_BITS));
    digits =
        llvm_choose(e, word_compare(site, LLVMIntSLT, number, 0), negated(site, digits), digits);
    Code offset = word_op_by(site, LLVMAdd, scale_of(site), 1 - EXPONENT_BIAS - FRACTION_BITS);
    Code up = variable_new(e, word_op(site, LLVMAdd, excess, offset));

    Limbs result = long_result(site);
    Code last = limb_index_plus(site, result.count, -1);
    Code pairs = word_op(site, LLVMLShr, last, limb_index(site, 1));
    FOR_LIMBS (site, pair, pairs) {
        Code bits = shifted(site, digits, variable_get(e, up)), low = size_times(e, pair.index, 2);
        limb_set(site, result, low, word_op_by(site, LLVMAnd, bits, LIMB_MASK));
        bits = word_op_by(site, LLVMLShr, bits, WIDE_LIMB_BITS);
        limb_set(site, result, limb_index_plus(site, low, 1),
                 word_op_by(site, LLVMAnd, bits, LIMB_MASK));
        variable_set(e, up, word_op_by(site, LLVMSub, variable_get(e, up), 2L * WIDE_LIMB_BITS));
    }
    Code rest = variable_new(e, shifted(site, digits, variable_get(e, up)));
    FOR_LIMBS_BETWEEN (site, odd, size_times(e, pairs, 2), last) {
        Code bits = variable_get(e, rest);
        limb_set(site, result, odd.index, word_op_by(site, LLVMAnd, bits, LIMB_MASK));
        variable_set(e, rest, word_op_by(site, LLVMAShr, bits, WIDE_LIMB_BITS));
    }
    limb_set_last(site, result, variable_get(e, rest));
}

// An integer below 2^51 is the low bits of its sum with this.
static const double INTEGER_BASE = 0x1.8p52;

static Code with_base(const LlvmEmitter *e, Code integer) {
    return LLVMBuildBitCast(e->builder, llvm_add(e, integer, llvm_number(e, INTEGER_BASE)),
                            bits_type(e), "");
}

static Code integer_bits(const LlvmEmitter *e, Code integer) {
    return LLVMBuildSub(e->builder, with_base(e, integer), with_base(e, llvm_number(e, 0)), "");
}

static Code limb_between(const LlvmEmitter *e, Code whole, Code upper) {
    return integer_bits(e, fused_add(e, upper, llvm_number(e, -(1 << WIDE_LIMB_BITS)), whole));
}

// For one point the lanes are the limbs. The last has nothing above it, and so keeps its sign. A
// store of another length than a power of two would keep the next step's loads waiting.
static void store_limbs_at_once(const LongSite *site, Code whole) {
    enum { MOST_AT_ONCE = 4 };
    LlvmEmitter limbs = with_lanes(site->e, MOST_AT_ONCE), *e = &limbs;
    int count = site->kind->lengths.result;
    Code result = long_result(site).address;
    for (int first = 0; first < count; first += (int)e->lanes) {
        while (first + (int)e->lanes > count)
            e->lanes /= 2;
        Code places[MOST_AT_ONCE + 1], floors[2];
        for (int i = 0; i <= MOST_AT_ONCE; i++)
            places[i] = llvm_number(
                site->e, first + i < count ? ldexp(1, -WIDE_LIMB_BITS * (first + i)) : 0);
        for (int i = 0; i < 2; i++) {
            Code place = e->lanes > 1 ? LLVMConstVector(places + i, e->lanes) : places[i];
            floors[i] = LLVMIsNull(place)
                            ? place
                            : round_down(e, llvm_multiply(e, llvm_splat(e, whole), place));
        }
        store_numbers(e, address_at(e, result, first), limb_between(e, floors[0], floors[1]));
    }
}

// Where floor is an instruction, a limb is the exact difference of two floors.
void emit_long_from_moderate_float(LongSite *site) {
    const LlvmEmitter *e = site->e;
    if (!e->variant->rounds) {
        emit_long_from_float(site);
        return;
    }
    Code whole = round_down(
        e, llvm_multiply(e, float_operand(site), load_splat(e, address_at(e, site->table, 1))));
    if (e->lanes == 1) {
        store_limbs_at_once(site, whole);
        return;
    }
    Code rest = variable_new(e, whole), place = variable_new(e, llvm_number(e, 1));
    Limbs result = long_result(site);
    bool short_head = site->kind->flags & STEP_SHORT_HEAD;
    Code head = limb_index_plus(site, result.count, short_head ? -2 : -1);
    FOR_LIMBS (site, i, head) {
        variable_set(
            e, place,
            llvm_multiply(e, variable_get(e, place), llvm_number(e, ldexp(1, -WIDE_LIMB_BITS))));
        Code upper = round_down(e, llvm_multiply(e, whole, variable_get(e, place)));
        limb_set(site, result, i.index, limb_between(e, variable_get(e, rest), upper));
        variable_set(e, rest, upper);
    }
    Code bits = with_base(e, variable_get(e, rest)), base = with_base(e, llvm_number(e, 0));
    if (short_head) {
        limb_set(site, result, head, word_op_by(site, LLVMAnd, bits, LIMB_MASK));
        bits = word_op_by(site, LLVMLShr, bits, WIDE_LIMB_BITS);
        base = word_op_by(site, LLVMLShr, base, WIDE_LIMB_BITS);
    }
    limb_set_last(site, result, word_op(site, LLVMSub, bits, base));
}

// The first three limbs of a number's magnitude, as variables.
typedef struct {
    Code upper; // the first two
    Code third, rest;
    Code place; // in bits, of the first
} LeadingLimbs;

static void keep_if(const LongSite *site, Code condition, Code variable, Code value) {
    const LlvmEmitter *e = site->e;
    variable_set(e, variable, llvm_choose(e, condition, value, variable_get(e, variable)));
}

// From the least limb on, each that is not zero takes the lead.
static LeadingLimbs leading_limbs(const LongSite *site, Limbs number, Code negative) {
    const LlvmEmitter *e = site->e;
    Code zero = word_constant(site, 0);
    LeadingLimbs lead = {variable_new(e, zero), variable_new(e, zero), variable_new(e, zero),
                         variable_new(e, zero)};
    LeadingLimbs latest = {variable_new(e, zero), variable_new(e, zero), variable_new(e, zero),
                           variable_new(e, zero)};
    Code carry = variable_new(e, zero);
    FOR_LIMBS (site, i, number.count) {
        Code limb = limb_get(site, number, i.index), upper = variable_get(e, latest.upper);
        limb = word_op(site, LLVMAdd, llvm_choose(e, negative, negated(site, limb), limb),
                       variable_get(e, carry));
        variable_set(e, carry, word_op_by(site, LLVMAShr, limb, WIDE_LIMB_BITS));
        limb = word_op_by(site, LLVMAnd, limb, LIMB_MASK);
        variable_set(
            e, latest.rest,
            word_op(site, LLVMOr, variable_get(e, latest.rest), variable_get(e, latest.third)));
        variable_set(e, latest.third, word_op_by(site, LLVMAnd, upper, LIMB_MASK));
        variable_set(e, latest.upper,
                     word_op(site, LLVMOr, word_op_by(site, LLVMShl, limb, WIDE_LIMB_BITS),
                             word_op_by(site, LLVMLShr, upper, WIDE_LIMB_BITS)));
        Code leads = word_compare(site, LLVMIntNE, limb, 0), place = variable_get(e, latest.place);
        keep_if(site, leads, lead.upper, variable_get(e, latest.upper));
        keep_if(site, leads, lead.third, variable_get(e, latest.third));
        keep_if(site, leads, lead.rest, variable_get(e, latest.rest));
        keep_if(site, leads, lead.place, place);
        variable_set(e, latest.place, word_op_by(site, LLVMAdd, place, WIDE_LIMB_BITS));
    }
    return lead;
}

static Code one_unless_zero(const LongSite *site, Code a) {
    return at_most_unsigned(site, a, 1);
}

// The LEADING_BITS first digits of a magnitude, the last of them set if any later one is; and in
// `exponent`, the place of the first. Zero has none.
static Code leading_digits(const LongSite *site, LeadingLimbs lead, Code *exponent) {
    const LlvmEmitter *e = site->e;
    Code upper = variable_get(e, lead.upper), no = LLVMConstNull(LLVMInt1TypeInContext(e->context));
    Code zeros = llvm_intrinsic(e, "llvm.ctlz", LLVMTypeOf(upper), (Code[]){upper, no});
    *exponent =
        word_op_by(site, LLVMAdd, word_op(site, LLVMSub, variable_get(e, lead.place), zeros),
                   63 - WIDE_LIMB_BITS);
    // The two limbs move up by 6 to 33 bits, and the third moves with them.
    Code up = word_op_by(site, LLVMSub, zeros, 64 - LEADING_BITS);
    Code third = word_op(site, LLVMShl, variable_get(e, lead.third), up);
    Code lost = word_op(site, LLVMOr, word_op_by(site, LLVMAnd, third, LIMB_MASK),
                        variable_get(e, lead.rest));
    Code digits = word_op(site, LLVMOr, word_op(site, LLVMShl, upper, up),
                          word_op_by(site, LLVMLShr, third, WIDE_LIMB_BITS));
    return word_op(site, LLVMOr, digits, one_unless_zero(site, lost));
}

static Code round_off(const LongSite *site, Code digits, Code dropped) {
    Code kept = word_op(site, LLVMLShr, digits, dropped);
    if (site->kind->op == LONG_TO_ODD_FLOAT) {
        Code lost = word_op(site, LLVMXor, digits, word_op(site, LLVMShl, kept, dropped));
        return word_op(site, LLVMOr, kept, one_unless_zero(site, lost));
    }
    Code half =
        word_op(site, LLVMShl, word_constant(site, 1), word_op_by(site, LLVMSub, dropped, 1));
    Code nudge = word_op(site, LLVMAdd, word_op_by(site, LLVMSub, half, 1),
                         word_op_by(site, LLVMAnd, kept, 1));
    return word_op(site, LLVMLShr, word_op(site, LLVMAdd, digits, nudge), dropped);
}

// The hidden digit, and a carry out of the rounding, add themselves to the exponent's field.
void emit_long_to_float(LongSite *site) {
    Limbs number = long_operand(site, limb_index(site, 0));
    Code negative = word_compare(site, LLVMIntSLT, limb_last(site, number), 0), exponent = NULL;
    Code digits = leading_digits(site, leading_limbs(site, number, negative), &exponent);
    Code excess = word_op_by(site, LLVMAdd, word_op(site, LLVMSub, exponent, scale_of(site)),
                             EXPONENT_BIAS - 1);
    Code lacking = within(site, negated(site, excess), FRACTION_BITS + 2);
    Code rounded = round_off(site, digits,
                             word_op_by(site, LLVMAdd, lacking, LEADING_BITS - FRACTION_BITS - 1));
    Code field = word_op_by(site, LLVMShl, within(site, excess, 2L * EXPONENT_BIAS), FRACTION_BITS);
    Code size = at_most_unsigned(site, word_op(site, LLVMAdd, field, rounded),
                                 (2L * EXPONENT_BIAS + 1) << FRACTION_BITS);
    size = word_if(site, word_compare(site, LLVMIntNE, digits, 0), size);
    Code sign = word_if(site, negative, word_constant(site, INT64_MIN));
    store_slot(site->e, long_operand_address(site, site->operand_count),
               word_op(site, LLVMOr, size, sign));
}
