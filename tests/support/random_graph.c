#include "support/random_graph.h"

enum { MAX_WIDTH = 5, MAX_PARTS = 3 };

typedef struct {
    size_t inputs, outputs;
    uint64_t depth;
    int nesting;
} Request;

RandomGraphs *random_graphs_new(Arena *arena, guint32 seed) {
    RandomGraphs *source = ARENA_NEW(arena, RandomGraphs, 1);
    source->graphs = graphs_new(arena);
    source->random = g_rand_new_with_seed(seed);
    arena_defer(arena, (GDestroyNotify)g_rand_free, source->random);
    return source;
}

static int between(RandomGraphs *source, int low, int high) {
    return g_rand_int_range(source->random, low, high + 1);
}

static void random_weight(RandomGraphs *source, fmpq *weight) {
    int sign = between(source, 0, 1) ? 1 : -1;
    switch (between(source, 0, 7)) {
    case 0:
    case 1:
        fmpq_zero(weight);
        break;
    case 2:
    case 3:
        fmpq_set_si(weight, sign, 1);
        break;
    case 4:
        fmpq_set_si(weight, sign * (1 << between(source, 0, 4)), 4);
        break;
    case 5:
        fmpq_set_si(weight, between(source, -2048, 2048), 1024);
        break;
    default:
        fmpq_set_si(weight, between(source, -9, 9), source->dyadic ? 4 : between(source, 1, 7));
    }
}

const Affine *affine_from_dense(Arena *arena, size_t rows, size_t columns, const fmpq *weights,
                                const fmpq *bias) {
    AffineBuilder *builder = affine_builder_new(columns);
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++)
            affine_builder_add(builder, column, weights + row * columns + column);
        affine_builder_end_row(builder, bias ? bias + row : NULL);
    }
    return affine_builder_finish(builder, arena);
}

const Affine *random_affine(RandomGraphs *source, size_t rows, size_t columns) {
    Arena *arena = graphs_arena(source->graphs);
    fmpq *weights = arena_rationals(arena, rows * columns), *bias = arena_rationals(arena, rows);
    for (size_t row = 0; row < rows; row++) {
        fmpq *entries = weights + row * columns;
        if (row == 0 || between(source, 0, 2)) {
            for (size_t i = 0; i < columns; i++)
                random_weight(source, entries + i);
            random_weight(source, bias + row);
            continue;
        }
        static const int FACTORS[] = {-1, -1, 1, 2};
        int factor = FACTORS[between(source, 0, 3)];
        for (size_t i = 0; i < columns; i++)
            fmpq_mul_si(entries + i, entries + i - columns, factor);
        if (between(source, 0, 2))
            fmpq_mul_si(bias + row, bias + row - 1, factor);
        else
            random_weight(source, bias + row);
    }
    return affine_from_dense(arena, rows, columns, weights, bias);
}

fmpq *random_point(RandomGraphs *source, size_t dimension) {
    fmpq *point = arena_rationals(graphs_arena(source->graphs), dimension);
    for (size_t i = 0; i < dimension; i++)
        fmpq_set_si(point + i,
                    between(source, 0, 3) ? between(source, -64, 64) : 64 * between(source, -1, 1),
                    64);
    return point;
}

static const Graph *part(RandomGraphs *source, Request request, size_t inputs, size_t outputs,
                         uint64_t depth) {
    return random_graph(source, inputs, outputs, depth, request.nesting - 1);
}

// `middle`, with random maps on the sides where its dimensions are not the requested ones.
static const Graph *adapt(RandomGraphs *source, Request request, const Graph *middle) {
    const Graph *parts[3];
    size_t count = 0;
    if (middle->inputs != request.inputs)
        parts[count++] = random_graph(source, request.inputs, middle->inputs, 1, 0);
    parts[count++] = middle;
    if (middle->outputs != request.outputs)
        parts[count++] = random_graph(source, middle->outputs, request.outputs, 1, 0);
    return graph_combine(source->graphs, GRAPH_COMPOSE, parts, count);
}

static const Graph *plain_layers(RandomGraphs *source, Request request) {
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    size_t width = request.inputs;
    for (uint64_t layer = 1; layer <= request.depth; layer++) {
        size_t rows =
            layer == request.depth ? request.outputs : (size_t)between(source, 1, MAX_WIDTH);
        if (request.depth == 1 || rows != width || between(source, 0, 3))
            g_ptr_array_add(
                parts, (void *)graph_affine(source->graphs, random_affine(source, rows, width)));
        const Activation *smooth[] = {ACTIVATION_SIGMOID, ACTIVATION_TANH, ACTIVATION_SOFTMAX};
        const Activation *activation = source->smooth && between(source, 0, 1)
                                           ? smooth[between(source, 0, G_N_ELEMENTS(smooth) - 1)]
                                           : ACTIVATION_RELU;
        if (layer < request.depth)
            g_ptr_array_add(parts, (void *)graph_activation(source->graphs, activation, rows));
        width = rows;
    }
    return graph_combine(source->graphs, GRAPH_COMPOSE, (const Graph **)parts->pdata, parts->len);
}

static const Graph *composition(RandomGraphs *source, Request request) {
    const Graph *parts[MAX_PARTS];
    size_t count = between(source, 2, MAX_PARTS), width = request.inputs;
    uint64_t hidden = request.depth - 1;
    for (size_t i = 0; i < count; i++) {
        bool last = i + 1 == count;
        uint64_t share = last ? hidden : (uint64_t)between(source, 0, (int)hidden);
        size_t outputs = last ? request.outputs : (size_t)between(source, 1, MAX_WIDTH + 1);
        parts[i] = part(source, request, width, outputs, share + 1);
        width = outputs;
        hidden -= share;
    }
    return graph_combine(source->graphs, GRAPH_COMPOSE, parts, count);
}

static const Graph *side_by_side(RandomGraphs *source, Request request, GraphKind kind) {
    const Graph *parts[MAX_PARTS];
    size_t count = between(source, 2, MAX_PARTS);
    for (size_t i = 0; i < count; i++) {
        size_t inputs = kind == GRAPH_PARALLEL ? (size_t)between(source, 1, 2) : request.inputs;
        size_t outputs = kind == GRAPH_SUM ? request.outputs : (size_t)between(source, 1, 2);
        parts[i] = i > 0 && between(source, 0, 3) == 0
                       ? parts[i - 1]
                       : part(source, request, inputs, outputs, request.depth);
    }
    return adapt(source, request, graph_combine(source->graphs, kind, parts, count));
}

static const Graph *repetition(RandomGraphs *source, Request request) {
    uint64_t count = between(source, 2, 4), hidden = request.depth - 1;
    while (hidden % count)
        count--;
    size_t width = between(source, 1, 3);
    const Graph *round = part(source, request, width, width, hidden / count + 1);
    return adapt(source, request, graph_repeat(source->graphs, round, count));
}

static const Graph *copies(RandomGraphs *source, Request request) {
    size_t count = between(source, 2, 4);
    size_t inputs = MAX(request.inputs / count, 1), outputs = MAX(request.outputs / count, 1);
    const Graph *copy = part(source, request, inputs, outputs, request.depth);
    return adapt(source, request, graph_copies(source->graphs, copy, count));
}

static const Graph *wrapped(RandomGraphs *source, Request request, GraphKind kind) {
    const Graph *inner = part(source, request, request.inputs, request.outputs, request.depth);
    if (kind == GRAPH_DAMP && !inner->smooth)
        return graph_damp(source->graphs, inner);
    if (kind == GRAPH_SCALE) {
        g_auto(Rational) factor = RATIONAL_ZERO;
        random_weight(source, factor);
        return graph_scale(source->graphs, factor, inner);
    }
    static const Label LABEL = {.name = "random"};
    return graph_label(source->graphs, inner, &LABEL);
}

const Graph *random_graph(RandomGraphs *source, size_t inputs, size_t outputs, uint64_t depth,
                          int nesting) {
    Request request = {inputs, outputs, depth, nesting};
    if (nesting <= 0)
        return plain_layers(source, request);
    GraphKind kind = between(source, GRAPH_AFFINE, GRAPH_LABEL);
    switch (kind) {
    case GRAPH_AFFINE:
    case GRAPH_ACTIVATION:
    case GRAPH_COMPOSE:
        return composition(source, request);
    case GRAPH_PARALLEL:
    case GRAPH_MERGE:
    case GRAPH_SUM:
        return side_by_side(source, request, kind);
    case GRAPH_REPEAT:
        return repetition(source, request);
    case GRAPH_COPIES:
        return copies(source, request);
    default:
        return wrapped(source, request, kind);
    }
}

const Graph *random_small_graph(RandomGraphs *source) {
    size_t inputs = between(source, 1, 4), outputs = between(source, 1, 3);
    uint64_t depth = between(source, 1, 7);
    return random_graph(source, inputs, outputs, depth, between(source, 0, 4));
}
