// Turns the steps of a tabled shape into data: it sorts them into classes, and writes their slots
// as the table that schedule.h describes. A constant stays fixed only if its whole class agrees.
#include <string.h>

#include "codegen/schedule.h"

// Linear steps longer than this share one ragged class.
enum { UNROLLED_TERMS = 6 };

typedef struct {
    StepKind kind;
    uint64_t unit_weights; // a bit for each weight that is fixed at 1, which so stays out of tables
} ClassKey;

static guint key_hash(gconstpointer key) {
    const StepKind *kind = key;
    return hash_combine(hash_combine(kind->op + 32 * kind->callee, kind->operand_count),
                        kind->result_count + kind->iterations);
}

static gboolean key_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(ClassKey)) == 0;
}

static bool is_ragged(const StepKind *kind) {
    return kind->op == STEP_LINEAR && kind->operand_count > UNROLLED_TERMS;
}

static ClassKey class_key(const Shape *shape, const Step *step) {
    ClassKey key = {.kind = step->kind};
    if (is_ragged(&step->kind)) {
        key.kind.operand_count = UNROLLED_TERMS + 1;
        key.kind.constant_count = 0;
    } else if (step->kind.op == STEP_LINEAR && shape->functions->len > 1) {
        for (uint32_t i = 1; i < step->kind.constant_count; i++) {
            uint32_t at = step->first_constant + i;
            key.unit_weights |= (uint64_t)(shape->places[at] == FIXED && shape->constants[at] == 1)
                                << i;
        }
    }
    return key;
}

static uint32_t classify(Arena *arena, Shape *shape, GHashTable *known, const Step *step) {
    ClassKey key = class_key(shape, step);
    const double *constants = shape->constants + step->first_constant;
    const int32_t *places = shape->places + step->first_constant;
    gpointer index = NULL;
    if (!g_hash_table_lookup_extended(known, &key, NULL, &index)) {
        index = GUINT_TO_POINTER(shape->classes->len);
        g_hash_table_insert(known, g_memdup2(&key, sizeof key), index);
        StepClass class = {.kind = key.kind,
                           .ragged = is_ragged(&key.kind),
                           .constants = constants,
                           .places =
                               arena_copy(arena, places, key.kind.constant_count, sizeof *places)};
        g_array_append_val(shape->classes, class);
    }
    StepClass *class = &g_array_index(shape->classes, StepClass, GPOINTER_TO_UINT(index));
    for (uint32_t i = 0; i < key.kind.constant_count; i++)
        if (places[i] != FIXED || constants[i] != class->constants[i])
            class->places[i] = 0;
    return GPOINTER_TO_UINT(index);
}

static void add_index(Pool *pool, uint32_t index) {
    pool_add_indexes(pool, &index, 1);
}

static void write_step(Pool *pool, Shape *shape, const Step *step, const StepClass *class) {
    const StepKind *kind = &step->kind;
    if (class->ragged)
        add_index(pool, kind->operand_count);
    uint32_t operands = kind->flags & STEP_IN_PLACE ? 1 : kind->operand_count;
    for (uint32_t i = 0; i < operands; i++)
        add_index(pool, shape->slots[shape->operands[step->first_operand + i]]);
    for (uint32_t i = 0; i < (step_is_block(kind) ? 1 : kind->result_count); i++)
        add_index(pool, shape->slots[step->first_result + i]);
    for (uint32_t i = 0; i < kind->constant_count; i++)
        shape->places[step->first_constant + i] = class->ragged ? 0 : class->places[i];
}

void shape_tabulate(Arena *arena, Pool *pool, Shape *shape) {
    g_autoptr(GHashTable) known = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
    uint32_t *classes = ARENA_NEW(arena, uint32_t, shape->step_count);
    shape->classes = arena_array(arena, sizeof(StepClass));
    for (uint32_t i = 0; i < shape->step_count; i++)
        classes[i] = classify(arena, shape, known, shape->steps + i);
    for (guint c = 0; c < shape->classes->len; c++) {
        StepClass *class = &g_array_index(shape->classes, StepClass, c);
        for (uint32_t i = 0; i < class->kind.constant_count; i++)
            if (class->places[i] != FIXED)
                class->places[i] = (int32_t)class->record_words++;
    }

    pool_open(pool, false);
    for (uint32_t i = 0, end = 0; i < shape->step_count;) {
        while (end < shape->step_count && classes[end] == classes[i])
            end++;
        const StepClass *class = &g_array_index(shape->classes, StepClass, classes[i]);
        add_index(pool, classes[i]);
        add_index(pool, end - i);
        for (; i < end; i++)
            write_step(pool, shape, shape->steps + i, class);
    }
    add_index(pool, END_OF_WIRING);
    for (uint32_t i = 0; !shape->outputs_in_place && i < shape->output_count; i++)
        add_index(pool, shape->slots[shape->outputs[i]]);
    shape->wiring = pool_close(pool);
}
