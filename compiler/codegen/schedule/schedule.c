// Decides how each shape is emitted, and writes its functions' records.
#include "codegen/schedule/schedule.h"

#include <string.h>

// Weights of shapes. LLVM takes about 20 microseconds for each vector instruction, and more than
// linear time in a long block.
enum {
    INLINE_WEIGHT = 200,
    STRAIGHT_WEIGHT = 1600,
    STRAIGHT_WEIGHT_OF_PROGRAM = 6000,
    FRUGAL_WEIGHT = 32,
    TABLE_WEIGHT = 25,
    SEARCH_WEIGHT = 60,
    // Values that pass through memory are as fast in tabled code, and far slower to compile here.
    RELOAD_WEIGHT = 3,
    // An epoch bounds both the values that may spill and the length of a block.
    EPOCH_STEPS = 64,
    EPOCH_WEIGHT = 320,
};

// Each size of layer needs its own code to skip zeros; past this many, it is not worth the wait.
enum { MOST_SKIPPING_SIZES = 24 };

size_t long_code_weight(const StepKind *kind) {
    enum { LIMB_WEIGHT = 6 };
    const LongLengths *n = &kind->lengths;
    size_t rows = n->weight + 2 * (n->inner - n->grid);
    return rows * MIN(n->operand, long_columns(n)) +
           LIMB_WEIGHT * (size_t)(n->operand + long_columns(n));
}

size_t step_weight(const Schedule *schedule, const StepKind *kind) {
    if (step_is_long(kind))
        return long_code_weight(kind) * (kind->op == LONG_SUM ? MAX(kind->operand_count, 1) : 1);
    size_t cost = ir_operation(kind->op)->cost;
    if (step_is_block(kind))
        return cost + gathered_slots(kind);
    if (kind->op == IR_CALL)
        return 1 + schedule_shape(schedule, kind->callee)->weight;
    if (kind->op == IR_CURVE && kind->form != IR_CURVE_HINGES)
        return kind->form == IR_CURVE_TABLE ? TABLE_WEIGHT : SEARCH_WEIGHT;
    return kind->op == IR_LINEAR ? MAX(kind->operand_count, 1) : cost + 3 * (size_t)kind->size;
}

static void add_work(const Schedule *schedule, Shape *shape, const StepKind *kind) {
    if (step_calls(kind)) {
        const Shape *callee = schedule_shape(schedule, kind->callee);
        shape->height = MAX(shape->height, callee->height + 1);
        shape->scalar_work += (double)kind->iterations * callee->scalar_work;
        shape->dense_work += (double)kind->iterations * callee->dense_work;
    } else if (kind->op == IR_DENSE) {
        shape->dense_work +=
            (double)kind->operand_count * kind->result_count / (double)MAX(kind->iterations, 1);
    } else {
        shape->scalar_work += (double)step_weight(schedule, kind);
    }
}

void shape_weigh(const Schedule *schedule, Shape *shape) {
    bool has_block_step = false;
    shape->weight = shape->outputs_in_place ? 0 : shape->output_count;
    for (uint32_t i = 0; i < shape->step_count; i++) {
        const StepKind *kind = &shape->steps[i].kind;
        shape->weight += step_weight(schedule, kind);
        has_block_step |= step_is_block(kind);
        add_work(schedule, shape, kind);
    }
    shape->inlined = !has_block_step && shape->weight + shape->input_count <= INLINE_WEIGHT;
}

// Marks the values that outlive their epoch, and counts how often they are used after it.
static size_t divide_into_epochs(Arena *arena, const Schedule *schedule, Shape *shape) {
    uint32_t *births = ARENA_NEW(arena, uint32_t, shape->value_count), epoch = 0;
    shape->stored = ARENA_NEW(arena, bool, shape->value_count);
    size_t steps = 0, weight = 0, reloads = 0;
    for (Step *step = shape->steps; step < shape->steps + shape->step_count; step++) {
        if (steps == EPOCH_STEPS || weight >= EPOCH_WEIGHT) {
            epoch++;
            steps = weight = 0;
        }
        step->epoch = epoch;
        bool in_place = step->kind.flags & STEP_IN_PLACE;
        for (uint32_t i = 0; i < step->kind.operand_count; i++) {
            uint32_t value = shape->operands[step->first_operand + i];
            shape->stored[value] |= in_place || births[value] != epoch;
            reloads += !in_place && births[value] != epoch;
        }
        for (uint32_t i = 0; i < step->kind.result_count; i++)
            births[step->first_result + i] = epoch;
        steps = step_is_block(&step->kind) ? EPOCH_STEPS : steps + 1;
        weight += step_weight(schedule, &step->kind);
    }
    for (uint32_t i = 0; i < shape->output_count; i++)
        shape->stored[shape->outputs[i]] |= births[shape->outputs[i]] != epoch;
    return reloads;
}

static ShapeFunction function_of(const Shape *shape, guint index) {
    return g_array_index(shape->functions, ShapeFunction, index);
}

static void refer_to_records(const Schedule *schedule, const Shape *shape, ShapeFunction function) {
    const uint32_t *callee = function.callees;
    for (const Step *step = shape->steps; step < shape->steps + shape->step_count; step++)
        if (step_calls(&step->kind))
            function.constants[step->first_constant] =
                schedule_shape(schedule, step->kind.callee)->records[*callee++];
}

// Places are left at 0 for the constants on which the shape's functions disagree.
static void find_fixed_constants(Arena *arena, const Schedule *schedule, Shape *shape) {
    refer_to_records(schedule, shape, function_of(shape, 0));
    shape->constants =
        arena_copy(arena, function_of(shape, 0).constants, shape->constant_count, sizeof(double));
    shape->places = ARENA_NEW(arena, int32_t, shape->constant_count);
    for (uint32_t i = 0; i < shape->constant_count; i++)
        shape->places[i] = FIXED;
    for (guint f = 1; f < shape->functions->len; f++) {
        const double *constants = function_of(shape, f).constants;
        refer_to_records(schedule, shape, function_of(shape, f));
        for (uint32_t i = 0; i < shape->constant_count; i++)
            if (constants[i] != shape->constants[i])
                shape->places[i] = 0;
    }
}

static uint32_t write_record(Pool *pool, const Shape *shape, const double *constants) {
    pool_open(pool, false);
    if (shape->runner)
        pool_add_offset(pool, shape->wiring);
    for (uint32_t s = 0; s < shape->step_count; s++) {
        const Step *step = shape->steps + s;
        for (uint32_t i = 0; i < step->kind.constant_count; i++) {
            double value = constants[step->first_constant + i];
            if (shape->places[step->first_constant + i] == FIXED)
                continue;
            if (i < step_offset_count(&step->kind))
                pool_add_offset(pool, (uint32_t)value);
            else
                pool_add_real(pool, value);
        }
    }
    return pool_close(pool);
}

uint32_t number_places(int32_t *places, size_t count) {
    int32_t words = 0;
    for (size_t i = 0; i < count; i++)
        if (places[i] != FIXED)
            places[i] = words++;
    return words;
}

static void write_records(Arena *arena, Pool *pool, Shape *shape) {
    if (shape->runner)
        shape_write_wiring(pool, shape);
    bool needed = number_places(shape->places, shape->constant_count) > 0 || shape->runner;
    shape->records = ARENA_NEW(arena, uint32_t, shape->functions->len);
    for (guint f = 0; needed && f < shape->functions->len; f++)
        shape->records[f] = write_record(pool, shape, function_of(shape, f).constants);
    // The pool has them now, and their scratch arena is about to go.
    memset(shape->functions->data, 0, shape->functions->len * sizeof(ShapeFunction));
}

typedef struct {
    size_t each, all;
} CodeBudget;

static bool needs_wiring(const Shape *shape) {
    for (uint32_t i = 0; i < shape->step_count; i++)
        if (step_reads_wiring(&shape->steps[i].kind))
            return true;
    return false;
}

static bool fits_straight(Arena *arena, const Schedule *schedule, Shape *shape,
                          CodeBudget *budget) {
    size_t allowed = MIN(budget->each, budget->all), weight = shape->weight;
    if (weight <= allowed)
        weight += RELOAD_WEIGHT * divide_into_epochs(arena, schedule, shape);
    if (weight > allowed)
        return false;
    budget->all -= weight;
    return true;
}

static void schedule_height(Arena *arena, const Schedule *schedule, Shape **shapes, size_t count,
                            CodeBudget *budget) {
    Runner *runner = NULL;
    for (size_t i = 0; i < count; i++) {
        Shape *shape = shapes[i];
        find_fixed_constants(arena, schedule, shape);
        if (shape->inlined && shape != schedule->entry)
            continue;
        if (needs_wiring(shape) || !fits_straight(arena, schedule, shape, budget)) {
            shape->runner = runner = runner ? runner : runner_new(arena, shape);
            shape_classify(arena, schedule, shape);
        }
        shape_assign_slots(arena, schedule, shape);
    }
    if (runner)
        runner_close(runner);
    for (size_t i = 0; i < count; i++)
        write_records(arena, schedule->pool, shapes[i]);
}

// A plain first layer leads if it has many inputs, which nothing else reads, and few rows.
static void mark_leading_layer(const Shape *entry) {
    enum { LEAST_INPUTS = 256, MOST_ROWS = 5 * PANEL_ROWS };
    uint32_t reads = 0;
    for (uint32_t i = 0; i < entry->operand_count; i++)
        reads += entry->operands[i] < entry->input_count;
    for (uint32_t i = 0; i < entry->output_count; i++)
        reads += entry->outputs[i] < entry->input_count;
    if (entry->step_count == 0 || reads != entry->input_count || reads < LEAST_INPUTS)
        return;
    StepKind *kind = &entry->steps->kind;
    if (kind->op == IR_DENSE && (kind->flags & ~STEP_RECTIFIED) == (STEP_BLOCK | STEP_IN_PLACE) &&
        kind->operand_count == reads && kind->result_count >= PANEL_ROWS &&
        kind->result_count <= MOST_ROWS)
        kind->flags |= STEP_LEADS;
}

static gint compare_heights(gconstpointer left, gconstpointer right) {
    const Shape *a = *(Shape *const *)left, *b = *(Shape *const *)right;
    return (a->height > b->height) - (a->height < b->height);
}

const Schedule *schedule_program(Arena *arena, const IrProgram *program, const Plan *plan,
                                 bool frugal, bool vectors) {
    Schedule *schedule = ARENA_NEW(arena, Schedule, 1);
    schedule->frugal = frugal;
    schedule->vectors = vectors;
    schedule->pool = pool_new(arena, plan_float_type(plan));
    schedule->wide = plan->wide;
    schedule->shapes = arena_pointer_array(arena);
    g_autoptr(Arena) scratch = arena_new();
    uint32_t entry = lower_program(arena, scratch, schedule, program, plan);
    if (schedule->wide)
        choose_unrolled_steps(schedule);
    if (!plan->wide)
        mark_leading_layer(schedule->entry);
    schedule->may_skip &= schedule->dense_sizes <= MOST_SKIPPING_SIZES;
    schedule->by_height = arena_pointer_array(arena);
    g_ptr_array_extend(schedule->by_height, schedule->shapes, NULL, NULL);
    g_ptr_array_sort(schedule->by_height, compare_heights);

    CodeBudget budget = {frugal ? FRUGAL_WEIGHT : STRAIGHT_WEIGHT, STRAIGHT_WEIGHT_OF_PROGRAM};
    Shape **shapes = (Shape **)schedule->by_height->pdata;
    size_t words = 0;
    for (size_t i = 0; i < schedule->shapes->len; i++)
        words += (size_t)shapes[i]->functions->len * shapes[i]->constant_count;
    pool_reserve(schedule->pool, words); // growing by steps would leave copies behind
    for (size_t first = 0, end = 0; first < schedule->shapes->len; first = end) {
        while (end < schedule->shapes->len && shapes[end]->height == shapes[first]->height)
            end++;
        schedule_height(arena, schedule, shapes + first, end - first, &budget);
    }
    schedule->entry_record = schedule->entry->records[entry];
    return schedule;
}

void schedule_print(const Schedule *schedule, const char *name, GString *out) {
    g_string_append_printf(out, "# %s\n%zu bytes of tables\n", name, schedule->pool->bytes->len);
    for (uint32_t i = 0; i < schedule->shapes->len; i++) {
        const Shape *shape = schedule_shape(schedule, i);
        const char *body = shape->runner ? "tabled" : "straight";
        g_string_append_printf(out, "shape %u: %u -> %u, %u functions, %u steps, %zu slots, %s\n",
                               i, shape->input_count, shape->output_count, shape->functions->len,
                               shape->step_count, shape->frame_slots,
                               shape->inlined && shape != schedule->entry ? "inlined" : body);
    }
}
