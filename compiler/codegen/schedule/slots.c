// Gives each value of a shape a slot, which is used again once the value is dead. The inputs and
// the results of a block step are each one block of consecutive slots, placed by first fit; all
// other values are singles, which come from a stack and lie after the blocks.
#include "codegen/schedule/quantized_steps.h"

typedef struct {
    uint32_t start, length;
} Gap;

typedef struct {
    uint32_t leader;       // the first value of its block; its own number for a single
    uint32_t block_length; // of a leader; 0 for a single
    uint32_t uses;         // of a leader: those still to come, of the whole block
} Life;

typedef struct {
    Shape *shape;
    Life *lives;
    GArray *gaps; // ascending, and never adjacent
    GArray *free_singles;
    uint32_t block_top, single_top;
    uint32_t unit; // blocks start and end at its multiples
} Allocator;

static uint32_t padded(const Allocator *allocator, uint32_t length) {
    return length + -length % allocator->unit;
}

static uint32_t take_block(Allocator *allocator, uint32_t length) {
    GArray *gaps = allocator->gaps;
    for (guint i = 0; i < gaps->len; i++) {
        Gap *gap = &g_array_index(gaps, Gap, i);
        uint32_t start = gap->start;
        if (gap->length > length) {
            *gap = (Gap){start + length, gap->length - length};
            return start;
        }
        if (gap->length == length || start + gap->length == allocator->block_top) {
            allocator->block_top = MAX(allocator->block_top, start + length);
            g_array_remove_index(gaps, i);
            return start;
        }
    }
    allocator->block_top += length;
    return allocator->block_top - length;
}

static void return_block(GArray *gaps, Gap freed) {
    guint i = gaps->len;
    while (i > 0 && g_array_index(gaps, Gap, i - 1).start > freed.start)
        i--;
    if (i < gaps->len && g_array_index(gaps, Gap, i).start == freed.start + freed.length) {
        freed.length += g_array_index(gaps, Gap, i).length;
        g_array_remove_index(gaps, i);
    }
    Gap *before = i > 0 ? &g_array_index(gaps, Gap, i - 1) : NULL;
    if (before && before->start + before->length == freed.start)
        before->length += freed.length;
    else
        g_array_insert_val(gaps, i, freed);
}

static uint32_t take_single(Allocator *allocator) {
    GArray *stack = allocator->free_singles;
    if (stack->len == 0)
        return allocator->single_top++;
    uint32_t slot = g_array_index(stack, uint32_t, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    return slot;
}

static void define_values(Allocator *allocator, uint32_t first, uint32_t count) {
    bool block = count > 0 && allocator->lives[first].block_length > 0;
    uint32_t start = block ? take_block(allocator, padded(allocator, count)) : 0;
    for (uint32_t i = 0; i < count; i++)
        allocator->shape->slots[first + i] = block ? start + i : take_single(allocator);
}

static void release_if_dead(Allocator *allocator, uint32_t value) {
    const Life *life = allocator->lives + value;
    uint32_t slot = allocator->shape->slots[value];
    if (life->leader != value || life->uses > 0)
        return;
    if (life->block_length > 0)
        return_block(allocator->gaps, (Gap){slot, padded(allocator, life->block_length)});
    else
        g_array_append_val(allocator->free_singles, slot);
}

static void start_lives(Life *lives, uint32_t first, uint32_t count, bool block) {
    for (uint32_t i = first; i < first + count; i++)
        lives[i] = (Life){.leader = block ? first : i, .block_length = block ? count : 0};
}

static void count_uses(const Shape *shape, Life *lives) {
    start_lives(lives, 0, shape->input_count, true);
    for (const Step *step = shape->steps; step < shape->steps + shape->step_count; step++)
        start_lives(lives, step->first_result, step->kind.result_count, step_is_block(&step->kind));
    for (uint32_t i = 0; i < shape->operand_count; i++)
        lives[lives[shape->operands[i]].leader].uses++;
    for (uint32_t i = 0; i < shape->output_count; i++)
        lives[lives[shape->outputs[i]].leader].uses++;
}

// A step's results are placed before its operands are released, so the two never overlap.
static void place_values(Arena *arena, Shape *shape, uint32_t unit) {
    Life *lives = ARENA_NEW(arena, Life, shape->value_count);
    g_autoptr(GArray) gaps = g_array_new(FALSE, FALSE, sizeof(Gap));
    g_autoptr(GArray) free_singles = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Allocator allocator = {shape, lives, gaps, free_singles, 0, 0, unit};
    shape->slots = ARENA_NEW(arena, uint32_t, shape->value_count);
    count_uses(shape, lives);
    define_values(&allocator, 0, shape->input_count);
    for (const Step *step = shape->steps; step < shape->steps + shape->step_count; step++) {
        define_values(&allocator, step->first_result, step->kind.result_count);
        for (uint32_t i = 0; i < step->kind.operand_count; i++) {
            uint32_t leader = lives[shape->operands[step->first_operand + i]].leader;
            lives[leader].uses--;
            release_if_dead(&allocator, leader);
        }
        for (uint32_t i = 0; i < step->kind.result_count; i++)
            release_if_dead(&allocator, step->first_result + i);
    }
    for (uint32_t value = 0; value < shape->value_count; value++)
        if (lives[value].block_length == 0)
            shape->slots[value] += allocator.block_top;
    shape->staging = padded(&allocator, allocator.block_top + allocator.single_top);
}

static size_t staging_slots(const Schedule *schedule, const StepKind *kind) {
    size_t frame = step_has_frame(kind) ? schedule_shape(schedule, kind->callee)->frame_slots : 0;
    if (kind->flags & STEP_WINDOWED)
        frame = long_columns(&kind->lengths) + LONG_WINDOW;
    if (step_is_long(kind))
        return MAX(frame, (size_t)long_spare_slots(kind->op, &kind->lengths));
    if (step_has_frame(kind))
        return frame;
    if (kind->flags & STEP_QUANTIZED)
        return gathered_slots(kind) + quantized_layout(schedule, kind).spare;
    return gathered_slots(kind) + (schedule->frugal ? 0 : dense_spare_slots(kind));
}

void shape_assign_slots(Arena *arena, const Schedule *schedule, Shape *shape) {
    // A load of one point's vector waits long for a store that crossed a cache line.
    bool aligned = schedule->vectors && !schedule->frugal && shape->dense_work > 0;
    place_values(arena, shape, aligned ? PANEL_ROWS : 1);
    bool in_place = shape->outputs_in_place;
    size_t staged = in_place ? 0 : shape->output_count;
    for (uint32_t i = 0; i < shape->step_count; i++)
        staged = MAX(staged, staging_slots(schedule, &shape->steps[i].kind));
    shape->output_slot = in_place ? shape->slots[shape->outputs[0]] : shape->staging;
    shape->frame_slots = shape->staging + staged;
}
