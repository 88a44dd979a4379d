// A form is at most a linear function of the inputs, so it can reach its level only on one side of
// a plane. The box shrinks to the part that lies on that side for every form of some goal. A goal
// of several forms is also at most any weighted mean of them, which is then bounded as a whole.
#include "verify/goals.h"

enum { BLEND_SWEEPS = 3, SHRINK_SWEEPS = 2, TILTS = 8, TILTS_WITH_NO_SPLIT = 40 };

// Of what a bound lost at the gates, the part that turning their planes may well win back.
#define NEAR_MISS 0.2

// Each line holds the slopes of a bound from below on minus a form, and then its constant.
typedef struct {
    double *lines, *weights; // by form
    double *blend;
    size_t *open;       // the goals at hand
    Ends *part, *hull;  // of the box, for one goal and for all
    bool hull_is_empty; // so far
    int points;
} GoalMemory;

static GoalMemory *memory_of(SplitWorker *worker, const Goals *goals) {
    size_t inputs = worker->splitter->program->input_count, most = 0;
    if (worker->memory)
        return worker->memory;
    for (size_t i = 0; i < goals->count; i++)
        most = MAX(most, goals->first[i + 1] - goals->first[i]);
    Arena *arena = worker->arena;
    GoalMemory memory = {ARENA_NEW(arena, double, LANE_COUNT *(most + 1) * (inputs + 1)),
                         ARENA_NEW(arena, double, most),
                         ARENA_NEW(arena, double, inputs + 1),
                         ARENA_NEW(arena, size_t, LANE_COUNT),
                         ARENA_NEW(arena, Ends, inputs),
                         ARENA_NEW(arena, Ends, inputs),
                         true,
                         0};
    return worker->memory = arena_copy(arena, &memory, 1, sizeof memory);
}

// At most the least of a line on a box; not a number if nothing is known.
static double least_of(const double *line, const Ends *box, size_t inputs) {
    double least = line[inputs], mass = fabs(least);
    for (size_t i = 0; i < inputs; i++) {
        double term = line[i] * (line[i] > 0 ? box[i].low : box[i].high);
        least += term;
        mass += fabs(term);
    }
    return least - (mass * ((double)inputs + 2) * 0x1p-52 + OUTWARD_TINY);
}

// Keeps the part of the box where line + level may be at most zero. False if there is none.
static bool shrink(const double *line, double level, Ends *box, size_t inputs) {
    double room = outward_sum(-least_of(line, box, inputs), -level);
    for (size_t i = 0; room >= 0 && i < inputs; i++) {
        double slope = fabs(line[i]);
        if (!(room < slope * (box[i].high - box[i].low)))
            continue;
        double reach = outward_next(room / slope);
        if (line[i] > 0)
            box[i].high = MIN(box[i].high, outward_sum(box[i].low, reach));
        else
            box[i].low = MAX(box[i].low, -outward_sum(-box[i].high, reach));
    }
    return !(room < 0);
}

static double least_of_blend(const double *a, const double *b, double share, const Ends *box,
                             size_t inputs) {
    double least = a[inputs] + share * (b[inputs] - a[inputs]);
    for (size_t i = 0; i < inputs; i++) {
        double slope = a[i] + share * (b[i] - a[i]);
        least += slope * (slope > 0 ? box[i].low : box[i].high);
    }
    return least;
}

// The share of `b` that raises the least of `a` most. It is all, or one that levels some input.
static double best_share(const SplitWorker *worker, const double *a, const double *b,
                         const Ends *box, double *least) {
    const Splitter *splitter = worker->splitter;
    double best = 0;
    for (size_t k = 0; k <= splitter->free_count; k++) {
        size_t i = k < splitter->free_count ? splitter->free[k] : 0;
        double share = k < splitter->free_count ? a[i] / (a[i] - b[i]) : 1;
        if (!(share > 0 && share <= 1))
            continue;
        double found = least_of_blend(a, b, share, box, splitter->box->count);
        if (found > *least) {
            *least = found;
            best = share;
        }
    }
    return best;
}

// Weights, of sum about 1, for the mean of `count` lines whose least is greatest, or nearly so.
static void choose_weights(SplitWorker *worker, const double *lines, size_t count) {
    GoalMemory *memory = worker->memory;
    size_t inputs = worker->splitter->box->count;
    double least = -INFINITY, *blend = memory->blend;
    memset(blend, 0, (inputs + 1) * sizeof *blend);
    memset(memory->weights, 0, count * sizeof *memory->weights);
    for (size_t turn = 0; turn < BLEND_SWEEPS * count; turn++) {
        const double *line = lines + turn % count * (inputs + 1);
        double alone = least_of(line, worker->values, inputs), share = alone > least;
        if (turn >= count)
            share = least > -INFINITY ? best_share(worker, blend, line, worker->values, &least) : 0;
        else if (share > 0)
            least = alone;
        for (size_t i = 0; share > 0 && i <= inputs; i++)
            blend[i] += share * (line[i] - blend[i]);
        for (size_t k = 0; share > 0 && k < count; k++)
            memory->weights[k] += share * ((k == turn % count) - memory->weights[k]);
    }
    worker->steps += BLEND_SWEEPS * count * (count + inputs * worker->splitter->free_count);
}

static void copy_line(double *line, const EnclosureBound *bound, int lane, size_t inputs) {
    for (size_t i = 0; i < inputs; i++)
        line[i] = bound->slopes[i][lane];
    line[inputs] = isnan(bound->least[lane]) ? NAN : bound->constant[lane];
}

static size_t form_count(const Goals *goals, size_t goal) {
    return goals->first[goal + 1] - goals->first[goal];
}

// One line for each form of each open goal, in order. Gives their count.
static size_t draw_lines(SplitWorker *worker, const Goals *goals, size_t open) {
    GoalMemory *memory = worker->memory;
    const UnrolledProgram *program = worker->splitter->program;
    size_t inputs = program->input_count, count = 0;
    for (size_t i = 0; i < open; i++)
        for (size_t k = goals->first[memory->open[i]], end = goals->first[memory->open[i] + 1];
             k < end; k++) {
            enclosure_seed(worker->enclosure, (int)(count++ % LANE_COUNT), program->forms[k], -1);
            if (count % LANE_COUNT != 0 && (i + 1 < open || k + 1 < end))
                continue;
            const EnclosureBound *bound = enclosure_bound(worker->enclosure);
            for (size_t n = (count - 1) / LANE_COUNT * LANE_COUNT; n < count; n++)
                copy_line(memory->lines + n * (inputs + 1), bound, (int)(n % LANE_COUNT), inputs);
        }
    return count;
}

// Bounds the best mean of each open goal's forms, in that goal's lane. The weights are multiples
// of 2^-30, and their sum is exactly 1.
static const EnclosureBound *bound_means(SplitWorker *worker, const Goals *goals, size_t open) {
    GoalMemory *memory = worker->memory;
    const UnrolledProgram *program = worker->splitter->program;
    const double *lines = memory->lines;
    for (size_t lane = 0; lane < open; lane++) {
        size_t goal = memory->open[lane], count = form_count(goals, goal);
        if (count > 1)
            choose_weights(worker, lines, count);
        double left = 1;
        for (size_t k = 0; k < count; k++) {
            double weight = k + 1 < count ? floor(memory->weights[k] * 0x1p30) * 0x1p-30 : left;
            weight = weight > 0 ? MIN(weight, left) : 0;
            left -= weight;
            enclosure_seed(worker->enclosure, (int)lane, program->forms[goals->first[goal] + k],
                           -weight);
        }
        lines += count * (program->input_count + 1);
    }
    return enclosure_bound(worker->enclosure);
}

// False if the goal cannot reach its level in the box. Else it may in a part, which is kept.
static bool keep_part(SplitWorker *worker, size_t goal, const double *lines, size_t count) {
    GoalMemory *memory = worker->memory;
    size_t inputs = worker->splitter->box->count;
    double level = worker->levels[goal];
    memcpy(memory->part, worker->values, inputs * sizeof(Ends));
    worker->steps += 4 * (count + 1) * inputs;
    for (int sweep = 0; sweep < (count ? SHRINK_SWEEPS : 1); sweep++)
        for (size_t k = 0; k <= count; k++)
            if (!shrink(k < count ? lines + k * (inputs + 1) : memory->blend, level, memory->part,
                        inputs))
                return false;
    for (size_t i = 0; i < inputs; i++)
        memory->hull[i] =
            memory->hull_is_empty ? memory->part[i] : ends_join(memory->hull[i], memory->part[i]);
    memory->hull_is_empty = false;
    for (size_t i = 0; memory->points < LANE_COUNT - 2 && i < inputs; i++)
        worker->probe->values[i][memory->points] =
            memory->blend[i] > 0 ? memory->part[i].low : memory->part[i].high;
    memory->points += memory->points < LANE_COUNT - 2;
    return true;
}

static void bound_open_goals(SplitWorker *worker, const Goals *goals, size_t open) {
    GoalMemory *memory = worker->memory;
    size_t inputs = worker->splitter->box->count;
    bool blended = false;
    for (size_t i = 0; i < open; i++)
        blended |= form_count(goals, memory->open[i]) > 1;
    if (blended)
        draw_lines(worker, goals, open);
    const EnclosureBound *bound = bound_means(worker, goals, open);
    const double *lines = memory->lines;
    Lanes weights = LANES_ZERO;
    for (int lane = 0; lane < (int)open; lane++) {
        size_t goal = memory->open[lane], count = blended ? form_count(goals, goal) : 0;
        copy_line(memory->blend, bound, lane, inputs);
        // Just above, since an open goal's bound must be above its level.
        worker->bounds[goal] = fmin(worker->bounds[goal], outward_next(-bound->least[lane]));
        if (keep_part(worker, goal, lines, count)) {
            worker->tied &= bound->least[lane] + 2 * bound->slack[lane] + worker->levels[goal] >= 0;
            weights[lane] = isnan(bound->least[lane]) ? NAN : 1;
            worker->urgency = MAX(worker->urgency, worker->bounds[goal] - worker->levels[goal]);
        } else {
            worker->bounds[goal] = -INFINITY;
        }
        lines += count * (inputs + 1);
    }
    enclosure_blame(worker->enclosure, &weights, worker->blame);
}

// The forms' plain intervals settle ties that linear bounds, with their slack, cannot.
static bool is_open(SplitWorker *worker, const Goals *goals, size_t goal) {
    double *bound = worker->bounds + goal, level = worker->levels[goal];
    for (size_t k = goals->first[goal]; *bound > level && k < goals->first[goal + 1]; k++) {
        double high = worker->values[worker->splitter->program->forms[k]].high;
        *bound = MIN(*bound, goals->strict[k] ? high : outward_next(high));
    }
    return *bound > level;
}

// Whether one goal is settled by planes that are turned for it. If not, `part` is where it may
// still reach its level.
static bool settle_by_tilting(SplitWorker *worker, const Goals *goals, size_t goal, int rounds) {
    GoalMemory *memory = worker->memory;
    size_t inputs = worker->splitter->box->count;
    memory->open[0] = goal;
    memcpy(memory->part, worker->values, inputs * sizeof(Ends));
    for (int round = 0;; round++) {
        if (form_count(goals, goal) > 1)
            draw_lines(worker, goals, 1);
        const EnclosureBound *bound = bound_means(worker, goals, 1);
        copy_line(memory->blend, bound, 0, inputs);
        if (!shrink(memory->blend, worker->levels[goal], memory->part, inputs))
            return true;
        worker->bounds[goal] = fmin(worker->bounds[goal], outward_next(-bound->least[0]));
        if (round == rounds || isnan(bound->least[0]))
            return false;
        enclosure_tilt(worker->enclosure, worker->probe, 1 / (2.0 + round));
    }
}

// True if that settles the box. It saves most where there are many inputs, and a split gains
// little.
static bool settle_near_misses(SplitWorker *worker, const Goals *goals) {
    const Splitter *splitter = worker->splitter;
    GoalMemory *memory = worker->memory;
    double lost = 0;
    for (size_t i = 0; i < splitter->free_count; i++)
        lost += worker->blame[i];
    size_t open = 0;
    for (size_t goal = 0; goal < goals->count; goal++)
        open += worker->bounds[goal] > worker->levels[goal];
    if (splitter->free_count > 0 && !(worker->urgency * (double)open < NEAR_MISS * lost))
        return false;
    for (size_t goal = 0; goal < goals->count; goal++) {
        if (!(worker->bounds[goal] > worker->levels[goal]))
            continue;
        if (!settle_by_tilting(worker, goals, goal,
                               splitter->free_count ? TILTS : TILTS_WITH_NO_SPLIT)) {
            if (open == 1)
                memcpy(worker->values, memory->part, splitter->box->count * sizeof(Ends));
            return false;
        }
        worker->bounds[goal] = -INFINITY;
        open--;
    }
    return true;
}

int goals_bound(SplitWorker *worker, const Goals *goals) {
    GoalMemory *memory = memory_of(worker, goals);
    memory->hull_is_empty = true;
    memory->points = 0;
    worker->urgency = -INFINITY;
    worker->tied = true;
    size_t open = 0;
    for (size_t goal = 0; goal < goals->count; goal++) {
        memory->open[open] = goal;
        open += is_open(worker, goals, goal);
        if (open == LANE_COUNT || (open > 0 && goal + 1 == goals->count)) {
            bound_open_goals(worker, goals, open);
            open = 0;
        }
    }
    if (!memory->hull_is_empty)
        memcpy(worker->values, memory->hull, worker->splitter->box->count * sizeof(Ends));
    return memory->points > 0 && settle_near_misses(worker, goals) ? 0 : memory->points;
}
