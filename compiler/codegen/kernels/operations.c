// The steps that run in registers, by the recipes of ir/ir.h.
#include "codegen/kernels/steps.h"

// A longer sum is split, so that it does not wait for one chain of additions.
enum { TERMS_IN_ONE_CHAIN = 6, MOST_CHAINS = 4 };

static bool is_fixed_at(StepConstants constants, size_t index, double value) {
    return constants.places[index] == FIXED && constants.values[index] == value;
}

Code constant_number(const LlvmEmitter *e, StepConstants constants, size_t index) {
    if (constants.places[index] == FIXED)
        return llvm_number(e, constants.values[index]);
    return load_splat(e, address_at(e, constants.record, constants.places[index]));
}

Code constant_table(const LlvmEmitter *e, StepConstants constants, size_t index) {
    if (constants.places[index] == FIXED)
        return address_at(e, e->pool, (size_t)constants.values[index]);
    Code offset = load_index(e, address_at(e, constants.record, constants.places[index]));
    return strided_address(e, e->pool, offset, 1);
}

// `sum` is NULL before the first term.
static Code add_term(const LlvmEmitter *e, Code sum, StepConstants weights, size_t index, Code v) {
    if (is_fixed_at(weights, index, 1))
        return sum ? llvm_add(e, sum, v) : v;
    if (is_fixed_at(weights, index, -1))
        return sum ? llvm_subtract(e, sum, v) : llvm_negate(e, v);
    Code weight = constant_number(e, weights, index);
    return sum ? fused_add(e, weight, v, sum) : llvm_multiply(e, weight, v);
}

// Without a bias, starting from a term of weight 1 or -1 saves a product.
static size_t first_term(StepConstants weights, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_fixed_at(weights, i, 1))
            return i;
    for (size_t i = 0; i < count; i++)
        if (is_fixed_at(weights, i, -1))
            return i;
    return 0;
}

void emit_linear(const LlvmEmitter *e, const StepSite *step) {
    const StepKind *kind = step->kind;
    const Code *operands = step->v;
    StepConstants constants = step->constants;
    StepConstants weights = constants_from(constants, 1);
    size_t count = kind->operand_count, first = count;
    Code sums[MOST_CHAINS] = {NULL};
    if (count > 0 && is_fixed_at(constants, 0, 0)) {
        first = first_term(weights, count);
        sums[0] = add_term(e, NULL, weights, first, operands[first]);
    } else {
        sums[0] = constant_number(e, constants, 0);
    }
    size_t chains = MIN(count / TERMS_IN_ONE_CHAIN + 1, MOST_CHAINS);
    chains = e->lanes > 1 ? MIN(chains, 2) : chains;
    for (size_t i = 0; i < count; i++)
        if (i != first)
            sums[i % chains] = add_term(e, sums[i % chains], weights, i, operands[i]);
    for (size_t i = 1; i < chains; i++)
        sums[0] = llvm_add(e, sums[0], sums[i]);
    *step->y = kind->flags & STEP_RECTIFIED ? at_least(e, sums[0], llvm_number(e, 0)) : sums[0];
}

void emit_clamp(const LlvmEmitter *e, const StepSite *step) {
    Code v = *step->v;
    if (step->kind->flags & STEP_HAS_LOW)
        v = at_least(e, v, constant_number(e, step->constants, 0));
    *step->y = step->kind->flags & STEP_HAS_HIGH
                   ? at_most(e, v, constant_number(e, step->constants, 1))
                   : v;
}

void emit_abs(const LlvmEmitter *e, const StepSite *step) {
    *step->y = llvm_absolute(e, *step->v);
}

void emit_min(const LlvmEmitter *e, const StepSite *step) {
    *step->y = at_most(e, step->v[0], step->v[1]);
}

void emit_max(const LlvmEmitter *e, const StepSite *step) {
    *step->y = at_least(e, step->v[0], step->v[1]);
}

void emit_multiply(const LlvmEmitter *e, const StepSite *step) {
    *step->y = llvm_multiply(e, step->v[0], step->v[1]);
}

void emit_divide(const LlvmEmitter *e, const StepSite *step) {
    *step->y = llvm_divide(e, step->v[0], step->v[1]);
}

void emit_select(const LlvmEmitter *e, const StepSite *step) {
    Code positive = llvm_compare(e, LLVMRealOGT, step->v[0], llvm_number(e, 0));
    *step->y = llvm_choose(e, positive, step->v[1], step->v[2]);
}

void emit_triangle(const LlvmEmitter *e, const StepSite *step) {
    *step->y = distance_to_integer(e, *step->v);
}

// The limit is a multiple of h, so past it the term in u is zero.
static Code chords(const LlvmEmitter *e, StepConstants constants, Code v) {
    Code size = llvm_absolute(e, v), capped = at_most(e, size, constant_number(e, constants, 0));
    if (is_fixed_at(constants, 2, 0))
        return llvm_multiply(e, capped, size);
    bool unit = is_fixed_at(constants, 2, 1);
    Code t = unit ? capped : llvm_multiply(e, capped, constant_number(e, constants, 1));
    Code u = e->variant->rounds ? llvm_subtract(e, t, round_down(e, t)) : distance_to_integer(e, t);
    Code bulge = fused_add(e, llvm_negate(e, u), u, u);
    if (unit)
        return fused_add(e, capped, size, bulge);
    return fused_add(e, bulge, constant_number(e, constants, 2), llvm_multiply(e, capped, size));
}

void emit_chord(const LlvmEmitter *e, const StepSite *step) {
    *step->y = chords(e, step->constants, *step->v);
}
