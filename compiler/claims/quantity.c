// Polynomial arithmetic. A polynomial is a linear form whose indices are monomials, and each
// monomial is made once and keeps its range.
#include "claims/quantity.h"

#include <string.h>

enum {
    MOST_PRODUCT_TERMS = 1 << 14,
    MOST_SLACK_TERMS = 32,
    END_BITS = 384, // more than an irrational weight has
    END_MOST_OCTAVES = 1 << 20,
};

static guint hash_factors(const void *item) {
    const QuantityMonomial *monomial = item;
    guint hash = 0;
    for (uint32_t i = 0; i < monomial->degree; i++)
        hash = hash_combine(hash, monomial->factors[i] + 1);
    return hash;
}

static gboolean same_factors(const void *left, const void *right) {
    const QuantityMonomial *a = left, *b = right;
    return a->degree == b->degree &&
           memcmp(a->factors, b->factors, a->degree * sizeof *a->factors) == 0;
}

QuantitySpace *quantity_space_new(Arena *arena, QuantityWork *work, slong bits) {
    QuantitySpace *space = ARENA_NEW(arena, QuantitySpace, 1);
    *space = (QuantitySpace){arena, work, bits, arena_pointer_array(arena),
                             .products = arena_hash_table(arena, hash_factors, same_factors)};
    return space;
}

static void charge(QuantitySpace *space, const fmpq *number) {
    size_t words = fmpz_size(fmpq_numref(number)) + fmpz_size(fmpq_denref(number));
    space->work->spent += 1 + words / 4 + words * words / 1024;
}

static const fmpq *short_end(QuantitySpace *space, const fmpq *end, bool upward) {
    if (end)
        charge(space, end);
    if (!end || fmpq_height_bits(end) <= 3 * (flint_bitcnt_t)END_BITS)
        return end;
    if (labs(rational_floor_log2(end)) > END_MOST_OCTAVES)
        return NULL;
    fmpq *shorter = arena_rationals(space->arena, 1);
    dyadic_shorten(shorter, end, END_BITS, upward);
    return shorter;
}

static Interval short_range(QuantitySpace *space, Interval range) {
    return interval_closed(short_end(space, range.low, false), short_end(space, range.high, true));
}

static QuantityMonomial *add_monomial(QuantitySpace *space, QuantityMonomial monomial) {
    monomial.id = space->monomials->len;
    QuantityMonomial *kept = arena_copy(space->arena, &monomial, 1, sizeof monomial);
    g_ptr_array_add(space->monomials, kept);
    return kept;
}

QuantityForm quantity_atom(QuantitySpace *space, AtomRule rule, QuantityForm argument,
                           Interval range, bool slack) {
    range = interval_closed(range.low, range.high);
    QuantityMonomial *atom = add_monomial(
        space,
        (QuantityMonomial){
            .degree = 1, .range = range, .slack = slack, .rule = rule, .argument = argument});
    atom->factors = &atom->id;
    return (QuantityForm){linear_form_unit(&atom->id), range};
}

QuantityForm quantity_unknown(QuantitySpace *space, Interval range) {
    return interval_is_point(range) ? quantity_constant(range.low)
                                    : quantity_atom(space, (AtomRule){.kind = ATOM_LEAF},
                                                    quantity_constant(EXACT_ZERO), range, true);
}

QuantityForm quantity_variable(QuantitySpace *space, Interval range) {
    QuantityForm variable = quantity_atom(space, (AtomRule){.kind = ATOM_LEAF},
                                          quantity_constant(EXACT_ZERO), range, false);
    ((QuantityMonomial *)space->monomials->pdata[space->variable_count++])->plain = true;
    return interval_is_point(range) ? quantity_constant(range.low) : variable;
}

QuantityForm quantity_of_ball(QuantitySpace *space, const arb_t ball) {
    Interval range = interval_of_ball(space->arena, ball, MAX(arb_bits(ball), space->bits) + 8);
    if (!interval_is_bounded(range))
        return quantity_unknown(space, range);
    Arena *arena = space->arena;
    const fmpq *middle = exact_shift(arena, exact_add(arena, range.low, range.high), -1);
    Interval rest = interval_add_scaled(arena, range, EXACT_MINUS_ONE, interval_point(middle));
    return quantity_affine(space, EXACT_ONE, quantity_unknown(space, rest), middle);
}

static QuantityForm take_sum(QuantitySpace *space, LinearSum *sum, Interval range) {
    for (uint32_t i = 0; i < sum->count; i++)
        charge(space, sum->weights + i);
    charge(space, &sum->bias);
    LinearForm terms = linear_sum_take(sum, space->arena);
    return terms.count ? (QuantityForm){terms, short_range(space, range)}
                       : quantity_constant(terms.bias);
}

QuantityForm quantity_combine(QuantitySpace *space, LinearForm form, const QuantityForm *operands) {
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    fmpq_set(&sum.bias, form.bias);
    Interval range = interval_point(form.bias);
    for (uint32_t i = 0; i < form.count; i++) {
        QuantityForm operand = operands[form.indices ? form.indices[i] : i];
        if (fmpq_is_zero(form.weights + i))
            continue;
        linear_sum_add(&sum, form.weights + i, operand.terms);
        range = interval_add_scaled(space->arena, range, form.weights + i, operand.range);
    }
    return take_sum(space, &sum, range);
}

QuantityForm quantity_add(QuantitySpace *space, QuantityForm a, const fmpq *weight,
                          QuantityForm b) {
    const fmpq weights[] = {*EXACT_ONE, *weight};
    return quantity_combine(space, (LinearForm){2, NULL, weights, EXACT_ZERO},
                            (QuantityForm[]){a, b});
}

QuantityForm quantity_affine(QuantitySpace *space, const fmpq *weight, QuantityForm a,
                             const fmpq *bias) {
    return quantity_combine(space, (LinearForm){1, NULL, weight, bias}, &a);
}

static Interval square_range(Arena *arena, Interval x) {
    Interval size = interval_abs(arena, x);
    return interval_multiply(arena, size, size);
}

static uint32_t monomial_product(QuantitySpace *space, uint32_t left, uint32_t right) {
    const QuantityMonomial *a = quantity_monomial(space, left),
                           *b = quantity_monomial(space, right);
    QuantityMonomial product = {.degree = a->degree + b->degree,
                                .plain = a->plain && b->plain,
                                .slack = a->slack || b->slack};
    g_autofree uint32_t *factors = g_new(uint32_t, product.degree);
    for (uint32_t i = 0, j = 0; i + j < product.degree;) {
        bool first = j == b->degree || (i < a->degree && a->factors[i] <= b->factors[j]);
        factors[i + j] = first ? a->factors[i] : b->factors[j];
        *(first ? &i : &j) += 1;
    }
    space->work->spent += 1 + product.degree / 32;
    product.factors = factors;
    const QuantityMonomial *known = g_hash_table_lookup(space->products, &product);
    if (known)
        return known->id;
    product.factors = arena_copy(space->arena, factors, product.degree, sizeof *factors);
    product.range =
        short_range(space, a == b ? square_range(space->arena, a->range)
                                  : interval_multiply(space->arena, a->range, b->range));
    QuantityMonomial *kept = add_monomial(space, product);
    g_hash_table_add(space->products, kept);
    return kept->id;
}

static QuantityForm named(QuantitySpace *space, QuantityForm q, bool slack) {
    return quantity_atom(space, (AtomRule){.kind = ATOM_SUM}, q,
                         short_range(space, quantity_bounds(space, q)), slack);
}

QuantityForm quantity_multiply(QuantitySpace *space, QuantityForm a, QuantityForm b) {
    if (quantity_exhausted(space))
        return quantity_unknown(space, (Interval){0});
    bool square = linear_form_equal(a.terms, b.terms);
    if ((uint64_t)a.terms.count * b.terms.count > MOST_PRODUCT_TERMS) {
        a = named(space, a, false);
        b = square ? a : named(space, b, false);
    }
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    if (!fmpq_is_zero(a.terms.bias))
        linear_sum_add(&sum, a.terms.bias, b.terms);
    for (uint32_t i = 0; i < a.terms.count; i++) {
        if (!fmpq_is_zero(b.terms.bias))
            linear_sum_append_product(&sum, a.terms.indices[i], a.terms.weights + i, b.terms.bias);
        for (uint32_t j = 0; j < b.terms.count; j++)
            linear_sum_append_product(
                &sum, monomial_product(space, a.terms.indices[i], b.terms.indices[j]),
                a.terms.weights + i, b.terms.weights + j);
    }
    return take_sum(space, &sum,
                    square ? square_range(space->arena, a.range)
                           : interval_multiply(space->arena, a.range, b.range));
}

QuantityForm quantity_power(QuantitySpace *space, QuantityForm base, ulong exponent) {
    if (exponent <= 1)
        return exponent ? base : quantity_constant(EXACT_ONE);
    QuantityForm half = quantity_tidy(space, quantity_power(space, base, exponent / 2));
    QuantityForm square = quantity_multiply(space, half, half);
    return exponent % 2 ? quantity_multiply(space, square, base) : square;
}

QuantityForm quantity_tidy(QuantitySpace *space, QuantityForm q) {
    size_t count = 0;
    for (uint32_t i = 0; i < q.terms.count; i++) {
        const QuantityMonomial *monomial = quantity_monomial(space, q.terms.indices[i]);
        count += !monomial->slack ? 0 : monomial->degree > 1 ? MOST_SLACK_TERMS + 1 : 1;
    }
    if (count <= MOST_SLACK_TERMS)
        return q;
    g_auto(LinearSum) kept = LINEAR_SUM_ZERO, errors = LINEAR_SUM_ZERO;
    fmpq_set(&kept.bias, q.terms.bias);
    for (uint32_t i = 0; i < q.terms.count; i++)
        linear_sum_append(quantity_monomial(space, q.terms.indices[i])->slack ? &errors : &kept,
                          q.terms.indices[i], q.terms.weights + i);
    linear_sum_add(&kept, EXACT_ONE,
                   named(space, take_sum(space, &errors, (Interval){0}), true).terms);
    return take_sum(space, &kept, q.range);
}

// Two true ranges are apart only where there is no point at all, and then either is true.
QuantityForm quantity_within(QuantityForm q, Interval range) {
    range = interval_meet(q.range, interval_closed(range.low, range.high));
    if (!interval_is_bounded(range) || fmpq_cmp(range.low, range.high) <= 0)
        q.range = range;
    return q;
}
