// Finds layers among the sums of one level: sums that read the same values become one IR_DENSE,
// with their rectifiers fused. It goes by the wiring alone, so it makes no difference whether a
// layer came from a model file, from a matrix in a program, or from folding others.
#include "optimize/dense_layers.h"

#include "optimize/windows.h"

enum {
    LEAST_DENSE_WEIGHTS = 24,
    MOST_ENTRIES_A_WEIGHT = 3,
    LEAST_SPARSE_WEIGHTS = 2048, // from here on, weights are data however sparse they are
    LEAST_LONE_ROW = 16,
    LEAST_CHANNELS = 8,
    LEAST_ROWS_WITH_SKIPS = 4,
};

static uint32_t find_group(uint32_t *parents, uint32_t row) {
    while (parents[row] != row)
        row = parents[row] = parents[parents[row]];
    return row;
}

static bool is_skip(const LayerFinder *blocks, const LayerColumn *column) {
    return blocks->split_skips && column->readers == 1;
}

static bool has_skip(const LayerFinder *blocks, const FlowNode *row) {
    for (uint32_t i = 0; blocks->split_skips && i < row->operands->count; i++)
        if (is_skip(blocks, column_of(blocks, form_node(blocks->emitter->flow, *row->operands, i))))
            return true;
    return false;
}

// The rectifier that a layer can apply to this row itself, or NULL.
static const FlowNode *rectifier_of(const LayerFinder *blocks, const FlowNode *row) {
    const FlowNode *reader = slot_of(blocks->emitter, row)->reader;
    bool alone = reader && row->uses == 1 && !has_skip(blocks, row);
    return alone && reader->kind == FLOW_RECTIFIER ? reader : NULL;
}

static guint map_hash(gconstpointer map) {
    return ((const Affine *)map)->hash;
}

static gboolean map_equal(gconstpointer a, gconstpointer b) {
    return affine_equal(a, b);
}

GHashTable *emitter_map_table(void) {
    return g_hash_table_new(map_hash, map_equal);
}

const Affine *layer_intern_map(FlowEmitter *emitter, const Affine *map) {
    const Affine *known = g_hash_table_lookup(emitter->maps, map);
    if (!known)
        g_hash_table_add(emitter->maps, (void *)map);
    return known ? known : map;
}

const Affine *layer_map(const LayerFinder *blocks, Arena *arena, const GPtrArray *rows,
                        size_t column_count) {
    AffineBuilder *builder = affine_builder_new(column_count);
    g_auto(Rational) weight = RATIONAL_ZERO;
    for (guint r = 0; r < rows->len; r++) {
        const FlowNode *row = g_ptr_array_index(rows, r);
        for (uint32_t i = 0; i < row->operands->count; i++) {
            const LayerColumn *column =
                column_of(blocks, form_node(blocks->emitter->flow, *row->operands, i));
            if (!is_skip(blocks, column)) {
                emitter_term_weight(blocks->emitter, weight, row, i);
                affine_builder_add(builder, column->index, weight);
            }
        }
        affine_builder_end_row(builder, slot_of(blocks->emitter, row)->offset);
    }
    return affine_builder_finish(builder, arena);
}

static IrValue add_skips(const LayerFinder *blocks, const FlowNode *row, IrValue partial) {
    FlowEmitter *emitter = blocks->emitter;
    Form sum = row->operands[0];
    uint32_t count = 1;
    for (uint32_t i = 0; i < sum.count; i++)
        count += is_skip(blocks, column_of(blocks, form_node(emitter->flow, sum, i)));
    IrValue *operands = ARENA_NEW(emitter->scratch, IrValue, count);
    fmpq *weights = arena_rationals(emitter->program, count);
    operands[0] = partial;
    fmpq_one(weights);
    for (uint32_t i = 0, next = 1; i < sum.count; i++) {
        if (is_skip(blocks, column_of(blocks, form_node(emitter->flow, sum, i)))) {
            operands[next] = slot_of(emitter, form_node(emitter->flow, sum, i))->value;
            emitter_term_weight(emitter, weights + next++, row, i);
        }
    }
    return ir_append(emitter->builder, (IrInstruction){.op = IR_LINEAR,
                                                       .operand_count = count,
                                                       .operands = operands,
                                                       .linear = {weights, EXACT_ZERO}});
}

// A row with no rectifier, among some that have one, has a leak of 1.
void layer_emit(const LayerFinder *blocks, const GPtrArray *rows, const Affine *map,
                const IrValue *operands) {
    FlowEmitter *emitter = blocks->emitter;
    IrInstruction dense = {
        .op = IR_DENSE, .operand_count = map->columns, .operands = operands, .dense = {.map = map}};
    fmpq *leaks = arena_rationals(emitter->scratch, rows->len);
    bool leaky = false;
    for (guint r = 0; r < rows->len; r++) {
        const FlowNode *rectifier = rectifier_of(blocks, g_ptr_array_index(rows, r));
        fmpq_set(leaks + r, rectifier ? rectifier->leak : EXACT_ONE);
        dense.rectified |= rectifier != NULL;
        leaky |= !fmpq_is_zero(leaks + r);
    }
    if (dense.rectified && leaky)
        dense.dense.leaks = arena_copy_rationals(emitter->program, leaks, rows->len);

    IrValue first = ir_append(emitter->builder, dense);
    for (guint r = 0; r < rows->len; r++) {
        const FlowNode *row = g_ptr_array_index(rows, r), *rectifier = rectifier_of(blocks, row);
        slot_of(emitter, row)->emitted = true;
        EmittedValue *slot = slot_of(emitter, rectifier ? rectifier : row);
        slot->emitted = slot->in_block = true;
        slot->value = has_skip(blocks, row) ? add_skips(blocks, row, first + r) : first + r;
    }
}

static bool is_dense(size_t weights, size_t rows, size_t columns) {
    return weights >= LEAST_DENSE_WEIGHTS && weights * MOST_ENTRIES_A_WEIGHT >= rows * columns;
}

static bool forms_block(LayerFinder *blocks, const GPtrArray *rows, const GPtrArray *columns) {
    size_t weights = 0, skips = 0;
    for (guint c = 0; c < columns->len; c++) {
        const LayerColumn *column = g_ptr_array_index(columns, c);
        weights += column->readers;
        skips += column->readers == 1;
    }
    blocks->split_skips = rows->len >= LEAST_ROWS_WITH_SKIPS && 2 * skips >= rows->len &&
                          columns->len > skips + 1 &&
                          is_dense(weights - skips, rows->len, columns->len - skips);
    if (rows->len == 1) {
        const LayerColumn *last = g_ptr_array_index(columns, columns->len - 1);
        // A lone row is a layer only if what it reads is one.
        return weights >= LEAST_LONE_ROW &&
               (last->node->kind == FLOW_INPUT || last->node->kind == FLOW_HELD ||
                slot_of(blocks->emitter, last->node)->in_block);
    }
    return blocks->split_skips || is_dense(weights, rows->len, columns->len) ||
           weights >= LEAST_SPARSE_WEIGHTS;
}

static int by_value(const void *left, const void *right, void *emitter) {
    IrValue a = slot_of(emitter, (*(LayerColumn *const *)left)->node)->value;
    IrValue b = slot_of(emitter, (*(LayerColumn *const *)right)->node)->value;
    return (a > b) - (a < b);
}

// Whether each sum reads one channel of a convolution's many. Such sums are left single, and the
// code generator runs those of neighbouring channels in vectors.
static bool reads_one_channel(const LayerFinder *blocks, const GPtrArray *rows,
                              const GPtrArray *columns) {
    const FlowEmitter *emitter = blocks->emitter;
    if (!emitter->slid || columns->len < 2)
        return false;
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy((GPtrArray *)columns, NULL, NULL);
    g_ptr_array_sort_with_data(sorted, by_value, blocks->emitter);
    const LayerColumn *const *column = (const LayerColumn *const *)sorted->pdata;
    for (guint c = 1; c < sorted->len; c++)
        if (slot_of(emitter, column[c]->node)->value -
                slot_of(emitter, column[c - 1]->node)->value <
            LEAST_CHANNELS)
            return false;
    return windows_of_sums(emitter->scratch, rows)->len == rows->len;
}

static void emit_group(LayerFinder *blocks, const GPtrArray *rows, GPtrArray *columns) {
    if (reads_one_channel(blocks, rows, columns) || layer_slides(blocks, rows, columns) ||
        !forms_block(blocks, rows, columns))
        return;
    g_ptr_array_sort_with_data(columns, by_value, blocks->emitter);
    g_autoptr(GArray) operands = g_array_new(FALSE, FALSE, sizeof(IrValue));
    for (guint c = 0; c < columns->len; c++) {
        LayerColumn *column = g_ptr_array_index(columns, c);
        column->index = operands->len;
        if (!is_skip(blocks, column))
            g_array_append_val(operands, slot_of(blocks->emitter, column->node)->value);
    }
    const Affine *map = layer_map(blocks, blocks->emitter->program, rows, operands->len);
    layer_emit(blocks, rows, layer_intern_map(blocks->emitter, map),
               (const IrValue *)operands->data);
}

static void add_to_group(Arena *scratch, GPtrArray **group, void *item) {
    if (!*group)
        *group = arena_pointer_array(scratch);
    g_ptr_array_add(*group, item);
}

void emit_blocks(FlowEmitter *emitter, FlowNode *const *sums, size_t count) {
    Arena *scratch = emitter->scratch;
    LayerFinder blocks = {emitter, arena_hash_table(scratch, NULL, NULL), false};
    GPtrArray *columns = arena_pointer_array(scratch);
    uint32_t *parents = ARENA_NEW(scratch, uint32_t, count);
    for (uint32_t row = 0; row < count; row++) {
        parents[row] = row;
        for (uint32_t i = 0; i < sums[row]->operands->count; i++) {
            FlowNode *node = form_node(emitter->flow, *sums[row]->operands, i);
            LayerColumn *column = column_of(&blocks, node);
            if (!column) {
                column = arena_copy(scratch, &(LayerColumn){.node = node, .row = row}, 1,
                                    sizeof(LayerColumn));
                g_hash_table_insert(blocks.columns, node, column);
                g_ptr_array_add(columns, column);
            }
            column->readers++;
            parents[find_group(parents, row)] = find_group(parents, column->row);
        }
    }
    GPtrArray **group_rows = ARENA_NEW(scratch, GPtrArray *, count);
    GPtrArray **group_columns = ARENA_NEW(scratch, GPtrArray *, count);
    for (uint32_t row = 0; row < count; row++)
        add_to_group(scratch, group_rows + find_group(parents, row), sums[row]);
    for (guint c = 0; c < columns->len; c++) {
        LayerColumn *column = g_ptr_array_index(columns, c);
        add_to_group(scratch, group_columns + find_group(parents, column->row), column);
    }
    for (size_t group = 0; group < count; group++)
        if (group_rows[group])
            emit_group(&blocks, group_rows[group], group_columns[group]);
}
