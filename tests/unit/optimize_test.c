// The optimizer against the exact evaluator, and the forms that it must find.
#include "ir/interpret.h"
#include "support/testing.h"

#include "graph/evaluate.h"
#include "graph/layers.h"
#include "graph/limits.h"
#include "numeric/exact.h"
#include "optimize/optimize.h"
#include "support/random_graph.h"

typedef struct {
    Arena *arena;
    Graphs *graphs;
    GRand *random;
} Bench;

static Bench bench_new(Arena *arena, guint32 seed) {
    GRand *random = g_rand_new_with_seed(seed);
    arena_defer(arena, (GDestroyNotify)g_rand_free, random);
    return (Bench){arena, graphs_new(arena), random};
}

static int pick(Bench *b, int low, int high) {
    return g_rand_int_range(b->random, low, high + 1);
}

// Rows are split by ';', and each is its weights and then its bias.
G_GNUC_PRINTF(2, 3) static const Graph *map(Bench *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) rows = g_strsplit(text, ";", -1);
    AffineBuilder *builder = NULL;
    for (char **row = rows; *row; row++) {
        g_auto(GStrv) entries = g_strsplit(g_strstrip(*row), " ", -1);
        size_t columns = g_strv_length(entries) - 1;
        builder = builder ? builder : affine_builder_new(columns);
        for (size_t i = 0; i < columns; i++)
            affine_builder_add(builder, i, testing_rational(b->arena, entries[i]));
        affine_builder_end_row(builder, testing_rational(b->arena, entries[columns]));
    }
    return graph_affine(b->graphs, affine_builder_finish(builder, b->arena));
}

#define COMBINE(b, kind, ...)                                                                      \
    graph_combine((b)->graphs, kind, (const Graph *[]){__VA_ARGS__},                               \
                  sizeof((const Graph *[]){__VA_ARGS__}) / sizeof(Graph *))
#define CHAIN(b, ...) COMBINE(b, GRAPH_COMPOSE, __VA_ARGS__)

static const Graph *layer(Bench *b, const Graph *in, const Graph *out) {
    return CHAIN(b, in, graph_activation(b->graphs, ACTIVATION_RELU, in->outputs), out);
}

static const Graph *identity(Bench *b) {
    return layer(b, map(b, "1 0; -1 0"), map(b, "1 -1 0"));
}

static const Graph *absolute(Bench *b) {
    return layer(b, map(b, "1 0; -1 0"), map(b, "1 1 0"));
}

// The tent on [0, 1], with three kinds of tails.
static const Graph *hat(Bench *b, int style) {
    return style == 0   ? layer(b, map(b, "1 0; 1 -1/2; 1 -1"), map(b, "2 -4 2 0"))
           : style == 1 ? layer(b, map(b, "1 0; 1 -1/2"), map(b, "2 -4 0"))
                        : layer(b, map(b, "2 -1; -2 1"), map(b, "-1 -1 1"));
}

// lead * x + the sum of first * ratio^k * hat^(k + 1)(x), with the total carried by `carry`.
static const Graph *series(Bench *b, int style, const Graph *carry, int lead, const char *first,
                           const char *ratio, int terms) {
    const Graph *net = map(b, "1 0; %d 0", lead);
    const fmpq *weight = testing_rational(b->arena, first);
    for (int k = 0; k < terms; k++) {
        char *text = fmpq_get_str(NULL, 10, weight);
        net = CHAIN(b, net, COMBINE(b, GRAPH_PARALLEL, hat(b, style), carry),
                    map(b, "1 0 0; %s 1 0", text));
        flint_free(text);
        weight = exact_mul(b->arena, weight, testing_rational(b->arena, ratio));
    }
    return CHAIN(b, net, map(b, "0 1 0"));
}

static const Graph *relu(Bench *b) {
    return graph_activation(b->graphs, ACTIVATION_RELU, 1);
}

static const Graph *square(Bench *b, int style, int terms) {
    return CHAIN(b, absolute(b), series(b, style, relu(b), 1, "-1/4", "1/4", terms));
}

static const Graph *bumps(Bench *b, int count, int folds) {
    const Graph **parts = ARENA_NEW(b->arena, const Graph *, count);
    const Graph *saw = CHAIN(b, absolute(b), graph_repeat(b->graphs, hat(b, 0), folds));
    for (int j = 0; j < count; j++)
        parts[j] =
            CHAIN(b, map(b, "1/%d %d/%d", 1 << folds, 2 * j, count << folds), saw,
                  map(b, "1 -%d/%d", count - 2, count), relu(b), map(b, "%d 0", pick(b, 1, 99)));
    return graph_combine(b->graphs, GRAPH_SUM, parts, count);
}

// The same network as a plain list of layers, as a model file would give it.
static const Graph *flattened(Bench *b, const Graph *graph) {
    const Layers *layers = graph_layers(b->arena, graph, LAYERS_MAX_ENTRIES, NULL);
    assert_non_null(layers);
    const Graph **parts = ARENA_NEW(b->arena, const Graph *, 2 * layers->count);
    for (size_t i = 0; i < layers->count; i++) {
        const Affine *affine = layers->layers[i].map;
        parts[2 * i] = graph_affine(b->graphs, affine);
        parts[2 * i + 1] = graph_activation(b->graphs, ACTIVATION_RELU, affine->rows);
    }
    return graph_combine(b->graphs, GRAPH_COMPOSE, parts, 2 * layers->count - 1);
}

static const IrProgram *optimized(Bench *b, const Graph *graph) {
    const IrProgram *program = optimize_graph(b->arena, graph, NULL, NULL);
    assert_non_null(program);
    fmpq *x = arena_rationals(b->arena, graph->inputs);
    fmpq *expected = arena_rationals(b->arena, graph->outputs);
    fmpq *actual = arena_rationals(b->arena, graph->outputs);
    for (int point = 0; point < 24; point++) {
        // Knots, points between them, and points far outside any window.
        int denominator = point % 3 ? 1009 : 16, reach = point % 4 == 0 ? 300 : point % 4;
        for (size_t i = 0; i < graph->inputs; i++)
            fmpq_set_si(x + i, pick(b, -reach * denominator, reach * denominator), denominator);
        assert_true(graph_evaluate(graph, expected, x, NULL, NULL));
        ir_interpret(program, NULL, actual, x);
        for (size_t i = 0; i < graph->outputs; i++) {
            const fmpq *gap = exact_abs(b->arena, exact_sub(b->arena, actual + i, expected + i));
            const fmpq *size = exact_max(EXACT_ONE, exact_abs(b->arena, expected + i));
            assert_true(
                fmpq_cmp(gap, graph->smooth ? exact_shift(b->arena, size, -100) : EXACT_ZERO) <= 0);
        }
    }
    return program;
}

// The operations of the whole program but its linear ones, in order.
static void assert_operations(Bench *b, const Graph *graph, const char *expected) {
    const IrProgram *program = optimized(b, graph);
    g_autoptr(GString) names = g_string_new("");
    for (size_t f = 0; f < program->function_count; f++) {
        for (size_t i = 0; i < program->functions[f]->instruction_count; i++) {
            IrOp op = program->functions[f]->instructions[i].op;
            if (op != IR_LINEAR)
                g_string_append_printf(names, "%s ", ir_op_name(op));
        }
    }
    assert_string_equal(g_strchomp(names->str), expected);
}

static void assert_operations_however_built(Bench *b, const Graph *graph, const char *expected) {
    assert_operations(b, graph, expected);
    assert_operations(b, flattened(b, graph), expected);
}

static const Graph *random_function(Bench *b, int budget);

static const Graph *random_piece(Bench *b) {
    static const char *const ratios[] = {"1/4", "1/4", "1/2", "-1/3", "1"};
    switch (pick(b, 0, 8)) {
    case 0:
        return map(b, "%d/%d %d/4", pick(b, -3, 3), pick(b, 1, 3), pick(b, -4, 4));
    case 1:
        return map(b, "%d/2 %d/4", pick(b, 0, 1) * 4 - 2, pick(b, -2, 2));
    case 2:
        return pick(b, 0, 1) ? relu(b) : absolute(b);
    case 3:
        return layer(b, map(b, "1 %d/4; -1 %d/4; 2 -1", pick(b, -3, 3), pick(b, -3, 3)),
                     map(b, "%d %d %d 0", pick(b, -2, 2), pick(b, -2, 2), pick(b, -2, 2)));
    case 4:
        return series(b, pick(b, 0, 2), pick(b, 0, 1) ? relu(b) : identity(b), pick(b, 0, 1),
                      pick(b, 0, 1) ? "-1/4" : "1/4", ratios[pick(b, 0, 4)], pick(b, 1, 8));
    case 5:
        return bumps(b, pick(b, 3, 16), pick(b, 1, 5));
    case 6:
        return layer(b, map(b, "1 0; 1 -1/3; 1 -2/3; 1 -1"), map(b, "3 -6 6 -3 0"));
    default:
        return graph_repeat(b->graphs, hat(b, pick(b, 0, 2)), pick(b, 1, 7));
    }
}

static const Graph *padded(Bench *b, const Graph *graph, uint64_t depth) {
    return depth > graph->depth
               ? CHAIN(b, graph, graph_repeat(b->graphs, identity(b), depth - graph->depth))
               : graph;
}

static const Graph *random_function(Bench *b, int budget) {
    if (budget == 0)
        return random_piece(b);
    const Graph *first = random_function(b, pick(b, 0, budget - 1));
    const Graph *second = random_function(b, pick(b, 0, budget - 1));
    if (pick(b, 0, 2))
        return CHAIN(b, first, second);
    uint64_t depth = MAX(first->depth, second->depth);
    const Graph *both = COMBINE(b, GRAPH_MERGE, padded(b, first, depth), padded(b, second, depth));
    return CHAIN(b, both,
                 pick(b, 0, 2) ? map(b, "1 %d 0", pick(b, -2, 2))
                               : layer(b, map(b, "1 -1 0; 0 1 0; 0 -1 0"), map(b, "1 1 -1 0")));
}

static void functions_of_one_value_keep_their_meaning(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 300; seed++) {
        g_autoptr(Arena) arena = arena_new();
        Bench b = bench_new(arena, seed);
        const Graph *graph = random_function(&b, 3);
        optimized(&b, seed % 3 ? graph : flattened(&b, graph));
    }
}

static void random_networks_keep_their_meaning(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 1000; seed++) {
        g_autoptr(Arena) arena = arena_new();
        Bench b = bench_new(arena, seed);
        RandomGraphs *source = random_graphs_new(arena, seed);
        source->smooth = seed % 5 == 0;
        size_t width = seed % 8 ? 3 : 14;
        optimized(&b,
                  random_graph(source, pick(&b, 1, width), pick(&b, 1, width), pick(&b, 1, 7), 4));
    }
}

static void padding_and_damping_cost_nothing(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Bench b = bench_new(arena, 1);
    assert_operations(&b, graph_repeat(b.graphs, identity(&b), 1000000000), "");
    const Graph *damped = graph_damp(b.graphs, padded(&b, absolute(&b), 200));
    const Graph *doubling = CHAIN(&b, identity(&b), map(&b, "2 0"));
    const Graph *restored = CHAIN(&b, damped, graph_repeat(b.graphs, doubling, 200));
    assert_int_equal(ir_entry(optimized(&b, flattened(&b, restored)))->instruction_count, 1);
}

static void kinks_become_single_operations(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Bench b = bench_new(arena, 2);
    assert_operations(&b, layer(&b, map(&b, "1 1; 1 -2"), map(&b, "1 -1 -1")), "clamp");
    assert_operations(&b, layer(&b, map(&b, "1 -1 0; 0 1 0; 0 -1 0"), map(&b, "1 1 -1 0")), "max");
    assert_operations(
        &b, layer(&b, map(&b, "1 1 0; -1 -1 0; 1 -1 0; -1 1 0"), map(&b, "1 -1 -1 -1 0")), "min");
    assert_operations(&b, layer(&b, map(&b, "1 2 3; 2 4 6; 5 1 1"), map(&b, "1 1 0 0")), "clamp");
}

static void hats_get_closed_forms(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Bench b = bench_new(arena, 3);
    assert_operations_however_built(&b, square(&b, 0, 12), "chord");
    assert_operations_however_built(&b, square(&b, 0, 70), "chord");
    for (int style = 0; style < 3; style++) {
        for (int flat = 0; flat < 2; flat++) {
            const Graph *graph = square(&b, style, 40);
            graph = flat ? flattened(&b, graph) : graph;
            assert_in_range(ir_entry(optimized(&b, graph))->instruction_count, 1, 8);
        }
    }
    assert_operations_however_built(&b, square(&b, 1, 20), "abs chord clamp");
    const Graph *parabola = series(&b, 0, relu(&b), 1, "-1/4", "1/4", 30);
    const Graph *shifted = COMBINE(&b, GRAPH_SUM, parabola, CHAIN(&b, map(&b, "1 1/3"), parabola));
    assert_in_range(ir_entry(optimized(&b, flattened(&b, shifted)))->instruction_count, 1, 12);
    assert_operations_however_built(&b, graph_repeat(b.graphs, hat(&b, 0), 57), "clamp triangle");
    const IrFunction *table = ir_entry(optimized(&b, flattened(&b, bumps(&b, 40, 6))));
    assert_in_range(table->instruction_count, 1, 8);
    assert_in_range(ir_entry(optimized(&b, bumps(&b, 40, 6)))->instruction_count, 1, 8);
}

static const Graph *random_dense(Bench *b, size_t rows, size_t columns) {
    fmpq *entries = arena_rationals(b->arena, rows * (columns + 1));
    for (size_t i = 0; i < rows * (columns + 1); i++)
        fmpq_set_si(entries + i, pick(b, -1000, 1000), 1024);
    return graph_affine(b->graphs,
                        affine_from_dense(b->arena, rows, columns, entries + rows, entries));
}

static void layers_stay_dense(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Bench b = bench_new(arena, 4);
    const Graph *leaky = layer(&b, map(&b, "1 0; -1 0"), map(&b, "1 -1/100 0"));
    const Graph *first = CHAIN(&b, random_dense(&b, 16, 8), graph_copies(b.graphs, leaky, 16));
    assert_operations_however_built(&b, CHAIN(&b, first, random_dense(&b, 4, 16)), "dense dense");
    const Graph *skip = graph_copies(b.graphs, identity(&b), 16);
    const Graph *block = layer(&b, random_dense(&b, 12, 16), random_dense(&b, 16, 12));
    assert_operations(&b, CHAIN(&b, first, COMBINE(&b, GRAPH_SUM, block, skip)),
                      "dense dense dense");
    const Graph *smooth =
        CHAIN(&b, first, random_dense(&b, 9, 16), graph_activation(b.graphs, ACTIVATION_TANH, 9),
              random_dense(&b, 3, 9), graph_activation(b.graphs, ACTIVATION_SOFTMAX, 3));
    assert_operations(&b, smooth, "tanh dense dense map dense softmax");
}

static void repeated_structure_becomes_calls(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Bench b = bench_new(arena, 5);
    const Graph *step = layer(&b, map(&b, "0 1 0; 1 1 -1; 0 -1 0"), map(&b, "1 0 -1 0; 0 -1 0 1"));
    assert_operations(&b, graph_repeat(b.graphs, step, 300), "clamp call");
    const IrProgram *copies =
        optimized(&b, graph_copies(b.graphs, CHAIN(&b, step, step, step), 100));
    assert_int_equal(copies->function_count, 2);
    assert_int_equal(ir_entry(copies)->instruction_count, 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_of_one_value_keep_their_meaning),
        cmocka_unit_test(random_networks_keep_their_meaning),
        cmocka_unit_test(padding_and_damping_cost_nothing),
        cmocka_unit_test(kinks_become_single_operations),
        cmocka_unit_test(hats_get_closed_forms),
        cmocka_unit_test(layers_stay_dense),
        cmocka_unit_test(repeated_structure_becomes_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
