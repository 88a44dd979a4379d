// Walks back from a row's outputs and from the first row's together, comparing neuron with neuron.
#include "formats/onnx/repeats.h"

typedef struct {
    const Sources *own, *model;
} SourcesPair;

typedef struct {
    const Wiring *wiring;
    const size_t *places;
    size_t row;
    GHashTable *seen;   // of SourcesPair
    GPtrArray *pending; // those of them not yet compared
} RowComparison;

static guint pair_hash(const void *key) {
    const SourcesPair *pair = key;
    return hash_combine(g_direct_hash(pair->own), g_direct_hash(pair->model));
}

static gboolean pair_equal(const void *left, const void *right) {
    const SourcesPair *a = left, *b = right;
    return a->own == b->own && a->model == b->model;
}

static void compare_later(RowComparison *comparison, const Sources *own, const Sources *model) {
    SourcesPair pair = {own, model};
    if (g_hash_table_contains(comparison->seen, &pair))
        return;
    void *kept = g_memdup2(&pair, sizeof pair);
    g_hash_table_add(comparison->seen, kept);
    g_ptr_array_add(comparison->pending, kept);
}

static bool forms_match(RowComparison *comparison, WiringForm own, WiringForm model) {
    if (!fmpq_equal(own.bias, model.bias) || !own.sources != !model.sources)
        return false;
    if (!own.sources)
        return true;
    if (own.sources->count != model.sources->count)
        return false;
    if (own.weights != model.weights &&
        !rationals_equal(own.weights, model.weights, own.sources->count))
        return false;
    compare_later(comparison, own.sources, model.sources);
    return true;
}

static bool constants_match(const fmpq *own, const fmpq *model) {
    return own && model ? fmpq_equal(own, model) : own == model;
}

static bool operations_match(const Operation *own, const Operation *model) {
    return own->kind == model->kind && constants_match(own->low, model->low) &&
           constants_match(own->high, model->high) && constants_match(own->slope, model->slope);
}

static bool neurons_match(RowComparison *comparison, uint32_t own_index, uint32_t model_index) {
    const Wiring *wiring = comparison->wiring;
    const Neuron *own = wiring_neuron(wiring, own_index);
    const Neuron *model = wiring_neuron(wiring, model_index);
    uint32_t member = own_index - own->group_start;
    if (own->kind != model->kind || own->activation != model->activation ||
        own->group_count != model->group_count || member != model_index - model->group_start)
        return false;
    if (own->kind == NEURON_INPUT)
        return own->row == comparison->row && model->row == 0 &&
               comparison->places[own_index] == comparison->places[model_index];
    if (own->kind == NEURON_OPERATION &&
        (!operations_match(own->operation, model->operation) ||
         (own->second && !forms_match(comparison, *own->second, *model->second))))
        return false;
    uint32_t next = (member + 1) % own->group_count;
    compare_later(comparison, wiring_neuron(wiring, own->group_start + next)->self,
                  wiring_neuron(wiring, model->group_start + next)->self);
    return forms_match(comparison, own->argument, model->argument);
}

static bool pending_match(RowComparison *comparison) {
    while (comparison->pending->len) {
        const SourcesPair *pair =
            g_ptr_array_steal_index(comparison->pending, comparison->pending->len - 1);
        for (size_t i = 0; i < pair->own->count; i++)
            if (!neurons_match(comparison, pair->own->neurons[i], pair->model->neurons[i]))
                return false;
    }
    return true;
}

bool rows_repeat(const Wiring *wiring, const size_t *places, const WiringForm *outputs,
                 size_t count, size_t rows) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    size_t each = count / rows;
    for (size_t row = 1; row < rows; row++) {
        RowComparison comparison = {wiring, places, row, seen, pending};
        for (size_t i = 0; i < each; i++)
            if (!forms_match(&comparison, outputs[row * each + i], outputs[i]))
                return false;
        if (!pending_match(&comparison))
            return false;
        g_hash_table_remove_all(seen);
    }
    return true;
}
