// The structural evaluator, the written-out layers and the weight measures, against each other and
// against known values.
#include "graph/evaluate.h"
#include "graph/layers.h"
#include "support/random_graph.h"
#include "support/testing.h"

static const Graph *scalar_map(Graphs *graphs, const char *weight, const char *bias) {
    Arena *arena = graphs_arena(graphs);
    return graph_affine(graphs, affine_from_dense(arena, 1, 1, testing_rational(arena, weight),
                                                  testing_rational(arena, bias)));
}

static const Graph *then(Graphs *graphs, const Graph *first, const Graph *second) {
    return graph_combine(graphs, GRAPH_COMPOSE, (const Graph *[]){first, second}, 2);
}

static void activate(NeuronRun run, fmpq *values) {
    enum { BITS = 600 };
    arb_ptr balls = _arb_vec_init(run.count);
    for (size_t i = 0; i < run.count; i++)
        arb_set_fmpq(balls + i, values + i, BITS);
    activation_enclose(run.activation, balls, run.count, BITS);
    for (size_t i = 0; i < run.count; i++) {
        if (arf_cmpabs_2exp_si(arb_midref(balls + i), -BITS) < 0)
            fmpq_zero(values + i);
        else if (run.activation != ACTIVATION_RELU)
            arf_get_fmpq(values + i, arb_midref(balls + i));
    }
    _arb_vec_clear(balls, run.count);
}

static const fmpq *run_layers(Arena *arena, const Layers *layers, const fmpq *x) {
    for (const Layer *layer = layers->layers; layer < layers->layers + layers->count; layer++) {
        fmpq *y = arena_rationals(arena, layer->map->rows);
        affine_apply(layer->map, y, x);
        size_t done = 0;
        for (size_t i = 0; i < layer->run_count; done += layer->runs[i++].count)
            activate(layer->runs[i], y + done);
        assert_int_equal(done, layer + 1 < layers->layers + layers->count ? layer->map->rows : 0);
        x = y;
    }
    return x;
}

static void layers_realize_the_graph(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 1500; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomGraphs *source = random_graphs_new(arena, seed);
        source->smooth = seed % 4 == 0;
        const Graph *graph = random_small_graph(source);
        const Layers *layers = graph_layers(arena, graph, LAYERS_MAX_ENTRIES, NULL);
        assert_int_equal(layers->count, graph->depth);
        const fmpq *x = random_point(source, graph->inputs);
        fmpq *y = arena_rationals(arena, graph->outputs);
        assert_true(graph_evaluate(graph, y, x, NULL, NULL));
        const fmpq *expected = run_layers(arena, layers, x);
        for (size_t i = 0; i < graph->outputs; i++) {
            fmpq_sub(y + i, y + i, expected + i);
            assert_true(fmpq_is_zero(y + i) ||
                        (graph->smooth && rational_floor_log2(y + i) < -140));
        }
    }
}

static void wide_maps_compose(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    RandomGraphs *source = random_graphs_new(arena, 1);
    const Affine *inner = random_affine(source, 40, 50), *outer = random_affine(source, 30, 40);
    const fmpq *x = random_point(source, 50);
    fmpq *middle = arena_rationals(arena, 40), *y = arena_rationals(arena, 60);
    affine_apply(inner, middle, x);
    affine_apply(outer, y, middle);
    affine_apply(affine_compose(arena, outer, inner), y + 30, x);
    for (size_t i = 0; i < 30; i++)
        assert_true(fmpq_equal(y + i, y + 30 + i));
}

static void count_entries(const fmpq *entries, size_t count, fmpq *size, slong *nonzeros) {
    g_auto(Rational) magnitude = RATIONAL_ZERO;
    for (size_t i = 0; i < count; i++) {
        fmpq_abs(magnitude, entries + i);
        *nonzeros += !fmpq_is_zero(magnitude);
        if (fmpq_cmp(magnitude, size) > 0)
            fmpq_set(size, magnitude);
    }
}

static void measures_match_the_layers(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 1500; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomGraphs *source = random_graphs_new(arena, seed);
        const Graph *graph = random_small_graph(source);
        if (seed % 3 == 0)
            graph = graph_damp(source->graphs, graph);
        const Layers *layers = graph_layers(arena, graph, LAYERS_MAX_ENTRIES, NULL);
        fmpq *size = arena_rationals(arena, 2), *expected_size = size + 1;
        slong expected_nonzeros = 0;
        for (size_t k = 0; k < layers->count; k++) {
            const Affine *map = layers->layers[k].map;
            count_entries(map->weight, affine_nonzeros(map), expected_size, &expected_nonzeros);
            count_entries(map->bias, map->rows, expected_size, &expected_nonzeros);
        }
        g_auto(Integer) nonzeros = INTEGER_ZERO;
        assert_true(graph_weight_measures(graph, LAYERS_MAX_ENTRIES, size, nonzeros, NULL));
        assert_true(fmpq_equal(size, expected_size));
        assert_int_equal(fmpz_get_si(nonzeros), expected_nonzeros);
    }
}

static void huge_counts_are_measured_but_not_written_out(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Graphs *graphs = graphs_new(arena);
    const uint64_t billion = 1000000000;
    const Graph *relu = graph_activation(graphs, ACTIVATION_RELU, 1);
    const Graph *round = then(graphs, scalar_map(graphs, "3", "1"), relu);
    const Graph *wide = graph_copies(graphs, graph_repeat(graphs, round, billion), billion);
    const Graph *graph =
        then(graphs, graph_copies(graphs, scalar_map(graphs, "-5", "0"), billion), wide);
    g_auto(Rational) size = RATIONAL_ZERO;
    g_auto(Integer) nonzeros = INTEGER_ZERO;
    assert_true(graph_weight_measures(graph, 1000, size, nonzeros, NULL));
    assert_true(fmpq_equal_si(size, 15));
    assert_true(fmpz_equal_ui(nonzeros, billion * (2 * billion + 1)));
    g_autoptr(GError) error = NULL;
    assert_null(graph_layers(arena, graph, LAYERS_MAX_ENTRIES, &error));
    assert_true(g_error_matches(error, NNC_ERROR, ERROR_LIMIT));
}

static void evaluation_stops_at_a_fixed_point_or_a_limit(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Graphs *graphs = graphs_new(arena);
    const Graph *relu = graph_activation(graphs, ACTIVATION_RELU, 1);
    const Graph *down = then(graphs, scalar_map(graphs, "1", "-1"), relu);
    const EvaluateOptions options = {.max_steps = 100000};
    g_auto(Rational) y = RATIONAL_ZERO;
    const fmpq *x = testing_rational(arena, "15/2");
    assert_true(graph_evaluate(graph_repeat(graphs, down, 1ULL << 50), y, x, &options, NULL));
    assert_true(fmpq_is_zero(y));
    g_autoptr(GError) error = NULL;
    const Graph *up = graph_repeat(graphs, scalar_map(graphs, "1", "1"), 1ULL << 50);
    assert_false(graph_evaluate(up, y, x, &options, &error));
    assert_true(g_error_matches(error, NNC_ERROR, ERROR_LIMIT));
}

static void nesting_is_limited_on_the_far_side_only(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Graphs *graphs = graphs_new(arena);
    const Graph *relu = graph_activation(graphs, ACTIVATION_RELU, 1), *graph = relu;
    while (graph->nesting < GRAPH_MAX_NESTING)
        graph = then(graphs, graph, relu);
    g_auto(Rational) y = RATIONAL_ZERO;
    g_auto(Integer) nonzeros = INTEGER_ZERO;
    const fmpq *x = testing_rational(arena, "2");
    assert_true(graph_evaluate(graph, y, x, NULL, NULL) && fmpq_equal(x, y));
    assert_true(graph_weight_measures(graph, LAYERS_MAX_ENTRIES, y, nonzeros, NULL));
    assert_non_null(graph_layers(arena, graph, LAYERS_MAX_ENTRIES, NULL));
    assert_false(graph_evaluate(then(graphs, graph, relu), y, x, NULL, NULL));
}

// 1 - tanh(x) = 2 / (exp(2x) + 1) loses 290 bits to cancellation at x = 100.
static void smooth_outputs_are_relatively_accurate(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Graphs *graphs = graphs_new(arena);
    const Graph *graph =
        then(graphs, graph_activation(graphs, ACTIVATION_TANH, 1), scalar_map(graphs, "-1", "1"));
    g_auto(Rational) y = RATIONAL_ZERO;
    assert_true(graph_evaluate(graph, y, testing_rational(arena, "100"), NULL, NULL));
    MPFR_DECL_INIT(ratio, 400);
    MPFR_DECL_INIT(value, 400);
    mpfr_set_ui(ratio, 200, MPFR_RNDN);
    mpfr_exp(ratio, ratio, MPFR_RNDN);
    mpfr_add_ui(ratio, ratio, 1, MPFR_RNDN);
    fmpq_get_mpfr(value, y, MPFR_RNDN);
    mpfr_mul(ratio, ratio, value, MPFR_RNDN);
    mpfr_sub_ui(ratio, ratio, 2, MPFR_RNDN);
    assert_true(mpfr_zero_p(ratio) || mpfr_get_exp(ratio) < -150);

    const Graph *sigmoid = graph_activation(graphs, ACTIVATION_SIGMOID, 1);
    const fmpq *far = testing_rational(arena, "-1000000000000000000000000000000000000000000");
    assert_true(graph_evaluate(sigmoid, y, far, NULL, NULL) && fmpq_is_zero(y));
}

static void add_input(void *total, const Graph *labelled, const fmpq *input) {
    assert_int_equal(labelled->kind, GRAPH_LABEL);
    fmpq_add(total, total, input);
}

static void the_visitor_sees_each_labelled_input(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Graphs *graphs = graphs_new(arena);
    const Label label = {.name = "double"};
    const Graph *twice = graph_label(graphs, scalar_map(graphs, "2", "0"), &label);
    assert_ptr_equal(twice, graph_label(graphs, scalar_map(graphs, "4/2", "0"), &label));
    fmpq *y = arena_rationals(arena, 2), *total = y + 1;
    const EvaluateOptions options = {.visit = add_input, .data = total};
    assert_true(graph_evaluate(graph_repeat(graphs, twice, 3), y, testing_rational(arena, "1"),
                               &options, NULL));
    assert_true(fmpq_equal_si(total, 1 + 2 + 4));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_realize_the_graph),
        cmocka_unit_test(wide_maps_compose),
        cmocka_unit_test(measures_match_the_layers),
        cmocka_unit_test(huge_counts_are_measured_but_not_written_out),
        cmocka_unit_test(evaluation_stops_at_a_fixed_point_or_a_limit),
        cmocka_unit_test(nesting_is_limited_on_the_far_side_only),
        cmocka_unit_test(smooth_outputs_are_relatively_accurate),
        cmocka_unit_test(the_visitor_sees_each_labelled_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
