// Chooses the kinds of long step that get code of their own: those that run most often, as long as
// the program's code stays small. The others share one routine for each operation.
#include <math.h>
#include <string.h>

#include "codegen/schedule/schedule.h"

enum {
    // Of the code of unrolled steps: one kind's, and all kinds' together.
    UNROLLED_WEIGHT = 1200,
    FRUGAL_UNROLLED_WEIGHT = 100,
    UNROLLED_WEIGHT_OF_PROGRAM = 5000,
};

static const double MOST_RUNS = 1e100;

typedef struct {
    StepKind kind; // only what a routine depends on
    double runs;   // for one point; each term of a sum counts
    bool loops;    // some step has another count of operands than one
} LongRoutine;

static guint routine_hash(gconstpointer routine) {
    const LongLengths *n = &((const StepKind *)routine)->lengths;
    return hash_combine(hash_combine(n->operand, n->weight), hash_combine(n->result, n->shift));
}

static gboolean routines_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(StepKind)) == 0;
}

static LongRoutine routine_key(const StepKind *kind) {
    return (LongRoutine){.kind = {.op = kind->op, .flags = kind->flags, .lengths = kind->lengths}};
}

// Callers come after their callees.
static void count_runs(const Schedule *schedule, GHashTable *known, GPtrArray *routines) {
    g_autofree double *runs = g_new0(double, schedule->shapes->len);
    runs[schedule->entry->index] = 1;
    for (uint32_t s = schedule->shapes->len; s-- > 0;) {
        const Shape *shape = schedule_shape(schedule, s);
        for (const Step *step = shape->steps; step < shape->steps + shape->step_count; step++) {
            const StepKind *kind = &step->kind;
            if (step_is_long(kind)) {
                LongRoutine key = routine_key(kind), *routine = g_hash_table_lookup(known, &key);
                if (!routine) {
                    g_hash_table_add(known, routine = g_memdup2(&key, sizeof key));
                    g_ptr_array_add(routines, routine);
                }
                routine->loops |= kind->operand_count != 1;
                routine->runs += runs[s] * (kind->op == LONG_SUM ? MAX(kind->operand_count, 1) : 1);
            } else if (step_calls(kind)) {
                runs[kind->callee] += fmin(runs[s] * (double)kind->iterations, MOST_RUNS);
            }
        }
    }
}

static gint most_runs_first(gconstpointer left, gconstpointer right) {
    const LongRoutine *a = *(LongRoutine *const *)left, *b = *(LongRoutine *const *)right;
    return (a->runs < b->runs) - (a->runs > b->runs);
}

void choose_unrolled_steps(const Schedule *schedule) {
    g_autoptr(GHashTable) known = g_hash_table_new(routine_hash, routines_equal);
    g_autoptr(GHashTable) unrolled = g_hash_table_new(routine_hash, routines_equal);
    g_autoptr(GPtrArray) routines = g_ptr_array_new_with_free_func(g_free);
    count_runs(schedule, known, routines);
    g_ptr_array_sort(routines, most_runs_first);
    size_t each = schedule->frugal ? FRUGAL_UNROLLED_WEIGHT : UNROLLED_WEIGHT;
    size_t room = UNROLLED_WEIGHT_OF_PROGRAM;
    for (guint i = 0; i < routines->len; i++) {
        LongRoutine *routine = routines->pdata[i];
        const LongLengths *n = &routine->kind.lengths;
        size_t weight = long_code_weight(&routine->kind);
        if (MAX(n->operand, n->weight) <= LONG_MOST_UNROLLED && weight <= MIN(each, room)) {
            room -= weight;
            g_hash_table_add(unrolled, routine);
        }
    }
    for (uint32_t s = 0; s < schedule->shapes->len; s++) {
        const Shape *shape = schedule_shape(schedule, s);
        for (Step *step = shape->steps; step < shape->steps + shape->step_count; step++) {
            LongRoutine key = routine_key(&step->kind);
            const LongRoutine *routine = g_hash_table_lookup(unrolled, &key);
            step->kind.lengths.unrolled = (int16_t)(routine != NULL);
            if (routine && step->kind.op == LONG_SUM && !routine->loops)
                step->kind.flags |= STEP_ONE_TERM;
        }
    }
}
