// A wrong exponent behind a big constant shows only far away. So the rays are ranked by how the
// two sides of the goal grow along them at moderate levels, and the best are followed far out. A
// point that breaks the goal is then drawn back, one variable at a time.
#include "symbolic/rays.h"

#include "symbolic/ball.h"
#include "symbolic/region.h"

enum {
    NEAR_LEVEL = 8,
    FAR_LEVEL = 24,
    MAX_RAYS = 160,
    RAYS_FOLLOWED = 10,
    RAYS_TUNED = 3,
    RAYS_MAX_STEPS = 3000000, // for each of ranking, following and shrinking
    STEPS_FOR_A_FORMULA = 20,
    SHRINK_MAX_BITS = 40, // a longer witness stays at a power of 2
};

static const slong LEVELS[] = {3,  5,   8,   12,   17,    24,      40,
                               70, 128, 400, 1200, 12000, 1 << 17, 1 << 21};

static const Formula *moved_value(Algebra *algebra, const Formula *variable, Interval values,
                                  RayMove move, const Formula *level) {
    const Formula *low = values.low ? formula_number(algebra, values.low) : NULL;
    const Formula *high = values.high ? formula_number(algebra, values.high) : NULL;
    if (move <= MOVE_ASIDE || variable->sort == SORT_BOOL)
        return points_simple_value(algebra, variable, values, move == MOVE_NONE ? 0 : 3);
    const Formula *size = move == MOVE_SLOWLY ? level : formula_power(algebra, algebra->two, level);
    bool down = move == MOVE_DOWN || (move == MOVE_SLOWLY && high);
    const Formula *end = down ? low : high, *other = down ? high : low;
    if (end && formula_has_integer_sort(variable))
        return end;
    if (!end) {
        size = down ? formula_negate(algebra, size) : size;
        return other && formula_is_closed(level) ? formula_add(algebra, other, size) : size;
    }
    const Formula *step = formula_integer(algebra, down ? 1 : -1);
    if (other && formula_is_closed(level))
        step = formula_subtract(algebra, other, end);
    return formula_add(algebra, end, formula_divide(algebra, step, size));
}

// Each variable has the range that the values of the earlier ones leave it.
static void place_each(PointSearch *search, const RayHeading *ray, const Formula *const *levels) {
    Algebra *algebra = search->algebra;
    for (size_t i = 0; i < search->variables->count; i++)
        search->values[i] = search->variables->items[i];
    for (size_t i = 0; i < search->variables->count; i++) {
        const Formula *variable = search->variables->items[i];
        const Formula *known =
            region_new(algebra, points_value(search, search->assumptions), 0).known;
        Interval values = variable->sort == SORT_BOOL ? (Interval){0}
                                                      : formula_interval(algebra, variable, known);
        search->values[i] = moved_value(algebra, variable, values, ray->moves[i], levels[i]);
    }
}

static slong scaled_level(const RayHeading *ray, size_t place, slong level) {
    return MAX(1, level * (RAY_FULL_SPEED - ray->lags[place]) / RAY_FULL_SPEED);
}

// A variable that stays aside is raised to what the others, which move with a free level, ask of
// it.
static void keep_up(PointSearch *search, size_t place) {
    Algebra *algebra = search->algebra;
    const Formula *variable = search->variables->items[place], *value = search->values[place];
    search->values[place] = variable;
    g_autoptr(GPtrArray) bounds = g_ptr_array_new();
    region_known_bounds(region_new(algebra, points_value(search, search->assumptions), 0), variable,
                        SIDE_LOWER, bounds);
    for (guint i = 0; i < bounds->len; i++)
        if (!formula_depends_on(bounds->pdata[i], variable))
            value = formula_binary(algebra, FORMULA_MAX, value, bounds->pdata[i]);
    search->values[place] = value;
}

void rays_place(PointSearch *search, const RayHeading *ray, const Formula *level) {
    Algebra *algebra = search->algebra;
    const Formula *levels[RAY_MAX_VARIABLES];
    slong number = 0, unit = RAY_FULL_SPEED;
    for (size_t i = 0; i < RAY_MAX_VARIABLES; i++)
        unit = (slong)n_gcd(unit, ray->lags[i]);
    for (size_t i = 0; i < RAY_MAX_VARIABLES; i++)
        levels[i] = formula_get_integer(level, &number)
                        ? formula_integer(algebra, scaled_level(ray, i, number))
                        : formula_multiply(
                              algebra, level,
                              formula_integer(algebra, (RAY_FULL_SPEED - ray->lags[i]) / unit));
    place_each(search, ray, levels);
    for (size_t i = 0; !formula_is_closed(level) && i < search->variables->count; i++)
        if (ray->moves[i] <= MOVE_ASIDE && search->values[i]->sort <= SORT_REAL)
            keep_up(search, i);
}

static size_t steps_so_far(const PointSearch *search) {
    return search->steps + (size_t)search->algebra->next_id * STEPS_FOR_A_FORMULA;
}

// About log2 of the goal's negative terms over its positive ones; false if the point won't do.
static bool excess_at(PointSearch *search, const RayHeading *ray, slong level, double *excess) {
    const Formula *goal = search->goal;
    rays_place(search, ray, formula_integer(search->algebra, level));
    *excess = 0;
    if (!points_meet_assumptions(search))
        return false;
    if (!formula_is_inequality(goal))
        return true;
    Operands terms = operands_of(FORMULA_ADD, goal->args);
    const Formula *list = points_value(
        search, formula_apply(search->algebra, FORMULA_LIST, terms.items, terms.count));
    if (list->kind != FORMULA_LIST)
        return false;
    g_auto(Ball) term = BALL_ZERO;
    g_auto(Ball) positive = BALL_ZERO;
    g_auto(Ball) negative = BALL_ZERO;
    for (size_t i = 0; i < list->count; i++) {
        formula_ball(term, list->args[i], INTERVAL_END_BITS, NULL, NULL);
        arb_ptr total = arf_sgn(arb_midref(term)) < 0 ? negative : positive;
        arb_add(total, total, term, INTERVAL_END_BITS);
    }
    arb_div(term, negative, positive, INTERVAL_END_BITS);
    arb_neg(term, term);
    arb_log_base_ui(term, term, 2, INTERVAL_END_BITS);
    *excess = arb_is_finite(term) ? arf_get_d(arb_midref(term), ARF_RND_NEAR) : 0;
    return true;
}

static bool is_distinct_move(const PointSearch *search, size_t place, RayMove move) {
    const Formula *variable = search->variables->items[place];
    if (move == MOVE_NONE || !formula_depends_on(search->goal, variable))
        return move == MOVE_NONE || (move == MOVE_UP && variable->sort != SORT_BOOL);
    if (variable->sort == SORT_BOOL)
        return move == MOVE_ASIDE;
    return move != MOVE_DOWN || !formula_has_integer_sort(variable) ||
           !formula_interval(search->algebra, variable, search->assumptions).low;
}

// Adds the rays on which `moving` of the variables from `place` on leave their simplest values.
static void add_rays(const PointSearch *search, GArray *rays, RayHeading ray, size_t place,
                     size_t moving) {
    if (moving == 0)
        g_array_append_val(rays, ray);
    for (; moving > 0 && place < search->variables->count; ray.moves[place++] = MOVE_NONE) {
        for (RayMove move = MOVE_ASIDE; move < MOVE_COUNT && rays->len < MAX_RAYS; move++) {
            ray.moves[place] = move;
            if (is_distinct_move(search, place, move))
                add_rays(search, rays, ray, place + 1, moving - 1);
        }
    }
}

// Among equals, the fewer variables move, the earlier a ray comes.
static gint compare_growth(gconstpointer left, gconstpointer right) {
    const RayHeading *a = left, *b = right;
    if (a->breaks != b->breaks)
        return b->breaks - a->breaks;
    return (a->growth < b->growth) - (a->growth > b->growth);
}

static double far_growth(PointSearch *search, const RayHeading *ray) {
    double near = 0, far = 0;
    return excess_at(search, ray, RAY_FULL_SPEED, &near) &&
                   excess_at(search, ray, 2 * (slong)RAY_FULL_SPEED, &far)
               ? far - near
               : -G_MAXDOUBLE;
}

static bool is_fast(RayMove move) {
    return move == MOVE_UP || move == MOVE_DOWN;
}

// Climbs to the speeds at which it grows most: n * m outgrows n^8 + m^(11/10) only if m is near
// n^8.
static void tune_speeds(PointSearch *search, RayHeading *ray, size_t deadline) {
    ray->growth = far_growth(search, ray);
    for (int step = RAY_FULL_SPEED / 2; step > 0; step /= 2) {
        for (size_t i = 0; i < 2 * search->variables->count && steps_so_far(search) < deadline;
             i++) {
            RayHeading next = *ray;
            int lag = next.lags[i / 2] += i % 2 ? -step : step;
            if (!is_fast(ray->moves[i / 2]) || lag < 0 || lag >= RAY_FULL_SPEED)
                continue;
            next.growth = far_growth(search, &next);
            *ray = next.growth > ray->growth + 0.01 ? next : *ray;
        }
    }
}

void rays_tune(PointSearch *search, GArray *rays) {
    size_t deadline = steps_so_far(search) + RAYS_MAX_STEPS;
    guint tuned = 0;
    for (guint i = 0; i < rays->len && tuned < RAYS_TUNED; i++) {
        RayHeading ray = g_array_index(rays, RayHeading, i);
        size_t fast = 0;
        for (size_t j = 0; j < search->variables->count; j++)
            fast += is_fast(ray.moves[j]) &&
                    formula_depends_on(search->goal, search->variables->items[j]);
        if (fast > 1) {
            tune_speeds(search, &ray, deadline);
            g_array_index(rays, RayHeading, tuned++) = ray;
        }
    }
    g_array_set_size(rays, tuned);
}

GArray *rays_ranked(PointSearch *search) {
    GArray *rays = g_array_new(FALSE, FALSE, sizeof(RayHeading));
    size_t count = search->variables->count, deadline = steps_so_far(search) + RAYS_MAX_STEPS;
    for (size_t moving = 1; moving <= count && count <= RAY_MAX_VARIABLES; moving++)
        add_rays(search, rays, (RayHeading){0}, 0, moving);
    guint kept = 0;
    for (guint i = 0; i < rays->len && steps_so_far(search) < deadline; i++) {
        RayHeading ray = g_array_index(rays, RayHeading, i);
        double near = 0, far = 0;
        if (!excess_at(search, &ray, NEAR_LEVEL, &near))
            continue;
        if (!excess_at(search, &ray, FAR_LEVEL, &far)) { // a long sum, or an exponential
            far = near;
            if (!excess_at(search, &ray, NEAR_LEVEL / 2, &near))
                continue;
        }
        ray.growth = far - near;
        ray.breaks = MAX(far, near) > 0;
        g_array_index(rays, RayHeading, kept++) = ray;
    }
    g_array_set_size(rays, kept);
    g_array_sort(rays, compare_growth);
    return rays;
}

static bool breaks_at(PointSearch *search, const RayHeading *ray, const slong *levels) {
    const Formula *numbers[RAY_MAX_VARIABLES] = {0};
    for (size_t i = 0; i < search->variables->count; i++)
        numbers[i] = formula_integer(search->algebra, levels[i]);
    place_each(search, ray, numbers);
    return points_break_goal(search);
}

// Halves the distance from a whole value to its low end, for as long as the goal still breaks.
static void shrink_value(PointSearch *search, size_t place, size_t deadline) {
    Algebra *algebra = search->algebra;
    const Formula *variable = search->variables->items[place];
    slong breaks = 0, holds = -1;
    if (!formula_has_integer_sort(variable) ||
        !formula_get_integer(search->values[place], &breaks) || breaks >> SHRINK_MAX_BITS)
        return;
    while (breaks - holds > 1 && steps_so_far(search) < deadline) {
        slong middle = holds + (breaks - holds) / 2;
        search->values[place] = formula_integer(algebra, middle);
        *(points_break_goal(search) ? &breaks : &holds) = middle;
    }
    search->values[place] = formula_integer(algebra, breaks);
}

static void shrink(PointSearch *search, RayHeading ray, slong *levels) {
    size_t count = search->variables->count, deadline = steps_so_far(search) + RAYS_MAX_STEPS;
    for (size_t i = 0; i < count; i++) {
        RayMove move = ray.moves[i];
        ray.moves[i] = MOVE_NONE;
        if (move != MOVE_NONE && !breaks_at(search, &ray, levels))
            ray.moves[i] = move;
        slong breaks = levels[i], holds = 0;
        while (ray.moves[i] > MOVE_ASIDE && breaks - holds > 1 && steps_so_far(search) < deadline) {
            levels[i] = holds + (breaks - holds) / 2;
            *(breaks_at(search, &ray, levels) ? &breaks : &holds) = levels[i];
        }
        levels[i] = breaks;
    }
    breaks_at(search, &ray, levels);
    for (size_t i = 0; i < count; i++)
        shrink_value(search, i, deadline);
}

static bool follow(PointSearch *search, const GArray *rays) {
    size_t deadline = steps_so_far(search) + RAYS_MAX_STEPS;
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(LEVELS) && !found; i++) {
        for (guint j = 0; j < MIN(rays->len, RAYS_FOLLOWED) && !found; j++) {
            const RayHeading *ray = &g_array_index(rays, RayHeading, j);
            if (steps_so_far(search) > deadline || (LEVELS[i] > LEVELS[8] && ray->growth <= 0))
                break;
            slong levels[RAY_MAX_VARIABLES];
            for (size_t k = 0; k < RAY_MAX_VARIABLES; k++)
                levels[k] = scaled_level(ray, k, LEVELS[i]);
            found = breaks_at(search, ray, levels);
            if (found)
                shrink(search, *ray, levels);
        }
    }
    return found && points_break_goal(search);
}

bool rays_find_counterexample(PointSearch *search) {
    size_t steps = search->steps;
    g_autoptr(GArray) rays = rays_ranked(search);
    bool found = follow(search, rays);
    if (!found)
        rays_tune(search, rays);
    found = found || follow(search, rays);
    search->steps = steps;
    return found;
}
