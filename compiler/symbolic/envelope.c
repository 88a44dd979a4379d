// A formula is loosened as far as it goes, each case of an `if` by itself. Terms that another
// outgrows then join that one or are dropped, and the coefficients are rounded outward.
#include "symbolic/envelope.h"

#include "symbolic/region.h"

enum { ENVELOPE_MAX_CASES = 6, ENVELOPE_MAX_TERMS = 200, SHOWN_DIGITS = 3 };

static const Formula *loosen_cases(Region region, const Formula *x, EnvelopeSide side, int depth) {
    Algebra *algebra = region.algebra;
    x = region_simplify(region, x);
    const Formula *condition = x->forked && depth > 0 ? find_case(algebra, x, false) : NULL;
    if (condition) {
        const Formula *cases[] = {
            loosen_cases(region_where(region, condition), x, side, depth - 1),
            loosen_cases(region_where(region, formula_not(algebra, condition)), x, side,
                         depth - 1)};
        const Formula *both = loosen_join(region, cases, 2, side);
        if (both && surely_defined(algebra, both, region.known))
            return both;
    }
    return loosen_fully(region, x, NULL, side);
}

// To a few digits, or to a whole number if it is above 10.
static const Formula *rounded(Algebra *algebra, const Formula *x, EnvelopeSide side) {
    if (rational_bits(x->number) <= 2 * SHOWN_DIGITS + 2 || formula_is_whole_number(x))
        return x;
    const Formula *ten = formula_integer(algebra, 10), *unit = algebra->one;
    const Formula *size = formula_unary(algebra, FORMULA_ABS, x);
    while (formula_less(algebra, size, formula_multiply(algebra, ten, unit)) == algebra->truth)
        unit = formula_divide(algebra, unit, ten);
    const Formula *count = formula_unary(algebra, side == SIDE_UPPER ? FORMULA_CEIL : FORMULA_FLOOR,
                                         formula_divide(algebra, x, unit));
    return formula_multiply(algebra, count, unit);
}

// The term with a short number for all its constant factors.
static const Formula *with_short_coefficient(Region region, const Formula *term,
                                             EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *constant = algebra->one, *rest = algebra->one;
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula **part = formula_is_closed(factors.items[i]) ? &constant : &rest;
        *part = formula_multiply(algebra, *part, factors.items[i]);
    }
    side *= region_sign(region, rest);
    constant = side ? region_end(region, constant, side) : NULL;
    return constant ? formula_multiply(algebra, rounded(algebra, constant, side), rest) : term;
}

// Removes a term, if a positive one outgrows it and can take its place.
static bool absorb(Region region, GPtrArray *terms, guint place, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *term = terms->pdata[place], *best = NULL;
    int sign = region_sign(region, term);
    guint host = 0;
    for (guint i = 0; i < terms->len; i++) {
        const Formula *other = terms->pdata[i];
        const Formula *ratio =
            i != place && region_sign(region, other) > 0 ? ratio_most(region, term, other) : NULL;
        if (ratio && (!best || fmpq_cmp(ratio->number, best->number) < 0)) {
            best = ratio;
            host = i;
        }
    }
    if (!best || (side == SIDE_LOWER && sign <= 0 && fmpq_cmp_ui(best->number, 1) >= 0))
        return false;
    if (sign != -side)
        terms->pdata[host] = (gpointer)formula_multiply(
            algebra, terms->pdata[host],
            (side == SIDE_UPPER ? formula_add : formula_subtract)(algebra, algebra->one, best));
    g_ptr_array_remove_index(terms, place);
    return true;
}

const Formula *formula_envelope(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions, EnvelopeSide side) {
    Region region = region_new(algebra, assumptions, ENVELOPE_MAX_STEPS);
    const Formula *sum = loosen_cases(region, formula, side, ENVELOPE_MAX_CASES);
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    formulas_add_flat(terms, FORMULA_ADD, sum);
    if (sum->kind == FORMULA_UNDEFINED || sum->binders || terms->len > ENVELOPE_MAX_TERMS)
        return NULL;
    for (guint i = terms->len; side == SIDE_UPPER && i-- > 0;)
        if (region_sign(region, terms->pdata[i]) < 0)
            g_ptr_array_remove_index(terms, i);
    for (guint i = 0; i < terms->len;)
        i += !absorb(region, terms, i, side);
    for (guint i = 0; i < terms->len; i++)
        terms->pdata[i] = (gpointer)with_short_coefficient(region, terms->pdata[i], side);
    sum = formula_apply_list(algebra, FORMULA_ADD, terms);
    return region_is_spent(region) || sum->kind == FORMULA_UNDEFINED ? NULL : sum;
}
