// Sums that slide one map over their operands, as a convolution's do, become an IR_DENSE for each
// position and share that map. A position at the border borrows the map of a wider one.
#include "optimize/dense_layers.h"
#include "optimize/windows.h"

enum {
    LEAST_SLIDING_WEIGHTS = 256,
    LEAST_SLIDING_TERMS = 5, // of a row, on average
    MOST_PADDING = 6,        // a window borrows no map that is more than this many times as wide
    MOST_HOSTS_TRIED = 32,
};

// A map that one window brought, and others may borrow.
typedef struct {
    const Affine *map, *transposed;
    const Affine *last; // with the biases of the last window emitted
    GPtrArray *positions;
} HostMap;

typedef struct {
    const SumWindow *window;
    HostMap *host;
    uint32_t *places; // of its columns among the host's
} SlidePosition;

static FlowNode *window_node(const LayerFinder *blocks, const SumWindow *window, size_t column) {
    return blocks->emitter->flow->nodes->pdata[g_array_index(window->columns, uint32_t, column)];
}

static const Affine *window_map(const LayerFinder *blocks, Arena *arena, const SumWindow *window) {
    for (guint c = 0; c < window->columns->len; c++)
        column_of(blocks, window_node(blocks, window, c))->index = c;
    return layer_map(blocks, arena, window->rows, window->columns->len);
}

// Gives the number of entries that this adds to the hosts'.
static size_t find_host(const LayerFinder *blocks, GPtrArray *hosts, SlidePosition *position) {
    Arena *scratch = blocks->emitter->scratch;
    g_autoptr(Arena) brief = arena_new();
    const Affine *map = window_map(blocks, brief, position->window);
    const Affine *transposed = affine_transpose(brief, map);
    position->places = ARENA_NEW(scratch, uint32_t, map->columns);
    for (guint i = 0; i < MIN(hosts->len, MOST_HOSTS_TRIED); i++) {
        position->host = hosts->pdata[i];
        if (position->host->map->columns <= MOST_PADDING * map->columns &&
            window_fits(transposed, position->host->transposed, position->places))
            return 0;
    }
    position->host = ARENA_NEW(scratch, HostMap, 1);
    *position->host = (HostMap){.map = window_map(blocks, scratch, position->window),
                                .transposed = affine_transpose(scratch, map),
                                .positions = arena_pointer_array(scratch)};
    g_ptr_array_add(hosts, position->host);
    for (uint32_t c = 0; c < map->columns; c++)
        position->places[c] = c;
    return map->rows * map->columns;
}

static const Affine *map_at(FlowEmitter *emitter, HostMap *host, const GPtrArray *rows) {
    bool same = host->last != NULL;
    for (guint r = 0; same && r < rows->len; r++)
        same = fmpq_equal(host->last->bias + r, slot_of(emitter, rows->pdata[r])->offset);
    if (same)
        return host->last;
    AffineBuilder *builder = affine_builder_new(host->map->columns);
    for (guint r = 0; r < rows->len; r++) {
        affine_builder_add_row(builder, host->map, r, 0, NULL);
        affine_builder_end_row(builder, slot_of(emitter, rows->pdata[r])->offset);
    }
    host->last = layer_intern_map(emitter, affine_builder_finish(builder, emitter->program));
    return host->last;
}

// The columns that a position lacks read zero.
static void emit_positions(const LayerFinder *blocks, HostMap *host) {
    FlowEmitter *emitter = blocks->emitter;
    IrValue zero = ir_append(emitter->builder,
                             (IrInstruction){.op = IR_LINEAR, .linear = {EXACT_ZERO, EXACT_ZERO}});
    IrValue *operands = ARENA_NEW(emitter->scratch, IrValue, host->map->columns);
    for (guint i = 0; i < host->positions->len; i++) {
        const SlidePosition *position = host->positions->pdata[i];
        const SumWindow *window = position->window;
        for (size_t c = 0; c < host->map->columns; c++)
            operands[c] = zero;
        for (guint c = 0; c < window->columns->len; c++)
            operands[position->places[c]] = slot_of(emitter, window_node(blocks, window, c))->value;
        layer_emit(blocks, window->rows, map_at(emitter, host, window->rows), operands);
    }
}

static int ids_by_value(const void *left, const void *right, void *data) {
    const FlowEmitter *emitter = data;
    IrValue a = slot_of(emitter, emitter->flow->nodes->pdata[*(const uint32_t *)left])->value;
    IrValue b = slot_of(emitter, emitter->flow->nodes->pdata[*(const uint32_t *)right])->value;
    return (a > b) - (a < b);
}

static int widest_first(const void *left, const void *right) {
    guint a = (*(SlidePosition *const *)left)->window->columns->len;
    guint b = (*(SlidePosition *const *)right)->window->columns->len;
    return (a < b) - (a > b);
}

// Emits nothing unless sharing saves a third of the weights.
static bool emit_sliding(LayerFinder *blocks, const GPtrArray *rows, size_t weights) {
    Arena *scratch = blocks->emitter->scratch;
    const GPtrArray *windows = windows_of_sums(scratch, rows);
    if (windows->len == 1)
        return false;
    SlidePosition *positions = ARENA_NEW(scratch, SlidePosition, windows->len);
    GPtrArray *by_width = arena_pointer_array(scratch), *hosts = arena_pointer_array(scratch);
    for (guint i = 0; i < windows->len; i++) {
        positions[i].window = windows->pdata[i];
        g_array_sort_with_data(positions[i].window->columns, ids_by_value, blocks->emitter);
        g_ptr_array_add(by_width, positions + i);
    }
    g_ptr_array_sort(by_width, widest_first);
    blocks->split_skips = false;
    size_t entries = 0;
    for (guint i = 0; i < by_width->len; i++) {
        entries += find_host(blocks, hosts, by_width->pdata[i]);
        if (3 * entries > 2 * weights || hosts->len > 2 * MOST_HOSTS_TRIED)
            return false;
    }
    for (guint i = 0; i < windows->len; i++)
        g_ptr_array_add(positions[i].host->positions, positions + i);
    for (guint i = 0; i < hosts->len; i++)
        emit_positions(blocks, hosts->pdata[i]);
    blocks->emitter->slid = true;
    return true;
}

bool layer_slides(LayerFinder *blocks, const GPtrArray *rows, const GPtrArray *columns) {
    size_t weights = 0;
    for (guint r = 0; r < rows->len; r++)
        weights += ((const FlowNode *)rows->pdata[r])->operands->count;
    return weights >= MAX(LEAST_SLIDING_WEIGHTS, (size_t)LEAST_SLIDING_TERMS * rows->len) &&
           10 * weights < 9 * (size_t)rows->len * columns->len &&
           emit_sliding(blocks, rows, weights);
}
