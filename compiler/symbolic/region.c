// Regions of the parameters. A bound on ceil(log2(x)) or the like is also kept as one on x, which
// is where intervals look for it.
#include "symbolic/region.h"

#include "support/stop.h"
#include "symbolic/prove.h"

enum { UNWRAPPED_MAX_BITS = 12 };

static size_t steps_so_far(const Algebra *algebra) {
    return algebra->next_id + g_hash_table_size(algebra->intervals);
}

Region region_new(Algebra *algebra, const Formula *assumptions, size_t steps) {
    return region_where((Region){algebra, algebra->truth, steps_so_far(algebra) + steps, 0, NULL},
                        assumptions);
}

bool region_is_spent(Region region) {
    return steps_so_far(region.algebra) > region.deadline ||
           stop_is_asked(algebra_arena(region.algebra));
}

// What `side * (atom - end)` being positive, or not negative, says of the atom's argument.
static const Formula *unwrapped(Region region, FormulaKind kind, const Formula *atom, int side,
                                const Formula *end) {
    Algebra *algebra = region.algebra;
    const Formula *inner = atom->count ? atom->args[0] : NULL;
    if (atom->kind == FORMULA_CEIL || atom->kind == FORMULA_FLOOR) {
        bool outward = (atom->kind == FORMULA_CEIL) == (side > 0);
        end = formula_offset(algebra, end, outward ? -side : 0);
        kind = outward ? FORMULA_IS_POSITIVE : kind;
    } else if (atom->kind == FORMULA_LOG2 && rational_bits(end->number) <= UNWRAPPED_MAX_BITS) {
        end = formula_power(algebra, algebra->two, end);
    } else if (atom->kind == FORMULA_POWER && formula_is_number(atom->args[1]) &&
               formula_is_positive_number(end) && region_sign(region, inner) > 0) {
        end = formula_power(algebra, end, formula_divide(algebra, algebra->one, atom->args[1]));
        side *= fmpq_sgn(atom->args[1]->number);
    } else {
        return algebra->truth;
    }
    const Formula *gap = formula_subtract(algebra, inner, end);
    return formula_unary(algebra, kind, side > 0 ? gap : formula_negate(algebra, gap));
}

static const Formula *consequence_of(Region region, const Formula *fact) {
    Algebra *algebra = region.algebra;
    if (!formula_is_inequality(fact))
        return algebra->truth;
    const Formula *constant = constant_term(algebra, fact->args[0]);
    const Formula *term = formula_subtract(algebra, fact->args[0], constant);
    const Formula *factor = coefficient_part(algebra, term);
    const Formula *end = formula_negate(algebra, formula_divide(algebra, constant, factor));
    if (!formula_is_number(end))
        return algebra->truth;
    return unwrapped(region, fact->kind, monomial_part(algebra, term), fmpq_sgn(factor->number),
                     end);
}

Region region_where(Region region, const Formula *condition) {
    if (condition == region.algebra->truth || condition->kind == FORMULA_UNDEFINED)
        return region;
    region.known = formula_and(region.algebra, region.known, condition);
    Operands facts = operands_of(FORMULA_AND, &condition);
    for (size_t i = 0; i < facts.count; i++)
        region = region_where(region, consequence_of(region, facts.items[i]));
    return region;
}

Region region_with_instances(Region region, const Formula *place) {
    Algebra *algebra = region.algebra;
    const Formula *known = region.known;
    Operands facts = operands_of(FORMULA_AND, &known);
    for (size_t i = 0; i < facts.count; i++) {
        const Formula *fact = facts.items[i];
        for (size_t end = 1; fact->kind == FORMULA_ALL_OVER && end <= (place ? 1 : 2); end++) {
            const Formula *at = place ? place : fact->args[end];
            const Formula *inside = formula_between(algebra, fact->args[1], at, fact->args[2]);
            if (region_simplify(region, inside) == algebra->truth)
                region = region_where(region,
                                      formula_replace(algebra, fact->args[3], fact->args[0], at));
        }
    }
    return region;
}

const Formula *region_simplify(Region region, const Formula *x) {
    return formula_simplify(region.algebra, x, region.known);
}

int region_sign(Region region, const Formula *x) {
    Interval values = formula_interval(region.algebra, x, region.known);
    return interval_is_nonnegative(values) ? 1 : values.high && fmpq_sgn(values.high) <= 0 ? -1 : 0;
}

bool region_is_positive(Region region, const Formula *x) {
    return surely_positive(region.algebra, x, region.known);
}

const Formula *region_end(Region region, const Formula *x, EnvelopeSide side) {
    Interval values = formula_interval(region.algebra, x, region.known);
    const fmpq *end = side == SIDE_UPPER ? values.high : values.low;
    return end ? formula_number(region.algebra, end) : NULL;
}

void region_known_bounds(Region region, const Formula *atom, EnvelopeSide side, GPtrArray *bounds) {
    Algebra *algebra = region.algebra;
    Operands facts = operands_of(FORMULA_AND, &region.known);
    for (size_t i = 0; i < facts.count; i++) {
        const Formula *fact = facts.items[i];
        if (!formula_is_inequality(fact) && fact->kind != FORMULA_IS_ZERO)
            continue;
        const Formula *share = coefficient_of(algebra, fact->args[0], atom);
        if (share == algebra->zero ||
            (formula_is_inequality(fact) && fmpq_sgn(share->number) == side))
            continue;
        const Formula *bound =
            formula_subtract(algebra, atom, formula_divide(algebra, fact->args[0], share));
        if (!formula_is_closed(bound))
            formulas_add(bounds, bound);
    }
}

const Formula *cofactor_of(Algebra *algebra, const Formula *term, const Formula *factor) {
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    formulas_add_flat(others, FORMULA_MULTIPLY, term);
    g_ptr_array_remove(others, (gpointer)factor);
    return formula_apply_list(algebra, FORMULA_MULTIPLY, others);
}

static const Formula *with_base_swapped(Algebra *algebra, const Formula *power) {
    const Formula *base = power->args[0];
    Operands terms = operands_of(FORMULA_ADD, power->args + 1);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *logarithm = monomial_part(algebra, terms.items[i]);
        if (logarithm->kind != FORMULA_LOG2 || formula_is_closed(logarithm))
            continue;
        const Formula *rest = formula_subtract(algebra, power->args[1], terms.items[i]);
        const Formula *degree = formula_multiply(algebra, coefficient_part(algebra, terms.items[i]),
                                                 formula_unary(algebra, FORMULA_LOG2, base));
        return formula_multiply(algebra, formula_power(algebra, base, rest),
                                formula_power(algebra, logarithm->args[0], degree));
    }
    return NULL;
}

const Formula *in_base_two(Algebra *algebra, const Formula *x) {
    if (x->kind == FORMULA_POWER && formula_is_positive_number(x->args[0]))
        return with_base_swapped(algebra, x);
    if (x->kind != FORMULA_LN && x->kind != FORMULA_EXP)
        return NULL;
    const Formula *unit = formula_unary(algebra, FORMULA_LN, algebra->two);
    return x->kind == FORMULA_LN
               ? formula_multiply(algebra, unit, formula_unary(algebra, FORMULA_LOG2, x->args[0]))
               : formula_power(algebra, algebra->two, formula_divide(algebra, x->args[0], unit));
}
