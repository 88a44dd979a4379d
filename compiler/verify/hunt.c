// The search for points at which a goal is high: likely corners, random points, and steps along the
// sign of the gradient.
#include "verify/goals.h"

enum { FIRST_CLIMBS = 6, FIRST_STRIDES = 40, LATER_STRIDES = 12, MOST_HUNT_STEPS = 500000000 };
enum { SURVEY_STEPS = 200000, SCATTER_STEPS = 40 };

// Small enough not to mislead where there is a gradient.
#define PLATEAU_SLOPE 0x1p-10

// After points that were given comes the middle. In every other lane half the inputs are at an end,
// since extremes often lie on faces and edges. The last may be on the diagonal.
static void scatter(SplitWorker *worker, const Ends *box, int first_lane) {
    double diagonal = split_random(worker);
    for (int lane = first_lane; lane < LANE_COUNT; lane++)
        for (size_t i = 0; i < worker->splitter->box->count; i++) {
            double along = lane == first_lane && lane > 0 ? 0.5 : split_random(worker);
            along = lane == LANE_COUNT - 1 && worker->fresh ? diagonal : along;
            along = lane % 2 ? CLAMP(2 * along - 0.5, 0, 1) : along;
            worker->probe->values[i][lane] = box[i].low * (1 - along) + box[i].high * along;
        }
}

// The form that is least. One that is strict and just zero counts as a little lower.
static uint32_t lowest_form(const SplitWorker *worker, const Goals *goals, size_t goal, int lane,
                            double *height) {
    const uint32_t *forms = worker->splitter->program->forms;
    uint32_t lowest = forms[goals->first[goal]];
    *height = INFINITY;
    for (size_t k = goals->first[goal]; k < goals->first[goal + 1]; k++) {
        double value = worker->probe->values[forms[k]][lane] - (goals->strict[k] ? 0x1p-1000 : 0);
        value = isfinite(value) ? value : -INFINITY;
        if (value < *height) {
            *height = value;
            lowest = forms[k];
        }
    }
    return lowest;
}

static bool is_open(const SplitWorker *worker, size_t goal) {
    return worker->bounds[goal] > worker->levels[goal];
}

static void look(SplitWorker *worker, const Goals *goals, bool gradient, GoalSighting *sight) {
    probe_evaluate(worker->probe, gradient);
    for (size_t goal = 0; goal < goals->count; goal++) {
        double highest = -INFINITY, height;
        int best = 0;
        for (int lane = 0; is_open(worker, goal) && lane < LANE_COUNT; lane++) {
            lowest_form(worker, goals, goal, lane, &height);
            best = height > highest ? lane : best;
            highest = MAX(highest, height);
        }
        if (highest > -INFINITY)
            sight(worker, goal, highest, best);
    }
    worker->steps += 2 * LANE_COUNT * goals->first[goals->count];
}

// Each lane climbs for another open goal. Strides fall from a quarter of the box to a thousandth.
static void climb(SplitWorker *worker, const Goals *goals, int strides, GoalSighting *sight) {
    Probe *probe = worker->probe;
    size_t aims[LANE_COUNT], goal = (size_t)(split_random(worker) * (double)goals->count);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        for (size_t tried = 0; tried == 0 || (tried < goals->count && !is_open(worker, goal));
             tried++)
            goal = (goal + 1) % goals->count;
        aims[lane] = goal;
    }
    for (int left = strides; left > 0; left--) {
        look(worker, goals, true, sight);
        double height, part = (double)left / strides, stride = 0.25 * part * part * part + 0.001;
        for (int lane = 0; lane < LANE_COUNT; lane++)
            probe->gradients[lowest_form(worker, goals, aims[lane], lane, &height)][lane] = 1;
        probe_differentiate(probe, PLATEAU_SLOPE);
        for (size_t i = 0; i < worker->splitter->box->count; i++)
            for (int lane = 0; lane < LANE_COUNT; lane++) {
                Ends side = worker->values[i];
                int sign = (probe->gradients[i][lane] > 0) - (probe->gradients[i][lane] < 0);
                double x = probe->values[i][lane] + sign * stride * (side.high - side.low);
                probe->values[i][lane] = CLAMP(x, side.low, side.high);
            }
        worker->steps += 2 * LANE_COUNT * worker->splitter->box->count;
    }
}

void goals_hunt(SplitWorker *worker, const Goals *goals, int given, GoalSighting *sight) {
    scatter(worker, worker->values, given);
    int climbs = worker->whole ? FIRST_CLIMBS : worker->fresh;
    int strides = worker->whole ? FIRST_STRIDES : LATER_STRIDES;
    for (int i = 0; i < climbs && worker->probe->steps < MOST_HUNT_STEPS; i++) {
        if (i > 0)
            scatter(worker, worker->values, 0);
        climb(worker, goals, strides, sight);
    }
    look(worker, goals, false, sight);
    // The boxes with the worst bounds need not hold the highest points.
    for (uint64_t last = worker->probe->steps + (worker->fresh ? SURVEY_STEPS : 0);
         worker->probe->steps < last;) {
        scatter(worker, worker->domain, 0);
        look(worker, goals, false, sight);
        worker->probe->steps += SCATTER_STEPS * worker->splitter->box->count;
    }
}
