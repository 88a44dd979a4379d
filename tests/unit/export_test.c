// Exported files load back to the same layers, and what a runtime would get wrong is refused.
#include <string.h>

#include "formats/nnet/nnet.h"
#include "formats/onnx/onnx.h"
#include "support/random_graph.h"
#include "support/testing.h"

static Box uniform_box(Arena *arena, size_t count, const char *low, const char *high) {
    return *box_uniform(
        arena, count, interval_closed(testing_rational(arena, low), testing_rational(arena, high)));
}

static void assert_same_numbers(const fmpq *a, const fmpq *b, size_t count, FloatType type) {
    for (size_t i = 0; i < count; i++)
        assert_true(rational_to_float(a + i, type, MPFR_RNDN) ==
                    rational_to_float(b + i, type, MPFR_RNDN));
}

static void assert_same_layers(Arena *arena, const Graph *written, const Graph *loaded,
                               FloatType type) {
    const Layers *before = graph_layers(arena, written, LAYERS_MAX_ENTRIES, NULL);
    const Layers *after = graph_layers(arena, loaded, LAYERS_MAX_ENTRIES, NULL);
    assert_int_equal(before->count, after->count);
    for (size_t k = 0; k < before->count; k++) {
        const Layer *a = before->layers + k, *b = after->layers + k;
        assert_int_equal(a->map->rows, b->map->rows);
        assert_memory_equal(a->map->row_start, b->map->row_start,
                            (a->map->rows + 1) * sizeof(size_t));
        assert_memory_equal(a->map->column, b->map->column,
                            affine_nonzeros(a->map) * sizeof(uint32_t));
        assert_same_numbers(a->map->weight, b->map->weight, affine_nonzeros(a->map), type);
        assert_same_numbers(a->map->bias, b->map->bias, a->map->rows, type);
        assert_int_equal(a->run_count, b->run_count);
        for (size_t i = 0; i < a->run_count; i++)
            assert_true(a->runs[i].activation == b->runs[i].activation &&
                        a->runs[i].count == b->runs[i].count);
    }
}

static void files_load_back_to_the_same_layers(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 120; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomGraphs *source = random_graphs_new(arena, seed);
        source->smooth = seed % 6 == 0;
        const Graph *graph = random_small_graph(source);
        const Box domain = uniform_box(arena, graph->inputs, "-1/10", "3");
        const Claim claim = {.within = domain.sides->high, .text = "x =>\n0"};
        const ExportOptions options = {seed % 3 == 1 ? EXPORT_NNET : EXPORT_ONNX,
                                       "two\nlines",
                                       seed % 4 < 2 ? FLOAT_F32 : FLOAT_F64,
                                       &domain,
                                       &claim,
                                       NULL,
                                       NULL};
        double sampled = -1;
        g_autoptr(GBytes) bytes = export_network(graph, &options, &sampled, NULL);
        assert_true(bytes && sampled >= 0);
        Label label = {0};
        const Graph *loaded = NULL;
        if (options.format == EXPORT_ONNX) {
            loaded = onnx_read(source->graphs, bytes, ".", (LoadOptions){0}, NULL, &label, NULL);
            assert_int_equal(label.stored_type, options.type);
        } else {
            const Source *text = source_from_text(arena, "a.nnet", g_bytes_get_data(bytes, NULL),
                                                  g_bytes_get_size(bytes));
            assert_non_null(nnet_read(source->graphs, text, false, &label, NULL));
            loaded = nnet_read(source->graphs, text, true, &(Label){0}, NULL);
        }
        assert_same_layers(arena, graph, loaded, options.type);
        assert_true(label.domain && fmpq_equal(label.domain->sides->low, domain.sides->low) &&
                    fmpq_equal(label.domain->sides->high, domain.sides->high));
    }
}

// Exports `graph` on [0, 1] within 1/1000; NULL expects success.
static void check_export(Arena *arena, const Graph *graph, ExportFormat format, FloatType type,
                         const char *message) {
    const Box domain = uniform_box(arena, graph->inputs, "0", "1");
    const ExportOptions options = {
        format, "net", type, &domain, NULL, testing_rational(arena, "1/1000"), NULL};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = export_network(graph, &options, &(double){0}, &error);
    if (message ? bytes || !g_pattern_match_simple(message, error->message) : !bytes)
        fail_msg("%s", bytes ? "accepted" : error->message);
}

// x -> relu(2^exponent * x + shift) - shift
static const Graph *shifted_neuron(Graphs *graphs, slong exponent, slong shift) {
    Arena *arena = graphs_arena(graphs);
    g_auto(Rational) weight = {{1, 1}};
    rational_shift(weight, weight, exponent);
    const Graph *parts[] = {
        graph_affine(graphs, affine_diagonal(arena, 1, weight, &(fmpq){shift, 1})),
        graph_activation(graphs, ACTIVATION_RELU, 1),
        graph_affine(graphs, affine_diagonal(arena, 1, NULL, &(fmpq){-shift, 1}))};
    return graph_combine(graphs, GRAPH_COMPOSE, parts, 3);
}

static void what_a_runtime_would_spoil_is_refused(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Graphs *graphs = graphs_new(arena);
    const Graph *cancelling = shifted_neuron(graphs, 0, 1 << 20);
    check_export(arena, cancelling, EXPORT_ONNX, FLOAT_F32, "*off by*--io f64*--tolerance");
    check_export(arena, cancelling, EXPORT_ONNX, FLOAT_F64, NULL);
    check_export(arena, shifted_neuron(graphs, 128, 0), EXPORT_ONNX, FLOAT_F32, "*overflows f32*");
    check_export(arena, shifted_neuron(graphs, 127, 0), EXPORT_ONNX, FLOAT_F32, NULL);
    check_export(arena, shifted_neuron(graphs, -150, 0), EXPORT_NNET, FLOAT_F32, "*underflows*");
    check_export(arena, shifted_neuron(graphs, -149, 0), EXPORT_NNET, FLOAT_F32, NULL);
    check_export(arena, graph_repeat(graphs, shifted_neuron(graphs, 100, 0), 2), EXPORT_ONNX,
                 FLOAT_F32, "the layers overflow f32*");
    check_export(arena, graph_activation(graphs, ACTIVATION_TANH, 1), EXPORT_NNET, FLOAT_F64,
                 "*only ReLUs*");
    check_export(arena, graph_copies(graphs, cancelling, 10000), EXPORT_ONNX, FLOAT_F64,
                 "*too large*");
}

static void a_property_asks_for_an_output_outside_its_range(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Box domain = uniform_box(arena, 1, "-1/3", "1/100000"),
              range = uniform_box(arena, 1, "0", "2");
    g_autoptr(GBytes) bytes = export_vnnlib("net", &domain, &range, 0.25);
    g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    assert_string_equal(strchr(text, '('), "(declare-const X_0 Real)\n"
                                           "(declare-const Y_0 Real)\n\n"
                                           "(assert (>= X_0 (- 0.33333333333333334)))\n"
                                           "(assert (<= X_0 0.00001))\n\n"
                                           "(assert (or\n"
                                           "    (and (<= Y_0 (- 0.250030517578125)))\n"
                                           "    (and (>= Y_0 2.250030517578125))\n"
                                           "))\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_load_back_to_the_same_layers),
        cmocka_unit_test(what_a_runtime_would_spoil_is_refused),
        cmocka_unit_test(a_property_asks_for_an_output_outside_its_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
