// What a user without nnc would write for more bits: the sparse layers, one Arb dot product a
// neuron. It uses the product that keeps no error radius, which is Arb's fastest.
#include "bench.h"

#include "elaborate/elaborate.h"
#include "graph/layers.h"
#include "graph/limits.h"

typedef struct {
    const Affine *map;
    arb_ptr weights, biases, values;
} ArbLayer;

struct ArbLayers {
    Arena *arena;
    slong bits;
    size_t depth;
    ArbLayer *layers;
    arb_ptr inputs;
    arb_ptr operands; // shallow copies of one neuron's inputs
};

static arb_ptr rounded(const fmpq *values, size_t count, slong bits) {
    arb_ptr numbers = _arb_vec_init(count);
    for (size_t i = 0; i < count; i++)
        arb_set_fmpq(numbers + i, values + i, bits);
    return numbers;
}

static const Layers *layers_of(Arena *arena, const char *expression) {
    Diagnostics *diagnostics = diagnostics_new();
    arena_defer(arena, (GDestroyNotify)diagnostics_free, diagnostics);
    const Target target = {.kind = TARGET_EXPRESSION, .text = expression};
    const GArray *networks =
        elaborate_networks(elaborator_new(graphs_new(arena), diagnostics), &target);
    if (!networks)
        return NULL;
    return graph_layers(arena, g_array_index(networks, NamedNetwork, 0).graph, LAYERS_MAX_ENTRIES,
                        NULL);
}

ArbLayers *bench_arb_new(const char *expression, long bits) {
    g_autoptr(Arena) arena = arena_new();
    const Layers *exact = layers_of(arena, expression);
    if (!exact)
        return NULL;
    ArbLayers *network = ARENA_NEW(arena, ArbLayers, 1);
    network->bits = bits;
    network->depth = exact->count;
    network->layers = ARENA_NEW(arena, ArbLayer, exact->count);
    size_t widest = 0;
    for (size_t k = 0; k < exact->count; k++) {
        const Affine *map = exact->layers[k].map;
        network->layers[k] =
            (ArbLayer){map, rounded(map->weight, affine_nonzeros(map), bits),
                       rounded(map->bias, map->rows, bits), _arb_vec_init(map->rows)};
        widest = MAX(widest, map->columns);
    }
    network->inputs = _arb_vec_init(exact->layers[0].map->columns);
    network->operands = ARENA_NEW(arena, arb_struct, widest);
    network->arena = g_steal_pointer(&arena);
    return network;
}

static void apply(const ArbLayers *network, const ArbLayer *layer, arb_srcptr x, bool relu) {
    const Affine *map = layer->map;
    for (size_t row = 0; row < map->rows; row++) {
        size_t start = map->row_start[row], count = map->row_start[row + 1] - start;
        for (size_t i = 0; i < count; i++)
            network->operands[i] = x[map->column[start + i]];
        arb_ptr value = layer->values + row;
        arb_approx_dot(value, layer->biases + row, 0, layer->weights + start, 1, network->operands,
                       1, count, network->bits);
        if (relu && arf_sgn(arb_midref(value)) < 0)
            arb_zero(value);
    }
}

void bench_arb_run(ArbLayers *network, size_t rows, const double *x, double *y) {
    size_t inputs = network->layers[0].map->columns;
    size_t outputs = network->layers[network->depth - 1].map->rows;
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < inputs; i++)
            arb_set_d(network->inputs + i, x[row * inputs + i]);
        arb_srcptr values = network->inputs;
        for (size_t k = 0; k < network->depth; k++) {
            apply(network, &network->layers[k], values, k + 1 < network->depth);
            values = network->layers[k].values;
        }
        for (size_t i = 0; i < outputs; i++)
            y[row * outputs + i] = arf_get_d(arb_midref(values + i), ARF_RND_NEAR);
    }
}

void bench_arb_free(ArbLayers *network) {
    _arb_vec_clear(network->inputs, network->layers[0].map->columns);
    for (size_t k = 0; k < network->depth; k++) {
        const ArbLayer *layer = &network->layers[k];
        _arb_vec_clear(layer->weights, affine_nonzeros(layer->map));
        _arb_vec_clear(layer->biases, layer->map->rows);
        _arb_vec_clear(layer->values, layer->map->rows);
    }
    arena_free(network->arena);
}
