// An upper bound on a network's size that computes no weights. A network is its first map, its last
// map and a core between them. Only the ends ever merge with other maps, so for them the bound also
// keeps the absolute row and column sums. That sharpens Lemma 2.16 of "The necessity of depth", and
// has Proposition 2.17 as a special case: an identity's first map has row sums 1, and its last has
// column sums 1, so nothing grows at its seams.
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "term/ends.h"
#include "term/map_bound.h"
#include "term/table.h"

typedef struct {
    MapBound first, last; // the same map at depth 1
    const Formula *core;
} Bound;

static Bound bound_of(Setting setting, const Term *term);

static Bound single(Setting setting, MapBound map) {
    return (Bound){map, map, formula_integer(setting.algebra, 0)};
}

static Bound choose(Setting setting, const Formula *condition, Bound a, Bound b) {
    return (Bound){map_bound_choose(setting, condition, a.first, b.first),
                   map_bound_choose(setting, condition, a.last, b.last),
                   formula_if(setting.algebra, condition, a.core, b.core)};
}

enum { BOUND_FORMULAS = 2 * FIELD_COUNT + 1 };

static const Formula **formula_of(Bound *bound, size_t i) {
    return i < FIELD_COUNT       ? &bound->first.of[i]
           : i < 2 * FIELD_COUNT ? &bound->last.of[i - FIELD_COUNT]
                                 : &bound->core;
}

static Bound simplified(Setting setting, Bound bound) {
    for (size_t i = 0; i < BOUND_FORMULAS; i++)
        *formula_of(&bound, i) =
            formula_simplify(setting.algebra, *formula_of(&bound, i), setting.assumptions);
    return bound;
}

static Bound bound_graph(Setting setting, const Term *term) {
    const Layers *layers = term_graph_layers(setting.terms, term);
    if (!layers) {
        const Formula *none =
            formula_undefined(setting.algebra, "the model is too large to measure");
        return (Bound){{{none, none, none, none}}, {{none, none, none, none}}, none};
    }
    Bound bound = single(setting, map_bound_of_affine(setting, layers->layers[0].map));
    for (size_t i = 1; i < layers->count; i++) {
        if (i > 1)
            bound.core = larger_of(setting, bound.core, map_bound_size(setting, bound.last));
        bound.last = map_bound_of_affine(setting, layers->layers[i].map);
    }
    return bound;
}

static Bound bound_opaque(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *size = opaque_measure(setting.terms, term, MEASURE_SIZE);
    const Formula *line =
        formula_multiply(algebra, size, opaque_measure(setting.terms, term, MEASURE_WIDTH));
    Bound bound = {{{size, formula_multiply(algebra, size, term->inputs), line, size}},
                   {{size, line, formula_multiply(algebra, size, term->outputs), size}},
                   size};
    for (int i = 0; i < 2 * FIELD_COUNT; i++) {
        const Formula **field = formula_of(&bound, (size_t)i);
        *field =
            end_given(term, end_trait(i >= FIELD_COUNT, i % FIELD_COUNT), (Bracket){.high = *field})
                .high;
    }
    return bound;
}

static Bound bound_composition(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    Bound outer = bound_of(setting, term->parts[0]);
    const Formula *outer_deep = setting_is_deep(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++) {
        Bound inner = bound_of(setting, term->parts[i]);
        const Formula *inner_deep = setting_is_deep(setting, term->parts[i]);
        MapBound seam = map_bound_compose(setting, outer.first, inner.last);
        const Formula *buried =
            formula_if(algebra, formula_and(algebra, outer_deep, inner_deep),
                       map_bound_size(setting, seam), formula_integer(algebra, 0));
        outer = simplified(
            setting,
            (Bound){map_bound_choose(setting, inner_deep, inner.first, seam),
                    map_bound_choose(setting, outer_deep, outer.last, seam),
                    larger_of(setting, larger_of(setting, outer.core, inner.core), buried)});
        outer_deep = formula_or(algebra, outer_deep, inner_deep);
    }
    return outer;
}

// Which fields add up when operands stand side by side: in the first map, in the last, and in the
// only one.
static const unsigned ADDED[][3] = {
    [GRAPH_PARALLEL] = {0, 0, 0},
    [GRAPH_MERGE] = {1U << COLUMN_SUM, 0, 1U << COLUMN_SUM},
    [GRAPH_SUM] = {1U << COLUMN_SUM, 1U << ROW_SUM | 1U << BIAS, ~0U},
};

static Bound bound_side_by_side(Setting setting, const Term *term) {
    const unsigned *added = ADDED[term->operation];
    const Formula *deep = setting_is_deep(setting, term);
    Bound total = bound_of(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++) {
        Bound next = bound_of(setting, term->parts[i]);
        Bound apart = {map_bound_join(setting, total.first, next.first, added[0]),
                       map_bound_join(setting, total.last, next.last, added[1]),
                       larger_of(setting, total.core, next.core)};
        total = choose(setting, deep, apart,
                       single(setting, map_bound_join(setting, total.first, next.first, added[2])));
    }
    return total;
}

// Of `count` networks in a row, each within `each`; `deep` is true only if all have hidden layers.
static Bound bound_chain(Setting setting, Bound each, const Formula *deep, const Formula *count) {
    Algebra *algebra = setting.algebra;
    const Formula *zero = formula_integer(algebra, 0), *one = formula_integer(algebra, 1);
    Bound chain = each;
    const Formula *seam =
        map_bound_size(setting, map_bound_compose(setting, each.first, each.last));
    chain.core = larger_of(setting, each.core,
                           formula_if(algebra, formula_less(algebra, one, count), seam, zero));
    if (deep->kind != FORMULA_TRUE) {
        // Any map is then a product of at most `count` of their ends.
        MapBound ends = map_bound_join(setting, each.first, each.last, 0);
        const Formula *rows = larger_of(setting, one, ends.of[ROW_SUM]);
        const Formula *columns = larger_of(setting, one, ends.of[COLUMN_SUM]);
        const Formula *growth = formula_power(algebra, rows, formula_offset(algebra, count, -1));
        MapBound product = map_bound_scale(setting, ends, growth, ~(1U << COLUMN_SUM));
        product.of[COLUMN_SUM] = formula_power(algebra, columns, count);
        product = map_bound_scale(setting, product, count, 1U << BIAS);
        Bound merged = {product, product,
                        larger_of(setting, each.core, map_bound_size(setting, product))};
        chain = choose(setting, deep, chain, merged);
    }
    return choose(setting, formula_less(algebra, zero, count), chain,
                  single(setting, map_bound_identity(setting)));
}

static Bound bound_generator(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    IndexRange range = {term->formulas[0], term->formulas[1], term->formulas[2]};
    const Formula *count =
        formula_simplify(algebra, range_count(algebra, range), setting.assumptions);
    if (formula_is_zero(count))
        return single(setting, map_bound_identity(setting));
    Setting inside = setting_where(setting, formula_in_range(algebra, range));
    Setting nonempty = setting_where(setting, formula_at_most(algebra, range.low, range.high));
    Bound each = bound_of(inside, term->parts[0]);
    for (size_t i = 0; i < BOUND_FORMULAS; i++)
        *formula_of(&each, i) =
            bound_over_range(algebra, range, *formula_of(&each, i), nonempty.assumptions);
    if (term->operation == GRAPH_COMPOSE) {
        const Formula *deep = setting_is_deep(inside, term->parts[0]);
        return bound_chain(
            setting, each,
            formula_depends_on(deep, range.index) ? formula_bool(algebra, false) : deep, count);
    }
    const unsigned *added = ADDED[term->operation];
    Bound apart = {map_bound_scale(setting, each.first, count, added[0]),
                   map_bound_scale(setting, each.last, count, added[1]), each.core};
    return choose(setting, setting_is_deep(setting, term), apart,
                  single(setting, map_bound_scale(setting, each.first, count, added[2])));
}

static Bound bound_choice(Setting setting, const Term *term) {
    const Formula *condition =
        formula_simplify(setting.algebra, term->formulas[0], setting.assumptions);
    if (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE)
        return bound_of(setting, term->parts[condition->kind == FORMULA_FALSE]);
    Bound then = bound_of(setting_where(setting, condition), term->parts[0]);
    return choose(
        setting, condition, then,
        bound_of(setting_where(setting, formula_not(setting.algebra, condition)), term->parts[1]));
}

static Bound bound_wrapper(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    Bound part = bound_of(setting, term->parts[0]);
    if (term->kind == TERM_REPEAT)
        return bound_chain(setting, part, setting_is_deep(setting, term->parts[0]),
                           term->formulas[0]);
    if (term->kind == TERM_SCALE) {
        MapBound last =
            map_bound_scale(setting, part.last, magnitude_of(setting, term->formulas[0]), ~0U);
        return (Bound){map_bound_choose(setting, setting_is_deep(setting, term), part.first, last),
                       last, part.core};
    }
    const Formula *half =
        formula_divide(algebra, formula_integer(algebra, 1), formula_integer(algebra, 2));
    for (size_t i = 0; term->kind == TERM_DAMP && i < BOUND_FORMULAS; i++)
        *formula_of(&part, i) = formula_multiply(algebra, half, *formula_of(&part, i));
    return part;
}

static Bound bound_anew(Setting setting, const Term *term) {
    switch (term->kind) {
    case TERM_MATRIX:
        return single(setting, map_bound_of_matrix(setting, term));
    case TERM_TABLE:
        return single(setting, map_bound_of_table(setting, term));
    case TERM_EYE:
    case TERM_ACTIVATION:
        return single(setting, map_bound_identity(setting));
    case TERM_COMBINE:
        return term->operation == GRAPH_COMPOSE ? bound_composition(setting, term)
                                                : bound_side_by_side(setting, term);
    case TERM_GENERATE:
        return bound_generator(setting, term);
    case TERM_IF:
        return bound_choice(setting, term);
    case TERM_OPAQUE:
        return bound_opaque(setting, term);
    case TERM_GRAPH:
        return bound_graph(setting, term);
    default:
        return bound_wrapper(setting, term);
    }
}

static Bound bound_of(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *key = setting_key(&setting, term);
    const Bound *known = g_hash_table_lookup(setting.terms->size_bounds, key);
    if (known)
        return *known;
    Bound bound = simplified(setting, bound_anew(setting, term));
    if (key->kind == FORMULA_LIST)
        g_hash_table_insert(setting.terms->size_bounds, (gpointer)key,
                            arena_copy(algebra_arena(algebra), &bound, 1, sizeof bound));
    return bound;
}

const Formula *term_size_bound(Terms *terms, const Term *term, const Formula *assumptions) {
    const Formula *too_high = term_check_height(terms, term);
    if (too_high)
        return too_high;
    Setting setting = {terms, terms->algebra, assumptions};
    Bound bound = bound_of(setting, term);
    return larger_of(setting, bound.core,
                     larger_of(setting, map_bound_size(setting, bound.first),
                               map_bound_size(setting, bound.last)));
}

const Formula *term_end_bound(Terms *terms, const Term *term, int trait,
                              const Formula *assumptions) {
    Bound bound = bound_of((Setting){terms, terms->algebra, assumptions}, term);
    return (trait < END_FIELDS ? bound.first : bound.last).of[trait % END_FIELDS];
}
