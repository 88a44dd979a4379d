// An upper bound on a network's size that computes no weights. A network is its first map, its last
// map and a core between them. Only the ends ever merge with other maps, so for them the bound also
// keeps the absolute row and column sums. That sharpens Lemma 2.16 of "The necessity of depth", and
// has Proposition 2.17 as a special case: an identity's first map has row sums 1, and its last has
// column sums 1, so nothing grows at its seams.
#include "network/term_table.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "symbolic/random.h"
#include "symbolic/support.h"

enum { WEIGHT, ROW_SUM, COLUMN_SUM, BIAS, FIELD_COUNT };

typedef struct {
    const Formula *of[FIELD_COUNT];
} MapBound;

typedef struct {
    MapBound first, last; // the same map at depth 1
    const Formula *core;
} Bound;

typedef struct {
    Terms *terms;
    Algebra *algebra;
    const Formula *assumptions;
} Setting;

static Bound bound_of(Setting setting, const Term *term);

static Setting where(Setting setting, const Formula *condition) {
    setting.assumptions = formula_and(setting.algebra, setting.assumptions, condition);
    return setting;
}

static const Formula *larger(Setting setting, const Formula *a, const Formula *b) {
    return a == b ? a : formula_binary(setting.algebra, FORMULA_MAX, a, b);
}

// The condition that a term has hidden layers.
static const Formula *is_deep(Setting setting, const Term *term) {
    const Formula *one = formula_integer(setting.algebra, 1);
    return formula_simplify(setting.algebra, formula_less(setting.algebra, one, term->depth),
                            setting.assumptions);
}

// At least |x|, and free of draws, which can be bounded without making them.
static const Formula *magnitude(Setting setting, const Formula *x) {
    Algebra *algebra = setting.algebra;
    if (x->kind == FORMULA_IF && !x->args[0]->random)
        return formula_if(algebra, x->args[0], magnitude(setting, x->args[1]),
                          magnitude(setting, x->args[2]));
    if (!x->random)
        return formula_unary(algebra, FORMULA_ABS, x);
    const Formula *known = g_hash_table_lookup(setting.terms->magnitudes, x);
    if (known)
        return known;
    const Formula *one = formula_integer(algebra, 1), *bound = NULL;
    if (x->kind == FORMULA_UNIFORM) {
        bound = one;
    } else if (x->kind == FORMULA_BROWNIAN) {
        bound = formula_multiply(algebra, formula_integer(algebra, BROWNIAN_ENVELOPE),
                                 larger(setting, one, magnitude(setting, x->args[0])));
    } else if (x->kind == FORMULA_FLOOR || x->kind == FORMULA_CEIL) {
        bound = formula_offset(algebra, magnitude(setting, x->args[0]), 1);
    } else if (x->kind == FORMULA_ADD || x->kind == FORMULA_MULTIPLY) {
        g_autoptr(GPtrArray) operands = g_ptr_array_new();
        for (size_t i = 0; i < x->count; i++)
            formulas_add(operands, magnitude(setting, x->args[i]));
        bound = formula_apply_list(algebra, x->kind, operands);
    } else {
        bound = formula_unary(algebra, FORMULA_ABS, x);
    }
    g_hash_table_insert(setting.terms->magnitudes, (gpointer)x, (gpointer)bound);
    return bound;
}

static MapBound identity_map(Setting setting) {
    const Formula *one = formula_integer(setting.algebra, 1);
    return (MapBound){{one, one, one, formula_integer(setting.algebra, 0)}};
}

static Bound single(Setting setting, MapBound map) {
    return (Bound){map, map, formula_integer(setting.algebra, 0)};
}

static const Formula *size_of(Setting setting, MapBound map) {
    return larger(setting, map.of[WEIGHT], map.of[BIAS]);
}

static MapBound choose_map(Setting setting, const Formula *condition, MapBound a, MapBound b) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        a.of[i] = formula_if(setting.algebra, condition, a.of[i], b.of[i]);
    return a;
}

static Bound choose(Setting setting, const Formula *condition, Bound a, Bound b) {
    return (Bound){choose_map(setting, condition, a.first, b.first),
                   choose_map(setting, condition, a.last, b.last),
                   formula_if(setting.algebra, condition, a.core, b.core)};
}

// Multiplies the fields whose bits are set.
static MapBound scale_map(Setting setting, MapBound map, const Formula *factor, unsigned fields) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (fields >> i & 1)
            map.of[i] = formula_multiply(setting.algebra, factor, map.of[i]);
    return map;
}

// Adds the fields whose bits are set, and takes the larger of the others.
static MapBound join_maps(Setting setting, MapBound a, MapBound b, unsigned added) {
    for (size_t i = 0; i < FIELD_COUNT; i++)
        a.of[i] = added >> i & 1 ? formula_add(setting.algebra, a.of[i], b.of[i])
                                 : larger(setting, a.of[i], b.of[i]);
    return a;
}

static MapBound compose_maps(Setting setting, MapBound outer, MapBound inner) {
    Algebra *algebra = setting.algebra;
    const Formula *by_rows = formula_multiply(algebra, outer.of[ROW_SUM], inner.of[WEIGHT]);
    const Formula *by_columns = formula_multiply(algebra, outer.of[WEIGHT], inner.of[COLUMN_SUM]);
    // An entry is at most its row's sum and its column's.
    bool rows_win = formula_is_one(outer.of[ROW_SUM]) && formula_is_one(outer.of[WEIGHT]);
    bool columns_win = formula_is_one(inner.of[COLUMN_SUM]) && formula_is_one(inner.of[WEIGHT]);
    return (MapBound){{
        [WEIGHT] = rows_win      ? by_rows
                   : columns_win ? by_columns
                                 : formula_binary(algebra, FORMULA_MIN, by_rows, by_columns),
        [ROW_SUM] = formula_multiply(algebra, outer.of[ROW_SUM], inner.of[ROW_SUM]),
        [COLUMN_SUM] = formula_multiply(algebra, outer.of[COLUMN_SUM], inner.of[COLUMN_SUM]),
        [BIAS] = formula_add(algebra, formula_multiply(algebra, outer.of[ROW_SUM], inner.of[BIAS]),
                             outer.of[BIAS]),
    }};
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

// Raises a field to the sum of a row or column, which it empties.
static void note_line(Setting setting, MapBound *map, size_t field, GPtrArray *line) {
    Algebra *algebra = setting.algebra;
    map->of[field] =
        larger(setting, map->of[field], formula_apply_list(algebra, FORMULA_ADD, line));
    g_ptr_array_set_size(line, 0);
}

static MapBound bound_matrix(Setting setting, const Term *term) {
    size_t rows = fmpz_get_ui(fmpq_numref(term->outputs->number));
    size_t columns = fmpz_get_ui(fmpq_numref(term->inputs->number));
    g_autofree const Formula **entries = g_new0(const Formula *, term->formula_count);
    for (size_t i = 0; i < term->formula_count; i++)
        entries[i] = formula_simplify(setting.algebra, magnitude(setting, term->formulas[i]),
                                      setting.assumptions);
    const Formula *zero = formula_integer(setting.algebra, 0);
    MapBound map = {{formula_apply(setting.algebra, FORMULA_MAX, entries, rows * columns), zero,
                     zero,
                     formula_apply(setting.algebra, FORMULA_MAX, entries + rows * columns, rows)}};
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++)
            formulas_add(line, entries[row * columns + column]);
        note_line(setting, &map, ROW_SUM, line);
    }
    for (size_t column = 0; column < columns; column++) {
        for (size_t row = 0; row < rows; row++)
            formulas_add(line, entries[row * columns + column]);
        note_line(setting, &map, COLUMN_SUM, line);
    }
    return map;
}

static const Formula *bound_entries(Setting setting, IndexRange rows, IndexRange columns,
                                    const Formula *entry) {
    Algebra *algebra = setting.algebra;
    Setting in_row = where(setting, formula_in_range(algebra, rows));
    entry = formula_simplify(algebra, magnitude(setting, entry),
                             where(in_row, formula_in_range(algebra, columns)).assumptions);
    return bound_over_range(algebra, rows,
                            bound_over_range(algebra, columns, entry, in_row.assumptions),
                            setting.assumptions);
}

// How many entries along a row or column may be nonzero.
static const Formula *count_along(Setting setting, const Formula *entry, IndexRange line) {
    const GPtrArray *support = formula_support(setting.algebra, entry, line.index);
    return support ? formula_integer(setting.algebra, support->len) : line.high;
}

static MapBound bound_table(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *one = formula_integer(algebra, 1), *entry = term->formulas[2];
    IndexRange rows = {term->formulas[0], one, term->outputs};
    IndexRange columns = {term->formulas[1], one, term->inputs};
    const Formula *weight = bound_entries(setting, rows, columns, entry);
    return (MapBound){{
        [WEIGHT] = weight,
        [ROW_SUM] = formula_multiply(algebra, weight, count_along(setting, entry, columns)),
        [COLUMN_SUM] = formula_multiply(algebra, weight, count_along(setting, entry, rows)),
        [BIAS] = bound_entries(setting, rows, columns, term->formulas[3]),
    }};
}

static void keep_largest(fmpq *largest, const fmpq *value) {
    if (fmpq_cmp(value, largest) > 0)
        fmpq_set(largest, value);
}

static MapBound bound_affine(Setting setting, const Affine *map) {
    g_autoptr(Arena) scratch = arena_new();
    fmpq *fields = arena_rationals(scratch, FIELD_COUNT), *entry = arena_rationals(scratch, 1);
    fmpq *row_sum = arena_rationals(scratch, 1),
         *column_sums = arena_rationals(scratch, map->columns);
    for (size_t row = 0; row < map->rows; row++) {
        fmpq_zero(row_sum);
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++) {
            fmpq *column_sum = column_sums + map->column[k];
            fmpq_abs(entry, map->weight + k);
            fmpq_add(row_sum, row_sum, entry);
            fmpq_add(column_sum, column_sum, entry);
            keep_largest(fields + WEIGHT, entry);
        }
        keep_largest(fields + ROW_SUM, row_sum);
        fmpq_abs(entry, map->bias + row);
        keep_largest(fields + BIAS, entry);
    }
    for (size_t column = 0; column < map->columns; column++)
        keep_largest(fields + COLUMN_SUM, column_sums + column);
    MapBound bound;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        bound.of[i] = formula_number(setting.algebra, fields + i);
    return bound;
}

static Bound bound_graph(Setting setting, const Term *term) {
    const Layers *layers = term_graph_layers(setting.terms, term);
    if (!layers) {
        Bound unknown = single(setting, identity_map(setting));
        unknown.core = formula_undefined(setting.algebra, "the model is too large to measure");
        return unknown;
    }
    Bound bound = single(setting, bound_affine(setting, layers->layers[0].map));
    for (size_t i = 1; i < layers->count; i++) {
        if (i > 1)
            bound.core = larger(setting, bound.core, size_of(setting, bound.last));
        bound.last = bound_affine(setting, layers->layers[i].map);
    }
    return bound;
}

static Bound bound_opaque(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    const Formula *size = opaque_measure(setting.terms, term->formulas[0], MEASURE_SIZE);
    const Formula *line = formula_multiply(
        algebra, size, opaque_measure(setting.terms, term->formulas[0], MEASURE_WIDTH));
    return (Bound){{{size, formula_multiply(algebra, size, term->inputs), line, size}},
                   {{size, line, formula_multiply(algebra, size, term->outputs), size}},
                   size};
}

static Bound bound_composition(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    Bound outer = bound_of(setting, term->parts[0]);
    const Formula *outer_deep = is_deep(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++) {
        Bound inner = bound_of(setting, term->parts[i]);
        const Formula *inner_deep = is_deep(setting, term->parts[i]);
        MapBound seam = compose_maps(setting, outer.first, inner.last);
        const Formula *buried = formula_if(algebra, formula_and(algebra, outer_deep, inner_deep),
                                           size_of(setting, seam), formula_integer(algebra, 0));
        outer = simplified(
            setting, (Bound){choose_map(setting, inner_deep, inner.first, seam),
                             choose_map(setting, outer_deep, outer.last, seam),
                             larger(setting, larger(setting, outer.core, inner.core), buried)});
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
    const Formula *deep = is_deep(setting, term);
    Bound total = bound_of(setting, term->parts[0]);
    for (size_t i = 1; i < term->part_count; i++) {
        Bound next = bound_of(setting, term->parts[i]);
        Bound apart = {join_maps(setting, total.first, next.first, added[0]),
                       join_maps(setting, total.last, next.last, added[1]),
                       larger(setting, total.core, next.core)};
        total = choose(setting, deep, apart,
                       single(setting, join_maps(setting, total.first, next.first, added[2])));
    }
    return total;
}

// Of `count` networks in a row, each within `each`; `deep` is true only if all have hidden layers.
static Bound bound_chain(Setting setting, Bound each, const Formula *deep, const Formula *count) {
    Algebra *algebra = setting.algebra;
    const Formula *zero = formula_integer(algebra, 0), *one = formula_integer(algebra, 1);
    Bound chain = each;
    const Formula *seam = size_of(setting, compose_maps(setting, each.first, each.last));
    chain.core = larger(setting, each.core,
                        formula_if(algebra, formula_less(algebra, one, count), seam, zero));
    if (deep->kind != FORMULA_TRUE) {
        // Any map is then a product of at most `count` of their ends.
        MapBound ends = join_maps(setting, each.first, each.last, 0);
        const Formula *rows = larger(setting, one, ends.of[ROW_SUM]);
        const Formula *columns = larger(setting, one, ends.of[COLUMN_SUM]);
        const Formula *growth = formula_power(algebra, rows, formula_offset(algebra, count, -1));
        MapBound product = scale_map(setting, ends, growth, ~(1U << COLUMN_SUM));
        product.of[COLUMN_SUM] = formula_power(algebra, columns, count);
        product = scale_map(setting, product, count, 1U << BIAS);
        Bound merged = {product, product, larger(setting, each.core, size_of(setting, product))};
        chain = choose(setting, deep, chain, merged);
    }
    return choose(setting, formula_less(algebra, zero, count), chain,
                  single(setting, identity_map(setting)));
}

static Bound bound_generator(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    IndexRange range = {term->formulas[0], term->formulas[1], term->formulas[2]};
    const Formula *count =
        formula_simplify(algebra, range_count(algebra, range), setting.assumptions);
    if (formula_is_zero(count))
        return single(setting, identity_map(setting));
    Setting inside = where(setting, formula_in_range(algebra, range));
    Setting nonempty = where(setting, formula_at_most(algebra, range.low, range.high));
    Bound each = bound_of(inside, term->parts[0]);
    for (size_t i = 0; i < BOUND_FORMULAS; i++)
        *formula_of(&each, i) =
            bound_over_range(algebra, range, *formula_of(&each, i), nonempty.assumptions);
    if (term->operation == GRAPH_COMPOSE) {
        const Formula *deep = is_deep(inside, term->parts[0]);
        return bound_chain(
            setting, each,
            formula_depends_on(deep, range.index) ? formula_bool(algebra, false) : deep, count);
    }
    const unsigned *added = ADDED[term->operation];
    Bound apart = {scale_map(setting, each.first, count, added[0]),
                   scale_map(setting, each.last, count, added[1]), each.core};
    return choose(setting, is_deep(setting, term), apart,
                  single(setting, scale_map(setting, each.first, count, added[2])));
}

static Bound bound_choice(Setting setting, const Term *term) {
    const Formula *condition =
        formula_simplify(setting.algebra, term->formulas[0], setting.assumptions);
    if (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE)
        return bound_of(setting, term->parts[condition->kind == FORMULA_FALSE]);
    Bound then = bound_of(where(setting, condition), term->parts[0]);
    return choose(
        setting, condition, then,
        bound_of(where(setting, formula_not(setting.algebra, condition)), term->parts[1]));
}

static Bound bound_wrapper(Setting setting, const Term *term) {
    Algebra *algebra = setting.algebra;
    Bound part = bound_of(setting, term->parts[0]);
    if (term->kind == TERM_REPEAT)
        return bound_chain(setting, part, is_deep(setting, term->parts[0]), term->formulas[0]);
    if (term->kind == TERM_SCALE) {
        MapBound last = scale_map(setting, part.last, magnitude(setting, term->formulas[0]), ~0U);
        return (Bound){choose_map(setting, is_deep(setting, term), part.first, last), last,
                       part.core};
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
        return single(setting, bound_matrix(setting, term));
    case TERM_TABLE:
        return single(setting, bound_table(setting, term));
    case TERM_EYE:
    case TERM_ACTIVATION:
        return single(setting, identity_map(setting));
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
    if (term->variables->count == 0)
        setting.assumptions = formula_bool(algebra, true);
    const Formula *key = formula_binary(algebra, FORMULA_LIST, formula_integer(algebra, term->id),
                                        setting.assumptions);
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
    return larger(setting, bound.core,
                  larger(setting, size_of(setting, bound.first), size_of(setting, bound.last)));
}
