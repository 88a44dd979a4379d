// Steps are gathered in a draft, which ends as one more function of an interned shape.
#include "codegen/schedule/draft.h"

#include <string.h>

// How often a value is zero. An input may be a pixel of a blank background.
typedef enum { ZERO_SELDOM, ZERO_PERHAPS, ZERO_OFTEN } Zeros;

// In a layer with so many rows and columns, the search for zero operands pays.
static const uint32_t least_to_skip[] = {UINT32_MAX, 96, 16};

typedef struct {
    uint32_t block; // values of one nonzero block have consecutive slots
    Zeros zeros;
} Origin;

Draft draft_open(ShapeLowering *lowering, uint32_t input_count) {
    Draft draft = {.lowering = lowering,
                   .pool = lowering->schedule->pool,
                   .input_count = input_count,
                   .steps = g_array_new(FALSE, FALSE, sizeof(Step)),
                   .operands = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                   .constants = g_array_new(FALSE, FALSE, sizeof(double)),
                   .callees = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                   .origins = g_array_new(FALSE, FALSE, sizeof(Origin))};
    const Origin input = {UINT32_MAX, ZERO_PERHAPS};
    for (uint32_t i = 0; i < input_count; i++)
        g_array_append_val(draft.origins, input);
    return draft;
}

void draft_constant(Draft *draft, double value) {
    g_array_append_val(draft->constants, value);
}

static Origin origin_of(const Draft *draft, uint32_t value) {
    return g_array_index(draft->origins, Origin, value);
}

bool draft_in_place(const Draft *draft, const uint32_t *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t block = origin_of(draft, values[i]).block;
        if (!block || block != origin_of(draft, values[0]).block || values[i] != values[0] + i)
            return false;
    }
    return count > 0;
}

// What holds for most of the values.
static Zeros zeros_of(const Draft *draft, const uint32_t *values, uint32_t count) {
    uint32_t often = 0, seldom = 0;
    for (uint32_t i = 0; i < count; i++) {
        often += origin_of(draft, values[i]).zeros == ZERO_OFTEN;
        seldom += origin_of(draft, values[i]).zeros == ZERO_SELDOM;
    }
    return often > count / 2 ? ZERO_OFTEN : seldom > count / 2 ? ZERO_SELDOM : ZERO_PERHAPS;
}

static Zeros zeros_after(const Draft *draft, const StepKind *kind, Zeros operands) {
    if (kind->op == IR_MAP) {
        const Shape *callee = schedule_shape(draft->lowering->schedule, kind->callee);
        return callee->step_count == 0
                   ? operands
                   : zeros_after(draft, &callee->steps[callee->step_count - 1].kind, operands);
    }
    if (kind->flags & STEP_RECTIFIED || (kind->op == IR_CLAMP && kind->flags & STEP_HAS_LOW))
        return ZERO_OFTEN;
    // A pool keeps some of its operands' zeros.
    bool keeps = kind->op == IR_MAX || (kind->op == IR_LINEAR && operands != ZERO_SELDOM);
    return keeps || kind->op == IR_CALL ? ZERO_PERHAPS : ZERO_SELDOM;
}

static bool in_stretches(const Draft *draft, const uint32_t *values, uint32_t count,
                         uint32_t stretch) {
    bool all = count % stretch == 0;
    for (uint32_t i = 0; all && i < count; i += stretch)
        all = draft_in_place(draft, values + i, stretch);
    return all;
}

static StepFlag placement(const Draft *draft, const StepKind *kind, const uint32_t *operands) {
    if (!step_is_block(kind) || step_reads_wiring(kind) || kind->flags & STEP_IN_PLACE)
        return 0;
    if (draft_in_place(draft, operands, kind->operand_count))
        return STEP_IN_PLACE;
    if (kind->op == IR_CALL || !draft->lowering->schedule->vectors)
        return 0;
    return in_stretches(draft, operands, kind->operand_count, 16)  ? STEP_BY_SIXTEENS
           : in_stretches(draft, operands, kind->operand_count, 4) ? STEP_BY_FOURS
                                                                   : 0;
}

uint32_t draft_step(Draft *draft, StepKind kind, const uint32_t *operands, uint32_t count) {
    kind.operand_count = count;
    kind.constant_count = draft->constants->len - draft->closed_constants;
    kind.result_count = MAX(kind.result_count, 1);
    kind.flags |= placement(draft, &kind, operands);
    Zeros zeros = zeros_of(draft, operands, count);
    if (kind.op == IR_DENSE && !step_slides(&kind) && !(kind.flags & STEP_QUANTIZED) &&
        MIN(count, kind.result_count) >= least_to_skip[zeros]) {
        kind.flags |= STEP_MAY_SKIP;
        draft->lowering->schedule->may_skip = true;
    }
    Step step = {kind, draft->operands->len, draft->closed_constants, draft->origins->len, 0};
    g_array_append_val(draft->steps, step);
    g_array_append_vals(draft->operands, operands, count);
    draft->closed_constants = draft->constants->len;

    const Origin origin = {step_is_block(&kind) ? draft->steps->len : 0,
                           zeros_after(draft, &kind, zeros)};
    for (uint32_t i = 0; i < kind.result_count; i++)
        g_array_append_val(draft->origins, origin);
    return step.first_result;
}

static bool same_items(const void *a, const void *b, size_t count, size_t size) {
    return count == 0 || memcmp(a, b, count * size) == 0;
}

static guint shape_hash(gconstpointer shape) {
    return ((const Shape *)shape)->hash;
}

static gboolean shape_equal(gconstpointer left, gconstpointer right) {
    const Shape *a = left, *b = right;
    return a->input_count == b->input_count && a->output_count == b->output_count &&
           a->step_count == b->step_count && a->operand_count == b->operand_count &&
           same_items(a->steps, b->steps, a->step_count, sizeof(Step)) &&
           same_items(a->operands, b->operands, a->operand_count, sizeof(uint32_t)) &&
           same_items(a->outputs, b->outputs, a->output_count, sizeof(uint32_t));
}

static Shape *intern_shape(ShapeLowering *lowering, Shape *key) {
    for (uint32_t i = 0; i < key->step_count; i++) {
        const StepKind *kind = &key->steps[i].kind;
        key->hash = hash_combine(key->hash, kind->op + 32 * kind->callee + kind->iterations);
    }
    for (uint32_t i = 0; i < key->operand_count; i++)
        key->hash = hash_combine(key->hash, key->operands[i]);
    Shape *shape = g_hash_table_lookup(lowering->shapes, key);
    if (shape)
        return shape;

    Arena *arena = lowering->arena;
    shape = arena_copy(arena, key, 1, sizeof *key);
    shape->index = lowering->schedule->shapes->len;
    shape->steps = arena_copy(arena, key->steps, key->step_count, sizeof(Step));
    shape->operands = arena_copy(arena, key->operands, key->operand_count, sizeof(uint32_t));
    shape->outputs = arena_copy(arena, key->outputs, key->output_count, sizeof(uint32_t));
    shape->functions = arena_array(arena, sizeof(ShapeFunction));
    shape_weigh(lowering->schedule, shape);
    g_hash_table_add(lowering->shapes, shape);
    g_ptr_array_add(lowering->schedule->shapes, shape);
    return shape;
}

Callee draft_close(Draft *draft, const uint32_t *outputs, uint32_t output_count) {
    Shape key = {.input_count = draft->input_count,
                 .output_count = output_count,
                 .value_count = draft->origins->len,
                 .step_count = draft->steps->len,
                 .operand_count = draft->operands->len,
                 .constant_count = draft->constants->len,
                 .steps = (Step *)draft->steps->data,
                 .operands = (const uint32_t *)draft->operands->data,
                 .outputs = outputs,
                 .outputs_in_place = draft_in_place(draft, outputs, output_count)};
    Shape *shape = intern_shape(draft->lowering, &key);
    Arena *arena = draft->lowering->scratch;
    ShapeFunction function = {
        arena_copy(arena, draft->constants->data, key.constant_count, sizeof(double)),
        arena_copy(arena, draft->callees->data, draft->callees->len, sizeof(uint32_t))};
    g_array_append_val(shape->functions, function);
    g_array_unref(draft->callees);
    g_array_unref(draft->steps);
    g_array_unref(draft->operands);
    g_array_unref(draft->constants);
    g_array_unref(draft->origins);
    return (Callee){shape, shape->functions->len - 1};
}

void draft_callee(Draft *draft, Callee callee) {
    draft_constant(draft, 0);
    g_array_append_val(draft->callees, callee.function);
}

uint32_t draft_call(Draft *draft, Callee callee, uint64_t iterations, const uint32_t *operands) {
    draft_callee(draft, callee);
    StepKind kind = {.op = IR_CALL,
                     .flags = callee.shape->inlined ? 0 : STEP_BLOCK,
                     .result_count = callee.shape->output_count,
                     .callee = callee.shape->index,
                     .iterations = iterations};
    return draft_step(draft, kind, operands, callee.shape->input_count);
}

GHashTable *draft_shape_table(Arena *arena) {
    return arena_hash_table(arena, shape_hash, shape_equal);
}
