// Measures from those of the parts, by the lemmas of the calculus of networks. They serve where
// the layers of operands side by side can't be lined up, as with two unknown networks.
//
// With P and Q parameters and layers a_k and b_k, two networks in parallel have P + Q + C, where
// C = sum(a_k b_(k-1) + b_k a_(k-1)). Let A and B be their neurons and outputs. The layers of the
// first but its last hold at most P - A, so C <= A (Q - B) + B (P - A) <= P Q / 2, as 2A <= P.
#include "symbolic/prove.h"
#include "term/bracket.h"
#include "term/layerwise.h"
#include "term/profile.h"
#include "term/table.h"

typedef struct {
    const Formula *neurons;
    Bracket width, params;
    const Formula *second, *before_last; // at least those layers
} Outline;

static Outline outline_of(Setting setting, const Term *term);

static const Formula *wider_end(Setting setting, const Term *term) {
    return larger_of(setting, term->inputs, term->outputs);
}

// Each neuron and output has a bias, and from one weight to as many as the width.
static Outline from_width(Setting setting, const Term *term, const Formula *neurons,
                          Bracket width) {
    Algebra *algebra = setting.algebra;
    const Formula *rows = formula_add(algebra, neurons, term->outputs);
    width.low = larger_of(setting, width.low, wider_end(setting, term));
    width.high = larger_of(setting, width.high, wider_end(setting, term));
    width = bracket_simplify(setting, width);
    return (Outline){neurons,
                     width,
                     {formula_add(algebra, rows, rows),
                      formula_multiply(algebra, rows, formula_offset(algebra, width.high, 1))},
                     width.high,
                     width.high};
}

static Outline from_profile(Setting setting, const Term *term) {
    Terms *terms = setting.terms;
    const Formula *assumptions = setting.assumptions;
    Estimate width = term_estimate(terms, term, MEASURE_WIDTH, assumptions);
    return (Outline){term_estimate(terms, term, MEASURE_NEURONS, assumptions).value,
                     {width.exact ? width.value : wider_end(setting, term), width.value},
                     bracket_exactly(term_estimate(terms, term, MEASURE_PARAMS, assumptions).value),
                     term_layer(terms, term, formula_integer(setting.algebra, 2), assumptions),
                     term_layer(terms, term, term->depth, assumptions)};
}

static Outline outline_composition(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    Outline outer = outline_of(setting, term->parts[0]);
    const Formula *outer_deep = setting_is_deep(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++) {
        Outline inner = outline_of(setting, term->parts[i]);
        const Formula *inner_deep = setting_is_deep(setting, term->parts[i]);
        const Formula *params[] = {outer.params.high, inner.params.high,
                                   formula_multiply(algebra, outer.second, inner.before_last)};
        outer = (Outline){
            formula_add(algebra, outer.neurons, inner.neurons),
            bracket_up_to(setting, larger_of(setting, outer.width.high, inner.width.high)),
            bracket_up_to(setting, formula_apply(algebra, FORMULA_ADD, params, 3)),
            formula_if(algebra, inner_deep, inner.second, outer.second),
            formula_if(algebra, outer_deep, outer.before_last, inner.before_last)};
        outer_deep = formula_or(algebra, outer_deep, inner_deep);
    }
    Outline coarse = from_width(setting, term, outer.neurons, outer.width);
    outer.width = coarse.width;
    outer.params.low = coarse.params.low;
    return outer;
}

// `sums` has the operands' measures added up, but for the low end of the width.
static Outline side_by_side(Setting setting, const Term *term, Outline sums,
                            const Formula *squared_params) {
    Algebra *algebra = setting.algebra;
    Outline whole = from_width(setting, term, sums.neurons, sums.width);
    whole.second = sums.second;
    whole.before_last = sums.before_last;
    if (term_operation(term) != GRAPH_SUM)
        whole.params.low = sums.params.low;
    if (!term->opaque)
        return whole;
    const Formula *total = sums.params.high;
    const Formula *pairs =
        formula_subtract(algebra, formula_multiply(algebra, total, total), squared_params);
    whole.params.high =
        formula_add(algebra, total, formula_divide(algebra, pairs, formula_integer(algebra, 4)));
    return whole;
}

static Outline outline_operands(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *zero = formula_integer(algebra, 0), *squares = zero;
    Outline sums = {zero, {zero, zero}, {zero, zero}, zero, zero};
    for (size_t i = 0; i < term->part_count; i++) {
        Outline part = outline_of(setting, term->parts[i]);
        sums = (Outline){formula_add(algebra, sums.neurons, part.neurons),
                         {larger_of(setting, sums.width.low, part.width.low),
                          formula_add(algebra, sums.width.high, part.width.high)},
                         bracket_add(setting, sums.params, part.params),
                         formula_add(algebra, sums.second, part.second),
                         formula_add(algebra, sums.before_last, part.before_last)};
        squares = formula_add(algebra, squares,
                              formula_multiply(algebra, part.params.high, part.params.high));
    }
    return side_by_side(setting, term, sums, squares);
}

static const Formula *sum_of(Setting setting, IndexRange range, const Formula *each) {
    return formula_over(setting.algebra, FORMULA_SUM_OVER, range, each);
}

// Of a generator, a repeat or copies.
static Outline outline_many(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    IndexRange range = term_range(setting.terms, term);
    const Formula *some = formula_at_most(algebra, range.low, range.high);
    Outline each = outline_of(setting_within(setting, range, term->parts[0]), term->parts[0]);
    const Formula *neurons = sum_of(setting, range, each.neurons);
    Bracket widths = bracket_hull_over(setting_where(setting, some), range, each.width);
    if (term_operation(term) == GRAPH_COMPOSE)
        return from_width(setting, term, neurons,
                          bracket_if(setting, some, bracket_up_to(setting, widths.high)));
    Outline sums = {neurons,
                    {widths.low, sum_of(setting, range, each.width.high)},
                    bracket_sum(setting, range, each.params),
                    sum_of(setting, range, each.second),
                    sum_of(setting, range, each.before_last)};
    Outline whole = side_by_side(
        setting, term, sums,
        sum_of(setting, range, formula_multiply(algebra, each.params.high, each.params.high)));
    if (!variables_contain(term->parts[0]->shape_variables, range.index))
        whole.params.high =
            formula_multiply(algebra, range_count(algebra, range), sums.params.high);
    return whole;
}

static Outline outline_choice(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *condition = term->formulas[0];
    Outline a = outline_of(setting_where(setting, condition), term->parts[0]);
    Outline b = outline_of(setting_where(setting, formula_not(algebra, condition)), term->parts[1]);
    return (Outline){formula_if(algebra, condition, a.neurons, b.neurons),
                     bracket_choose(setting, condition, a.width, b.width),
                     bracket_choose(setting, condition, a.params, b.params),
                     formula_if(algebra, condition, a.second, b.second),
                     formula_if(algebra, condition, a.before_last, b.before_last)};
}

static Outline outline_anew(Setting setting, const Term *term) {
    if (term->part_count == 0 || term->variables->count == 0 ||
        !term_profile(setting.terms, term, setting.assumptions)->tabulated)
        return from_profile(setting, term);
    switch (term->kind) {
    case TERM_COMBINE:
        return term->operation == GRAPH_COMPOSE ? outline_composition(setting, term)
                                                : outline_operands(setting, term);
    case TERM_GENERATE:
    case TERM_REPEAT:
    case TERM_COPIES:
        return outline_many(setting, term);
    case TERM_IF:
        return outline_choice(setting, term);
    default:
        return outline_of(setting, term->parts[0]);
    }
}

static Outline outline_of(Setting setting, const Term *term) {
    const Formula *key = setting_key(&setting, term);
    const Outline *known = g_hash_table_lookup(setting.terms->outlines, key);
    if (known)
        return *known;
    Outline outline = outline_anew(setting, term);
    if (key->kind == FORMULA_LIST)
        g_hash_table_insert(
            setting.terms->outlines, (gpointer)key,
            arena_copy(algebra_arena(setting.algebra), &outline, 1, sizeof outline));
    return outline;
}

Bracket term_outline(Terms *terms, const Term *term, Measure measure, const Formula *assumptions) {
    Setting setting = {terms, terms->algebra, assumptions};
    Outline outline = outline_of(setting, term);
    return bracket_simplify(setting, measure == MEASURE_NEURONS ? bracket_exactly(outline.neurons)
                                     : measure == MEASURE_WIDTH ? outline.width
                                                                : outline.params);
}

// Copies of one shape side by side have at most count^2 times its parameters.
const Formula *term_params_by_copies(Terms *terms, const Term *term, const Formula *assumptions) {
    while (term->kind == TERM_LABEL || term->kind == TERM_SCALE)
        term = term->parts[0];
    if ((term->kind != TERM_GENERATE && term->kind != TERM_COPIES) ||
        term_operation(term) == GRAPH_COMPOSE || term_check_height(terms, term))
        return NULL;
    return outline_many((Setting){terms, terms->algebra, assumptions}, term).params.high;
}
