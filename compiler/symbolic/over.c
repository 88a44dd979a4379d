// Sums, products, maxima and conjunctions over a range. Each is closed if it can be, and else
// worked out term by term if it is closed or short. What stays a binder names its index by its
// depth of nesting, so that binders which differ only in that name are one formula.
#include "support/stop.h"
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "symbolic/valuation.h"

static FormulaKind operation_of(FormulaKind over) {
    return over == FORMULA_SUM_OVER       ? FORMULA_ADD
           : over == FORMULA_PRODUCT_OVER ? FORMULA_MULTIPLY
           : over == FORMULA_MAX_OVER     ? FORMULA_MAX
                                          : FORMULA_AND;
}

const Formula *range_count(Algebra *algebra, IndexRange range) {
    const Formula *span = formula_subtract(algebra, range.high, range.low);
    return formula_binary(algebra, FORMULA_MAX, algebra->zero, formula_offset(algebra, span, 1));
}

// Partial results, each at most half as long as the one before it. Joining numbers of like length
// makes a long sum or product nearly linear in its length, where a running total is quadratic.
typedef struct {
    FormulaKind operation;
    size_t count;
    fmpq parts[FLINT_BITS];
} Totals;

static void totals_clear(Totals *totals) {
    for (size_t i = 0; i < G_N_ELEMENTS(totals->parts); i++)
        fmpq_clear(totals->parts + i);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Totals, totals_clear)

// With `all`, leaves one part. False if that takes too long.
static bool join_totals(Algebra *algebra, Totals *totals, bool all) {
    for (; totals->count > 1; totals->count--) {
        fmpq *last = totals->parts + totals->count - 1, *total = last - 1;
        size_t bits = rational_bits(total);
        if (!all && totals->operation != FORMULA_MAX &&
            bits > 2 * (rational_bits(last) + FLINT_BITS))
            break;
        if (!work_afford(algebra, work_of_operation(totals->operation, total, last)))
            return false;
        if (totals->operation != FORMULA_MAX)
            (totals->operation == FORMULA_ADD ? fmpq_add : fmpq_mul)(total, total, last);
        else if (fmpq_cmp(last, total) > 0)
            fmpq_swap(total, last);
    }
    return true;
}

static bool is_closed_but_for_index(const Formula *body) {
    return body->variables->count == 1 && !body->opaque;
}

static const Formula *too_many_terms(Algebra *algebra) {
    return formula_undefined(algebra, "a sum, product or maximum has no closed form, and is too "
                                      "long to work out term by term");
}

static const Formula *fold_range(Algebra *algebra, FormulaKind kind, IndexRange range, slong count,
                                 const Formula *body) {
    enum { STEPS_FOR_A_FORMULA = 10, NODES_A_STEP = 2 };
    g_autoptr(Valuation) valuation = valuation_new(algebra);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_auto(Rational) index = RATIONAL_ZERO;
    g_auto(Totals) totals = {.operation = operation_of(kind)};
    bool closed = is_closed_but_for_index(body), going = true;
    for (slong i = 0; i < count && going; i++) {
        if (algebra->enumeration_steps > ENUMERATION_MAX_STEPS ||
            stop_is_asked(algebra_arena(algebra)) ||
            (i > UNROLLING_MAX_TERMS && algebra->work > ARITHMETIC_MAX_STEPS))
            return too_many_terms(algebra);
        fmpq_add_si(index, range.low->number, i);
        valuation_bind(valuation, range.index, index);
        uint32_t formulas_before = algebra->next_id;
        uint64_t nodes_before = valuation_nodes_computed(valuation);
        const fmpq *value = closed ? valuation_exact(valuation, body) : NULL;
        if (value && kind == FORMULA_ALL_OVER && fmpq_is_zero(value))
            return algebra->falsehood;
        if (!value) {
            const Formula *part = valuation_close(valuation, body);
            formulas_add(parts, part);
            going = part->kind != FORMULA_UNDEFINED;
        } else if (kind != FORMULA_ALL_OVER) {
            fmpq_set(totals.parts + totals.count++, value);
            if (!join_totals(algebra, &totals, false))
                return too_many_terms(algebra);
        }
        size_t steps = 1 + (valuation_nodes_computed(valuation) - nodes_before) / NODES_A_STEP +
                       (size_t)(algebra->next_id - formulas_before) * STEPS_FOR_A_FORMULA;
        algebra->enumeration_steps += steps;
        algebra->work += steps;
    }
    if (going && !join_totals(algebra, &totals, true))
        return too_many_terms(algebra);
    if (totals.count > 0)
        formulas_add(parts, formula_number(algebra, totals.parts));
    return formula_apply_list(algebra, totals.operation, parts);
}

static const Formula *enumerate(Algebra *algebra, FormulaKind kind, IndexRange range,
                                const Formula *body) {
    slong count = 0;
    if (!formula_get_integer(range_count(algebra, range), &count) || count > ENUMERATION_MAX_STEPS)
        return too_many_terms(algebra);
    if (algebra->enumerations++ == 0)
        algebra->enumeration_steps = 0;
    const Formula *result = fold_range(algebra, kind, range, count, body);
    algebra->enumerations--;
    return result;
}

static bool has_numeric_ends(IndexRange range) {
    return formula_is_number(range.low) && formula_is_number(range.high);
}

static bool is_short(Algebra *algebra, IndexRange range) {
    slong count = 0;
    return has_numeric_ends(range) && formula_get_integer(range_count(algebra, range), &count) &&
           count <= UNROLLING_MAX_TERMS;
}

const Formula *unclosed_over(Algebra *algebra, FormulaKind kind, IndexRange range,
                             const Formula *body) {
    if (is_short(algebra, range) || (has_numeric_ends(range) && is_closed_but_for_index(body)))
        return enumerate(algebra, kind, range, body);
    if (body->binders >= FORMULA_MAX_BINDERS)
        return formula_undefined(algebra, "sums with no closed form nest more than %d deep",
                                 FORMULA_MAX_BINDERS);
    const Formula *index = algebra->bound_variables[body->binders];
    body = formula_replace(algebra, body, range.index, index);
    return algebra_intern(algebra, kind, (const Formula *[]){index, range.low, range.high, body},
                          4);
}

const Formula *unless_empty(Algebra *algebra, FormulaKind kind, IndexRange range,
                            const Formula *value) {
    if (!value->partial && value->kind != FORMULA_UNDEFINED)
        return value;
    return formula_if(algebra, formula_at_most(algebra, range.low, range.high), value,
                      formula_apply(algebra, operation_of(kind), NULL, 0));
}

static const Formula *over_constant(Algebra *algebra, FormulaKind kind, IndexRange range,
                                    const Formula *body) {
    const Formula *nonempty = formula_at_most(algebra, range.low, range.high);
    if (kind == FORMULA_MAX_OVER)
        return body;
    if (kind == FORMULA_ALL_OVER)
        return formula_implies(algebra, nonempty, body);
    FormulaKind repeated = kind == FORMULA_SUM_OVER ? FORMULA_MULTIPLY : FORMULA_POWER;
    return unless_empty(algebra, kind, range,
                        formula_binary(algebra, repeated, body, range_count(algebra, range)));
}

const Formula *formula_over(Algebra *algebra, FormulaKind kind, IndexRange range,
                            const Formula *body) {
    const Formula *nonempty = formula_at_most(algebra, range.low, range.high);
    if (nonempty->kind == FORMULA_UNDEFINED)
        return nonempty;
    if ((formula_is_closed(range.low) && !formula_is_whole_number(range.low)) ||
        (formula_is_closed(range.high) && !formula_is_whole_number(range.high)))
        return formula_undefined(algebra, "the ends of a range must be integers");
    if (nonempty == algebra->falsehood)
        return formula_apply(algebra, operation_of(kind), NULL, 0);
    if (!formula_depends_on(body, range.index))
        return over_constant(algebra, kind, range, body);
    if (range.low == range.high)
        return formula_replace(algebra, body, range.index, range.low);
    if (is_short(algebra, range) && is_closed_but_for_index(body))
        return enumerate(algebra, kind, range, body);
    if (kind == FORMULA_SUM_OVER)
        return closed_sum(algebra, range, body);

    if (body->kind == operation_of(kind)) {
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        for (size_t i = 0; i < body->count; i++)
            formulas_add(parts, formula_over(algebra, kind, range, body->args[i]));
        return formula_apply_list(algebra, body->kind, parts);
    }
    if (kind == FORMULA_PRODUCT_OVER && body->kind == FORMULA_POWER &&
        !formula_depends_on(body->args[0], range.index))
        return unless_empty(
            algebra, kind, range,
            formula_power(algebra, body->args[0],
                          formula_over(algebra, FORMULA_SUM_OVER, range, body->args[1])));
    const Formula *known = NULL;
    if (kind == FORMULA_MAX_OVER)
        known = maximum_at_an_end(algebra, range, body, algebra->truth);
    if (kind == FORMULA_ALL_OVER && has_numeric_ends(range) &&
        formula_simplify(algebra, body, formula_in_range(algebra, range)) == algebra->truth)
        known = algebra->truth;
    return known ? known : unclosed_over(algebra, kind, range, body);
}
