// Turns the steps of tabled shapes into data: it sorts them into their runner's classes, and writes
// their slots as the table that schedule.h describes. A constant stays fixed only if its whole
// class agrees.
#include <string.h>

#include "codegen/schedule/schedule.h"

// Linear steps longer than this share one ragged class.
enum { UNROLLED_TERMS = 6 };

typedef struct {
    StepKind kind;
    uint64_t plain_sum; // its weights are all 1, and so stay out of the tables
} ClassKey;

static guint key_hash(gconstpointer key) {
    const StepKind *kind = key;
    return hash_combine(hash_combine(kind->op + 32 * kind->callee, kind->operand_count),
                        kind->result_count + kind->iterations);
}

static gboolean key_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(ClassKey)) == 0;
}

Runner *runner_new(Arena *arena, const Shape *first) {
    Runner runner = {.first = first,
                     .classes = arena_pointer_array(arena),
                     .known = arena_hash_table(arena, key_hash, key_equal)};
    return arena_copy(arena, &runner, 1, sizeof runner);
}

static bool is_ragged(const StepKind *kind) {
    return kind->op == IR_LINEAR && kind->operand_count > UNROLLED_TERMS;
}

// One routine serves long numbers of any length.
static bool reads_lengths(const StepKind *kind) {
    return step_is_long(kind) && !kind->lengths.unrolled;
}

// The rectified rows of a sparse map are left together, in long runs.
static bool is_plain_sum(const Shape *shape, const Step *step) {
    bool plain = step->kind.op == IR_LINEAR && !(step->kind.flags & STEP_RECTIFIED);
    for (uint32_t i = 1; plain && i < step->kind.constant_count; i++)
        plain = shape->places[step->first_constant + i] == FIXED &&
                shape->constants[step->first_constant + i] == 1;
    return plain;
}

static ClassKey class_key(const Schedule *schedule, const Shape *shape, const Step *step) {
    ClassKey key = {.kind = step->kind};
    if (reads_lengths(&step->kind)) {
        key.kind.lengths = (LongLengths){.weight = (int16_t)(step->kind.lengths.weight > 0)};
        key.kind.flags &= ~STEP_CARRIES_BETWEEN;
        key.kind.result_count = 0;
    }
    if (is_ragged(&step->kind)) {
        key.kind.operand_count = UNROLLED_TERMS + 1;
        key.kind.constant_count = 0;
    } else if (step->kind.op == LONG_SUM) {
        key.kind.operand_count = 0;
    } else if (step_has_frame(&step->kind)) {
        const Runner *runner = schedule_shape(schedule, step->kind.callee)->runner;
        key.kind.callee = runner ? runner->first->index : step->kind.callee;
    } else {
        key.plain_sum = is_plain_sum(shape, step);
    }
    return key;
}

static const StepClass *classify(Arena *arena, const Schedule *schedule, const Shape *shape,
                                 const Step *step) {
    Runner *runner = shape->runner;
    ClassKey key = class_key(schedule, shape, step);
    const double *constants = shape->constants + step->first_constant;
    const int32_t *places = shape->places + step->first_constant;
    StepClass *class = g_hash_table_lookup(runner->known, &key);
    if (!class) {
        class = ARENA_NEW(arena, StepClass, 1);
        *class = (StepClass){
            .kind = key.kind,
            .index = runner->classes->len,
            .ragged = is_ragged(&key.kind),
            .constants = constants,
            .places = arena_copy(arena, places, key.kind.constant_count, sizeof *places)};
        g_hash_table_insert(runner->known, arena_copy(arena, &key, 1, sizeof key), class);
        g_ptr_array_add(runner->classes, class);
    }
    for (uint32_t i = 0; i < key.kind.constant_count; i++)
        if (step_is_long(&key.kind) || places[i] != FIXED || constants[i] != class->constants[i])
            class->places[i] = 0;
    return class;
}

void shape_classify(Arena *arena, const Schedule *schedule, Shape *shape) {
    shape->classes = ARENA_NEW(arena, const StepClass *, shape->step_count);
    for (uint32_t i = 0; i < shape->step_count; i++)
        shape->classes[i] = classify(arena, schedule, shape, shape->steps + i);
}

void runner_close(Runner *runner) {
    for (guint c = 0; c < runner->classes->len; c++) {
        StepClass *class = runner->classes->pdata[c];
        class->record_words = number_places(class->places, class->kind.constant_count);
    }
}

static void add_index(Pool *pool, uint32_t index) {
    pool_add_indexes(pool, &index, 1);
}

static void write_step(Pool *pool, Shape *shape, const Step *step, const StepClass *class) {
    const StepKind *kind = &step->kind;
    if (class->ragged || kind->op == LONG_SUM)
        add_index(pool, kind->operand_count);
    uint32_t operands = kind->flags & STEP_IN_PLACE ? step_operand_blocks(kind)
                                                    : kind->operand_count / gathered_stretch(kind);
    if (step_slides(kind))
        operands /= kind->size;
    for (uint32_t i = 0; i < kind->operand_count; i += kind->operand_count / operands)
        add_index(pool, shape->slots[shape->operands[step->first_operand + i]]);
    for (uint32_t i = 0; i < (step_is_block(kind) ? 1 : kind->result_count); i++)
        add_index(pool, shape->slots[step->first_result + i]);
    for (uint32_t i = 0; i < kind->constant_count; i++)
        shape->places[step->first_constant + i] = class->ragged ? 0 : class->places[i];
}

void shape_write_wiring(Pool *pool, Shape *shape) {
    pool_open(pool, false);
    add_index(pool, shape->staging);
    for (uint32_t i = 0, end = 0; i < shape->step_count;) {
        const StepClass *class = shape->classes[i];
        const LongLengths *lengths = &shape->steps[i].kind.lengths;
        while (end < shape->step_count && shape->classes[end] == class &&
               memcmp(&shape->steps[end].kind.lengths, lengths, sizeof *lengths) == 0)
            end++;
        add_index(pool, class->index);
        add_index(pool, end - i);
        if (reads_lengths(&class->kind))
            pool_add_indexes(pool, (const void *)lengths, sizeof *lengths / sizeof(uint32_t));
        for (; i < end; i++)
            write_step(pool, shape, shape->steps + i, class);
    }
    add_index(pool, END_OF_WIRING);
    uint32_t gathered = shape->outputs_in_place ? 0 : shape->output_count;
    add_index(pool, gathered);
    for (uint32_t i = 0; i < gathered; i++)
        add_index(pool, shape->slots[shape->outputs[i]]);
    add_index(pool, shape->output_slot);
    shape->wiring = pool_close(pool);
}
