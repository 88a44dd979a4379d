// Random families in two parameters: each measure's formula, at values of the parameters, against
// a count of the layers of the member that is built. Ranges may be empty and counts zero.
#include "graph/layers.h"
#include "graph/limits.h"
#include "support/testing.h"
#include "term/dense.h"
#include "term/facts.h"
#include "term/instantiate.h"
#include "term/limits.h"
#include "term/table.h"

#include "symbolic/print.h"
#include "symbolic/stepwise.h"

enum { PARAMETERS = 2, MAX_VARIABLES = 8, SEEDS = 150, POINTS = 4 };

typedef struct {
    Algebra *algebra;
    Terms *terms;
    GRand *random;
    const Formula *variables[MAX_VARIABLES]; // the parameters, then the indices in scope
    size_t scope;
} Maker;

static int roll(Maker *maker, int count) {
    return g_rand_int_range(maker->random, 0, count);
}

static const Formula *integer(Maker *maker, slong value) {
    return formula_integer(maker->algebra, value);
}

// At least `least`.
static const Formula *random_count(Maker *maker, slong least) {
    const Formula *variable = maker->variables[maker->scope - 1 - roll(maker, 2)];
    switch (roll(maker, 6)) {
    case 0:
    case 1:
        return integer(maker, least + roll(maker, 3));
    case 2:
        variable = formula_unary(maker->algebra, FORMULA_CEIL,
                                 formula_divide(maker->algebra, variable, integer(maker, 2)));
        break;
    default:
        break;
    }
    return formula_offset(maker->algebra, variable, least);
}

static const Formula *random_weight(Maker *maker) {
    const Formula *count = formula_offset(maker->algebra, random_count(maker, 0), -roll(maker, 3));
    return formula_divide(maker->algebra, count, random_count(maker, 1));
}

// Where a sparse matrix has its weights: a diagonal, a band, a triangle, blocks, a cycle, or both.
static const Formula *random_support(Maker *maker, const Formula *row, const Formula *column) {
    Algebra *algebra = maker->algebra;
    const Formula *offset = formula_subtract(algebra, row, column), *size = random_count(maker, 1);
    switch (roll(maker, 9)) {
    case 0:
        return formula_less(algebra, formula_unary(algebra, FORMULA_ABS, offset), size);
    case 1:
        return formula_at_most(algebra, column, row);
    case 2:
        return formula_equal(algebra, row,
                             formula_unary(algebra, roll(maker, 2) ? FORMULA_CEIL : FORMULA_FLOOR,
                                           formula_divide(algebra, column, size)));
    case 3:
        return formula_equal(algebra, formula_binary(algebra, FORMULA_MOD, offset, size),
                             integer(maker, roll(maker, 2)));
    case 4:
        return formula_equal(algebra, column, formula_add(algebra, row, row));
    case 5:
        return formula_or(algebra, random_support(maker, row, column),
                          formula_equal(algebra, offset, integer(maker, 1)));
    default:
        return formula_equal(algebra, row, column);
    }
}

// Mostly -1, 0 and 1, which cancel often.
static const Formula *random_entry(Maker *maker) {
    return roll(maker, 4) ? integer(maker, roll(maker, 3) - 1) : random_weight(maker);
}

static const Term *random_matrix(Maker *maker, size_t rows, size_t columns) {
    g_autofree const Formula **entries = g_new(const Formula *, rows *(columns + 1));
    for (size_t i = 0; i < rows * (columns + 1); i++)
        entries[i] = random_entry(maker);
    return term_matrix(maker->terms, rows, columns, entries, entries + rows * columns);
}

static const Term *random_map(Maker *maker, const Formula *inputs, const Formula *outputs) {
    Algebra *algebra = maker->algebra;
    slong rows = 0, columns = 0;
    if (formula_get_integer(outputs, &rows) && formula_get_integer(inputs, &columns) &&
        roll(maker, 3))
        return random_matrix(maker, rows, columns);
    const Formula *row = formula_variable(algebra, "r", SORT_INT);
    const Formula *column = formula_variable(algebra, "c", SORT_INT),
                  *weight = roll(maker, 2) ? random_weight(maker) : random_count(maker, 1);
    if (roll(maker, 3))
        weight = formula_if(algebra, random_support(maker, row, column), weight, integer(maker, 0));
    else if (roll(maker, 2))
        weight = formula_add(algebra, weight, formula_subtract(algebra, row, column));
    return term_table(maker->terms, outputs, inputs, row, column, weight, random_entry(maker),
                      NULL);
}

static const Term *compose(Maker *maker, const Term *outer, const Term *inner) {
    return term_combine(maker->terms, GRAPH_COMPOSE, (const Term *[]){outer, inner}, 2, NULL);
}

static const Term *padded(Maker *maker, const Term *f, const Formula *depth) {
    const Term *relu = term_activation(maker->terms, ACTIVATION_RELU, f->outputs, NULL);
    const Formula *missing = formula_subtract(maker->algebra, depth, f->depth);
    return compose(maker, term_repeat(maker->terms, relu, missing, NULL), f);
}

static const Term *adapted(Maker *maker, const Term *f, const Formula *inputs,
                           const Formula *outputs) {
    if (f->inputs != inputs)
        f = compose(maker, f, random_map(maker, inputs, f->inputs));
    return f->outputs == outputs ? f : compose(maker, random_map(maker, f->outputs, outputs), f);
}

static const Term *random_term(Maker *maker, const Formula *inputs, const Formula *outputs,
                               int depth);

static const Term *random_generator(Maker *maker, const Formula *inputs, int depth) {
    Algebra *algebra = maker->algebra;
    GraphKind operation = roll(maker, 2) ? GRAPH_COMPOSE : GRAPH_PARALLEL + roll(maker, 3);
    IndexRange range = {formula_variable(algebra, "i", SORT_INT), integer(maker, roll(maker, 3)),
                        NULL};
    range.high = operation == GRAPH_COMPOSE
                     ? random_count(maker, 0)
                     : formula_add(algebra, range.low, random_count(maker, 0));
    maker->variables[maker->scope++] = range.index;
    const Formula *outputs = random_count(maker, 1);
    if (operation == GRAPH_COMPOSE)
        inputs =
            formula_replace(algebra, outputs, range.index, formula_offset(algebra, range.index, 1));
    const Term *body =
        random_term(maker, inputs, operation == GRAPH_SUM ? inputs : outputs, depth - 1);
    maker->scope--;
    if (operation != GRAPH_COMPOSE)
        body = padded(maker, body, formula_over(algebra, FORMULA_MAX_OVER, range, body->depth));
    return term_generate(maker->terms, operation, range, body, NULL);
}

static const Term *random_shape(Maker *maker, const Formula *inputs, int depth) {
    Terms *terms = maker->terms;
    int choice = depth <= 0 ? 0 : roll(maker, 11);
    const Formula *width = random_count(maker, 1);
    if (choice == 0)
        return roll(maker, 5) ? term_activation(terms, ACTIVATION_RELU, width, NULL)
                              : term_eye(terms, width, NULL);
    if (choice <= 2)
        return random_generator(maker, inputs, depth);
    const Term *f = random_term(maker, inputs, choice == 3 ? inputs : width, depth - 1);
    if (choice == 3)
        return term_repeat(terms, f, random_count(maker, 0), NULL);
    if (choice == 4)
        return term_copies(terms, f, random_count(maker, 1), NULL);
    if (choice == 5)
        return roll(maker, 2) ? term_damp(terms, f, NULL)
                              : term_scale(terms, random_entry(maker), f);
    if (choice <= 7)
        return compose(maker, random_term(maker, width, random_count(maker, 1), depth - 1), f);
    const Term *g = random_term(maker, inputs, width, depth - 1);
    if (choice == 8)
        return term_if(terms, formula_less(maker->algebra, random_count(maker, 0), width), f, g);
    const Formula *deepest = formula_binary(maker->algebra, FORMULA_MAX, f->depth, g->depth);
    const Term *parts[] = {padded(maker, f, deepest), padded(maker, g, deepest)};
    return term_combine(terms, GRAPH_PARALLEL + roll(maker, 3), parts, 2, NULL);
}

static const Term *random_term(Maker *maker, const Formula *inputs, const Formula *outputs,
                               int depth) {
    return adapted(maker, random_shape(maker, inputs, depth), inputs, outputs);
}

static void count_measures(const Layers *layers, fmpq *counts) {
    slong inputs = (slong)layers->layers[0].map->columns, rows = 0;
    slong width = inputs, params = 0, neurons = 0, nonzeros = 0;
    g_auto(Rational) entry = RATIONAL_ZERO;
    for (size_t k = 0; k < layers->count; k++) {
        const Affine *map = layers->layers[k].map;
        neurons += rows;
        rows = (slong)map->rows;
        width = MAX(width, rows);
        params += rows * (slong)(map->columns + 1);
        for (size_t i = 0; i < affine_nonzeros(map) + map->rows; i++) {
            fmpq_abs(entry, i < map->rows ? map->bias + i : map->weight + i - map->rows);
            nonzeros += !fmpq_is_zero(entry);
            if (fmpq_cmp(entry, counts + MEASURE_SIZE) > 0)
                fmpq_set(counts + MEASURE_SIZE, entry);
        }
    }
    slong whole[] = {inputs, rows, (slong)layers->count, width, params, neurons, nonzeros};
    for (size_t i = 0; i < G_N_ELEMENTS(whole); i++)
        fmpq_set_si(counts + i, whole[i], 1);
}

static void check_estimate(Maker *maker, Estimate estimate, const Formula *const *values,
                           const fmpq *count, const char *what, guint32 seed) {
    Algebra *algebra = maker->algebra;
    const Formula *value =
        formula_substitute(algebra, estimate.value, maker->variables, values, PARAMETERS);
    const Formula *expected = formula_number(algebra, count);
    if ((estimate.exact ? formula_equal : formula_at_most)(algebra, expected, value)->kind !=
        FORMULA_TRUE)
        fail_msg("seed %u: %s is %s at %s, %s but %s gives %s", seed, what,
                 formula_text(algebra, expected), formula_text(algebra, values[0]),
                 formula_text(algebra, values[1]), formula_brief(algebra, estimate.value),
                 value->kind == FORMULA_UNDEFINED ? value->name : formula_text(algebra, value));
}

static void check_bracket(Maker *maker, Bracket bracket, const Formula *const *values,
                          const fmpq *count, const char *what, guint32 seed) {
    g_auto(Rational) negated = RATIONAL_ZERO;
    fmpq_neg(negated, count);
    check_estimate(maker, (Estimate){bracket.high, false}, values, count, what, seed);
    check_estimate(maker, (Estimate){formula_negate(maker->algebra, bracket.low), false}, values,
                   negated, what, seed);
}

// A condition on an unknown network, with each of its measures that `values` has put in.
static const Formula *with_values(Algebra *algebra, const Formula *x, GHashTable *values) {
    if (x->kind == FORMULA_BOUNDED)
        return g_hash_table_lookup(values, x);
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = with_values(algebra, x->args[i], values);
    return x->count ? formula_rebuild(algebra, x, args) : x;
}

static void note_portions(Maker *maker, const Term *f, const Affine *map, Portion whole,
                          Portion biases, GHashTable *values) {
    slong count = 0;
    for (size_t row = 0; row < map->rows; row++)
        count += !fmpq_is_zero(map->bias + row);
    g_hash_table_insert(values, (gpointer)opaque_portion(maker->terms, f, biases),
                        (gpointer)integer(maker, count));
    g_hash_table_insert(values, (gpointer)opaque_portion(maker->terms, f, whole),
                        (gpointer)integer(maker, count + (slong)affine_nonzeros(map)));
}

// What each measure is bounded by, under a rate that names some of the others.
static void add_covering_bounds(Maker *maker, const Term *f, GPtrArray *facts) {
    Algebra *algebra = maker->algebra;
    const Formula *constant = formula_variable(algebra, "const", SORT_REAL);
    const Formula *rate = integer(maker, 1);
    for (Measure i = MEASURE_WIDTH; i < MEASURE_COUNT; i++)
        if (roll(maker, 3) == 0)
            rate = formula_add(algebra, rate, opaque_measure(maker->terms, f, i));
    for (Measure i = MEASURE_WIDTH; i < MEASURE_COUNT; i++) {
        const Formula *measure = opaque_measure(maker->terms, f, i);
        ProofQuestion question = {
            formula_at_most(algebra, measure, formula_multiply(algebra, constant, rate)),
            formula_bool(algebra, true)};
        const Formula *goal = facts_bound_measures(maker->terms, question, constant).goal;
        if (!formula_is_inequality(goal))
            continue;
        const Formula *bounded = formula_negate(
            algebra, formula_replace(algebra, goal->args[0], constant, integer(maker, 0)));
        formulas_add(facts, formula_at_most(
                                algebra, measure,
                                formula_majorant(algebra, bounded, formula_bool(algebra, true))));
    }
}

static void check_facts(Maker *maker, const Layers *layers, const fmpq *counts, guint32 seed) {
    Algebra *algebra = maker->algebra;
    const Term *f = term_opaque(maker->terms, formula_variable(algebra, "f", SORT_OBJECT),
                                formula_number(algebra, counts + MEASURE_INPUTS),
                                formula_number(algebra, counts + MEASURE_OUTPUTS),
                                formula_number(algebra, counts + MEASURE_DEPTH));
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (Measure measure = MEASURE_WIDTH; measure < MEASURE_COUNT; measure++) {
        gpointer count = (gpointer)formula_number(algebra, counts + measure);
        g_hash_table_insert(values, (gpointer)opaque_measure(maker->terms, f, measure), count);
        g_hash_table_insert(values, (gpointer)object_measure(maker->terms, f->formulas[0], measure),
                            count);
    }
    for (size_t k = 0; k <= layers->count; k++) {
        size_t width = k ? layers->layers[k - 1].map->rows : layers->layers[0].map->columns;
        g_hash_table_insert(values,
                            (gpointer)opaque_layer(maker->terms, f, integer(maker, (slong)k + 1)),
                            (gpointer)integer(maker, (slong)width));
    }
    note_portions(maker, f, layers->layers[0].map, PORTION_FIRST, PORTION_FIRST_BIASES, values);
    note_portions(maker, f, layers->layers[layers->count - 1].map, PORTION_LAST,
                  PORTION_LAST_BIASES, values);
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    add_covering_bounds(maker, f, facts);
    facts_of_network(maker->terms, f, facts);
    for (guint i = 0; i < facts->len; i++)
        if (with_values(algebra, facts->pdata[i], values)->kind != FORMULA_TRUE)
            fail_msg("seed %u: %s is false", seed, formula_text(algebra, facts->pdata[i]));
}

static void check_member(Maker *maker, const Term *family, const Estimate *estimates,
                         guint32 seed) {
    Algebra *algebra = maker->algebra;
    Arena *arena = algebra_arena(algebra);
    const Formula *values[PARAMETERS], *truth = formula_bool(algebra, true);
    const Term *member = family;
    for (size_t i = 0; i < PARAMETERS; i++) {
        values[i] = integer(maker, roll(maker, 4));
        member =
            term_generate(maker->terms, GRAPH_COMPOSE,
                          (IndexRange){maker->variables[i], values[i], values[i]}, member, NULL);
    }
    const Graph *graph = term_instantiate(maker->terms, member, NULL);
    assert_non_null(graph);
    const Layers *layers = graph_layers(arena, graph, LAYERS_MAX_ENTRIES, NULL);
    fmpq *counts = arena_rationals(arena, MEASURE_COUNT);
    count_measures(layers, counts);
    check_facts(maker, layers, counts, seed);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        check_estimate(maker, estimates[measure], values, counts + measure, measure_name(measure),
                       seed);
        check_bracket(maker, term_bracket(maker->terms, family, measure, truth), values,
                      counts + measure, "a bracket", seed);
        if (measure >= MEASURE_WIDTH && measure <= MEASURE_NEURONS)
            check_bracket(maker, term_outline(maker->terms, family, measure, truth), values,
                          counts + measure, "an outline", seed);
        Estimate closed = {term_measure(maker->terms, member, measure, truth), true};
        check_estimate(maker, closed, values, counts + measure, "the closed measure", seed);
    }
    Bracket size = {term_size_reached(maker->terms, family, truth), estimates[MEASURE_SIZE].value};
    check_bracket(maker, size, values, counts + MEASURE_SIZE, "the size", seed);
    size_t k = roll(maker, (int)layers->count);
    Estimate layer = {term_layer(maker->terms, member, integer(maker, (slong)k + 2), truth), true};
    check_estimate(maker, layer, values, integer(maker, (slong)layers->layers[k].map->rows)->number,
                   "a layer", seed);
}

static void formulas_equal_counts(G_GNUC_UNUSED void **state) {
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Algebra *algebra = algebra_new(arena);
        Maker maker = {
            algebra,
            terms_new(algebra, graphs_new(arena)),
            random,
            {formula_variable(algebra, "n", SORT_NAT), formula_variable(algebra, "m", SORT_NAT)},
            PARAMETERS};
        const Term *family = random_shape(&maker, random_count(&maker, 1), 1 + (int)seed % 3);
        const Formula *truth = formula_bool(algebra, true);
        Estimate estimates[MEASURE_COUNT];
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
            estimates[measure] = term_estimate(maker.terms, family, measure, truth);
            assert_true(estimates[measure].exact || measure >= MEASURE_NONZEROS);
        }
        for (int point = 0; point < POINTS; point++)
            check_member(&maker, family, estimates, seed);
    }
}

static void dense_networks_have_their_measures(G_GNUC_UNUSED void **state) {
    g_autoptr(Arena) arena = arena_new();
    Algebra *algebra = algebra_new(arena);
    Maker maker = {.algebra = algebra, .terms = terms_new(algebra, graphs_new(arena))};
    const Formula *truth = formula_bool(algebra, true), *weight = integer(&maker, 5);
    const Formula *row = formula_variable(algebra, "r", SORT_NAT);
    const Formula *column = formula_variable(algebra, "c", SORT_NAT);
    for (int shape = 0; shape < 3 * 3 * 3 * 4; shape++) {
        const Formula *inputs = integer(&maker, 1 + shape % 3);
        const Formula *outputs = integer(&maker, 1 + shape / 3 % 3);
        const Formula *hidden = integer(&maker, 1 + shape / 9 % 3);
        int depth = 1 + shape / 27;
        const Term *built = term_eye(maker.terms, inputs, NULL);
        for (int layer = 1; layer <= depth; layer++) {
            built = compose(&maker,
                            term_table(maker.terms, layer < depth ? hidden : outputs,
                                       built->outputs, row, column, weight, weight, NULL),
                            built);
            if (layer < depth)
                built = compose(&maker, term_activation(maker.terms, ACTIVATION_RELU, hidden, NULL),
                                built);
        }
        const Term *f = term_opaque(maker.terms, formula_variable(algebra, "f", SORT_OBJECT),
                                    inputs, outputs, built->depth);
        for (Measure i = MEASURE_WIDTH; i < MEASURE_COUNT; i++)
            assert_ptr_equal(
                dense_put_in(maker.terms, opaque_measure(maker.terms, f, i), f, hidden, weight),
                term_measure(maker.terms, built, i, truth));
        for (int k = 1; k <= depth + 1; k++)
            assert_ptr_equal(dense_put_in(maker.terms,
                                          opaque_layer(maker.terms, f, integer(&maker, k)), f,
                                          hidden, weight),
                             term_layer(maker.terms, built, integer(&maker, k), truth));
    }
}

static void nesting_is_limited(G_GNUC_UNUSED void **state) {
    g_autoptr(Arena) arena = arena_new();
    Algebra *algebra = algebra_new(arena);
    Maker maker = {.algebra = algebra, .terms = terms_new(algebra, graphs_new(arena))};
    const Formula *truth = formula_bool(algebra, true), *one = integer(&maker, 1);
    const Term *relu = term_activation(maker.terms, ACTIVATION_RELU, one, NULL), *tower = relu;
    while (tower->height < TERM_HEIGHT_LIMIT)
        tower = compose(&maker, relu, tower);
    assert_ptr_equal(term_measure(maker.terms, tower, MEASURE_PARAMS, truth),
                     integer(&maker, 2 * (TERM_HEIGHT_LIMIT + 2)));
    assert_ptr_equal(term_measure_bound(maker.terms, tower, MEASURE_SIZE, truth), one);
    assert_non_null(term_instantiate(maker.terms, tower, NULL));
    tower = compose(&maker, relu, tower);
    assert_int_equal(term_measure(maker.terms, tower, MEASURE_PARAMS, truth)->kind,
                     FORMULA_UNDEFINED);
    assert_null(term_instantiate(maker.terms, tower, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(formulas_equal_counts),
                                       cmocka_unit_test(dense_networks_have_their_measures),
                                       cmocka_unit_test(nesting_is_limited)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
