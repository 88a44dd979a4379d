#include "codegen/schedule/quantized_steps.h"

#include "codegen/schedule/packing.h"

static size_t padded(size_t count, size_t unit) {
    return (count + unit - 1) / unit * unit;
}

// An odd number of cache lines from point to point spreads them over the cache.
static size_t point_stride(const Schedule *schedule, size_t words) {
    size_t line = CACHE_LINE_BYTES / sizeof(uint32_t);
    return schedule->vectors ? padded(words, line) | line : words;
}

QuantizedLayout quantized_layout(const Schedule *schedule, const StepKind *kind) {
    size_t chunks = padded(kind->operand_count, QUANTIZED_CHUNK);
    QuantizedLayout layout = {
        .rows = padded(kind->result_count, schedule->vectors ? LINE_ROWS : SCALAR_BAND_ROWS),
        .columns = padded(kind->operand_count, schedule->vectors ? WINOGRAD_PERIOD : 2),
        .band = schedule->vectors ? VECTOR_BAND_ROWS : SCALAR_BAND_ROWS,
        .masks = chunks / 2,
        .norm = chunks / 2 + chunks / 32};
    layout.record = point_stride(schedule, layout.norm + 2);
    layout.sums = point_stride(schedule, layout.rows);
    bool transposes = schedule->vectors && !(kind->form & OPERANDS_BY_POINT);
    layout.spare = layout.record + MAX(layout.sums, transposes ? kind->operand_count : 0);
    return layout;
}

static size_t weight_place(const Schedule *schedule, const QuantizedLayout *layout, size_t row,
                           size_t column) {
    size_t first = row - row % layout->band, height = MIN(layout->band, layout->rows - first);
    row -= first;
    if (!schedule->vectors)
        return first * layout->columns + (column - column % 2) * height + 2 * row + column % 2;
    size_t in_line = row % 16 / 4 * 8 + row % LINE_ROWS / 16 * 4 + row % 4;
    return first * layout->columns + column * height + row - row % LINE_ROWS + in_line;
}

static uint32_t pack_integers(Schedule *schedule, const StepKind *kind, const QuantizedMap *map) {
    QuantizedLayout layout = quantized_layout(schedule, kind);
    size_t count = layout.rows * layout.columns;
    g_autofree int16_t *packed = g_new0(int16_t, count);
    g_autofree uint32_t *crossed = g_new0(uint32_t, layout.rows);
    for (size_t i = 0; i < map->rows; i++) {
        const int16_t *row = map->weights + i * map->columns;
        for (size_t j = 0; j < map->columns; j++) {
            packed[weight_place(schedule, &layout, i, j)] = row[j];
            crossed[i] -= j % WINOGRAD_PERIOD / 2 == 1 ? (uint32_t)(row[j - 2] * row[j]) : 0;
        }
    }
    pool_open(schedule->pool, true);
    size_t before = schedule->pool->open_start;
    g_string_append_len(schedule->pool->bytes, (const char *)packed, count * sizeof *packed);
    pool_add_indexes(schedule->pool, crossed, schedule->vectors ? layout.rows : 0);
    uint32_t offset = pool_close(schedule->pool);
    schedule->dense_bytes += MAX(schedule->pool->bytes->len, before) - before;
    return offset;
}

static uint32_t pack_factors(Pool *pool, const QuantizedMap *map) {
    const double *parts[] = {map->units, map->biases, map->centers, map->scales};
    pool_open(pool, true);
    for (size_t part = 0; part < (map->balanced ? 4 : 2); part++)
        for (size_t i = 0; i < (part < 2 ? map->rows : map->columns); i++)
            pool_add_real(pool, parts[part][i]);
    return pool_close(pool);
}

uint32_t lower_quantized(Draft *draft, const IrInstruction *dense, const QuantizedMap *map,
                         const uint32_t *operands) {
    ShapeLowering *lowering = draft->lowering;
    const fmpq *leaks = dense->dense.leaks;
    StepKind kind = {.op = IR_DENSE,
                     .form = map->balanced ? QUANTIZED_BALANCED : 0,
                     .flags = STEP_BLOCK | STEP_QUANTIZED | lower_rectifier_flags(dense),
                     .operand_count = map->columns,
                     .result_count = map->rows};
    uint32_t *offsets = g_hash_table_lookup(lowering->maps, map);
    if (!offsets) {
        offsets = ARENA_NEW(lowering->arena, uint32_t, 2);
        offsets[0] = pack_integers(lowering->schedule, &kind, map);
        offsets[1] = pack_factors(draft->pool, map);
        g_hash_table_insert(lowering->maps, (void *)map, offsets);
    }
    draft_constant(draft, offsets[0]);
    draft_constant(draft, offsets[1]);
    draft_constant(draft, leaks ? pack_row_values(draft->pool, leaks, map->rows) : 0);
    lowering->schedule->quantized = true;
    return draft_step(draft, kind, operands, map->columns);
}

// An activation treats all its numbers alike, wherever they lie.
static bool ignores_order(const Schedule *schedule, const StepKind *kind) {
    const Shape *callee = kind->op == IR_MAP ? schedule_shape(schedule, kind->callee) : NULL;
    return callee && callee->input_count == 1 && callee->output_count == 1 && kind->size == 1 &&
           kind->form == 0;
}

void link_quantized(Draft *draft, const uint32_t *outputs, uint32_t output_count, bool is_entry) {
    Schedule *schedule = draft->lowering->schedule;
    if (!schedule->quantized)
        return;
    const uint32_t *operands = (const uint32_t *)draft->operands->data;
    g_autofree uint32_t *uses = g_new0(uint32_t, draft->origins->len);
    for (size_t i = 0; i < draft->operands->len + output_count; i++)
        uses[i < output_count ? outputs[i] : operands[i - output_count]]++;
    // By a block's first value: the step that decides its order.
    g_autofree StepKind **sources = g_new0(StepKind *, draft->origins->len + 1);
    StepKind inputs = {.result_count = draft->input_count};
    sources[0] = is_entry ? &inputs : NULL;
    for (guint s = 0; s < draft->steps->len; s++) {
        Step *step = &g_array_index(draft->steps, Step, s);
        StepKind *kind = &step->kind, *source = NULL;
        uint32_t first = kind->flags & STEP_IN_PLACE ? operands[step->first_operand] : 0;
        if (kind->flags & STEP_IN_PLACE && sources[first] &&
            sources[first]->result_count == kind->operand_count)
            source = sources[first];
        for (uint32_t i = 0; source && i < kind->operand_count; i++)
            source = uses[first + i] == 1 ? source : NULL;
        sources[step->first_result] = kind->flags & STEP_QUANTIZED    ? kind
                                      : ignores_order(schedule, kind) ? source
                                                                      : NULL;
        if (source && kind->flags & STEP_QUANTIZED) {
            kind->form |= OPERANDS_BY_POINT;
            source->form |= RESULTS_BY_POINT;
        }
    }
    schedule->inputs_by_point |= inputs.form != 0;
}
