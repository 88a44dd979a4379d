#include "verify/extent.h"

#include "analysis/drift.h"
#include "support/stop.h"
#include "verify/goals.h"

enum { LEAST_STEPS = 1 << 24 };

// Of the sampled width, at each end.
#define TOLERANCE 0.004
// Of the tasks, which are short: a climb costs as much as several boxes.
#define CLIMBING_SHARE 0.125

typedef struct {
    Goals goals;
    const Ends *known; // of each output, from the plan
} RangeGoals;

// Even the first box would cost far more than was asked for.
static bool is_too_large(const UnrolledProgram *program, const DecideOptions *options) {
    return !program || (options->most_steps &&
                        unroll_form_steps(program) / 8 > MAX(options->most_steps, LEAST_STEPS));
}

// Goal 2 i is output i, and the next is its negative. The levels are followed by the greatest
// heights found, and stay a little above those.
static void raise_levels(SplitWorker *worker, size_t goal, double height, int lane) {
    (void)lane;
    double *found = worker->levels + worker->splitter->goal_count;
    found[goal] = MAX(found[goal], height);
    double width = MAX(found[goal] + found[goal ^ 1], 0);
    for (size_t end = goal & ~(size_t)1; end <= (goal | 1); end++)
        worker->levels[end] =
            fmax(worker->levels[end], found[end] + TOLERANCE * width + fabs(found[end]) * 0x1p-30);
}

static void visit_outputs(SplitWorker *worker) {
    const RangeGoals *ranges = worker->splitter->data;
    const Goals *goals = &ranges->goals;
    for (size_t i = 0; worker->whole && i < goals->count; i++)
        worker->bounds[i] = i % 2 ? -ranges->known[i / 2].low : ranges->known[i / 2].high;
    if (worker->whole)
        goals_hunt(worker, goals, 0, raise_levels);
    worker->whole = false;
    worker->fresh &= split_random(worker) < CLIMBING_SHARE;
    int points = goals_bound(worker, goals);
    if (points > 0)
        goals_hunt(worker, goals, points, raise_levels);
    const double *found = worker->levels + goals->count;
    worker->urgency = 0;
    for (size_t i = 0; i < goals->count; i++)
        worker->urgency = fmax(worker->urgency, (worker->bounds[i] - worker->levels[i]) /
                                                    (found[i] + found[i ^ 1] + OUTWARD_TINY));
}

Extent extent_of_outputs(Arena *arena, const IrProgram *program, const Plan *plan, const Box *box,
                         const DecideOptions *options) {
    g_autoptr(Arena) scratch = stop_arena_new(arena);
    size_t outputs = ir_entry(program)->output_count, count = 2 * outputs;
    Extent extent = {ARENA_NEW(arena, Ends, outputs), false};
    for (size_t i = 0; i < outputs; i++)
        extent.ranges[i] = (Ends){plan->output_low[i], plan->output_high[i]};
    size_t *first = ARENA_NEW(scratch, size_t, count + 1);
    bool *strict = ARENA_NEW(scratch, bool, count);
    Splitter splitter = {drift_unroll_outputs(scratch, program, true, false),
                         .box = box,
                         count,
                         2 * count,
                         ARENA_NEW(scratch, double, 2 * count),
                         visit_outputs,
                         .data = &(RangeGoals){{count, first, strict}, extent.ranges},
                         .patience = 0.8};
    if (is_too_large(splitter.program, options))
        return extent;
    for (size_t i = 0; i < count; i++) {
        first[i + 1] = i + 1;
        strict[i] = true;
        splitter.levels[i] = splitter.levels[count + i] = -INFINITY;
    }
    extent.tight = split_run(scratch, &splitter, options) == SPLIT_SETTLED;
    for (size_t i = 0; i < count; i++)
        splitter.bounds[i] =
            MIN(splitter.first_bounds[i], MAX(splitter.bounds[i], splitter.levels[i]));
    for (size_t i = 0; i < outputs; i++)
        extent.ranges[i] = ends_meet(
            extent.ranges[i], (Ends){0 - splitter.bounds[2 * i + 1], splitter.bounds[2 * i]});
    return extent;
}

// The level rises to a bound that a small box still has, since no split can do much better.
static void visit_rounding(SplitWorker *worker) {
    const Splitter *splitter = worker->splitter;
    if (!worker->memory)
        worker->memory = drift_new(worker->arena, splitter->program);
    double bound = drift_bound(worker->memory, worker->enclosure, worker->values, worker->blame,
                               &worker->steps);
    worker->urgency = worker->bounds[0] = MIN(worker->bounds[0], bound);
    double blame = 0;
    for (size_t i = 0; i < splitter->free_count; i++)
        blame += worker->blame[i];
    if (blame == 0 && isfinite(bound) && !worker->fresh)
        worker->levels[0] = MAX(worker->levels[0], worker->bounds[0]);
}

double extent_of_rounding(const Arena *arena, const IrProgram *program, const Plan *plan,
                          const DecideOptions *options) {
    g_autoptr(Arena) scratch = stop_arena_new(arena);
    size_t inputs = ir_entry(program)->input_count;
    fmpq *low = arena_rationals(scratch, inputs), *high = arena_rationals(scratch, inputs);
    for (size_t i = 0; i < inputs; i++) {
        rational_set_double(low + i, plan->low[i]);
        rational_set_double(high + i, plan->high[i]);
    }
    bool floating = plan->arithmetic != ARITHMETIC_WIDE;
    Splitter splitter = {floating ? drift_unroll_outputs(scratch, program, false, true) : NULL,
                         .box = box_between(scratch, inputs, low, high),
                         1,
                         1,
                         &(double){0},
                         visit_rounding,
                         .patience = 0.9};
    if (is_too_large(splitter.program, options))
        return plan->rounding_bound;
    splitter.noise = drift_noise(scratch, splitter.program, plan, false);
    split_run(scratch, &splitter, options);
    return drift_conclude(plan, MAX(splitter.bounds[0], splitter.levels[0]));
}
