// Each end of a range is a minimum, of the step or of its negative. The cells of the domain wait
// in order of their lower bounds, and the lowest is halved until it is near a value that was seen.
#include "approx/subdivide.h"

#include "approx/cone.h"
#include "approx/limits.h"
#include "numeric/rational.h"

enum {
    BRIEF_SPLITS = 96,
    BRIEF_LEAVES = 6,     // past this many, a brief search gains nothing
    CLOSE_BITS = 6,       // an end is close within 2^-6 of the spread of the values seen
    ROUNDING_BITS = 100,  // of the allowance below 0, which shrinks with a small range
    DEEPEST_SPLIT = 2000, // a minimum that is approached but never seen is given up here
    MOST_CELLS = 1 << 17,
};

typedef struct {
    const fmpq *bound;
    size_t depth, serial;
    Interval *box;
} SearchCell;

typedef struct {
    Cone cone;
    Arena *arena;
    Interval seen;     // the step takes, within rounding, the values at both ends
    const fmpq *floor; // the demand: sign * step is at least this, and above it if it is 0
    int sign;
    size_t leaves, serials;
} RangeSearch;

static Interval *box_copy(Arena *arena, const RangeSearch *search, const Interval *box) {
    return arena_copy(arena, box, search->leaves, sizeof *box);
}

static SearchCell *cell_new(RangeSearch *search, const fmpq *bound, size_t depth,
                            const Interval *box) {
    SearchCell cell = {exact_copy(search->arena, bound), depth, search->serials++,
                       box_copy(search->arena, search, box)};
    return arena_copy(search->arena, &cell, 1, sizeof cell);
}

// Lowest first, and among equals the newest, so that a plateau is not swept.
static int compare_cells(const void *left, const void *right, void *unused) {
    (void)unused;
    const SearchCell *a = left, *b = right;
    int order = fmpq_cmp(a->bound, b->bound);
    return order ? order : (a->serial < b->serial) - (a->serial > b->serial);
}

// The result lasts until the next evaluation.
static Interval enclose(const RangeSearch *search, const Interval *box) {
    Interval range = search->cone.top->range;
    const Interval *value = cone_enclose(&search->cone, box, search->cone.recipe->bits);
    return value ? interval_confine(*value, range) : range;
}

static const fmpq *least_of(Arena *arena, const RangeSearch *search, Interval values) {
    return search->sign > 0 ? exact_copy(arena, values.low) : exact_neg(arena, values.high);
}

typedef enum { AT_MIDDLE, AT_LOW_CORNER, AT_HIGH_CORNER } CellPlace;

static void sample(RangeSearch *search, const Interval *box, CellPlace place) {
    g_autoptr(Arena) scratch = arena_new();
    Interval *point = box_copy(scratch, search, box);
    for (size_t i = 0; i < search->leaves; i++)
        point[i] = interval_point(place == AT_MIDDLE       ? hull_split_point(scratch, box[i])
                                  : place == AT_LOW_CORNER ? box[i].low
                                                           : box[i].high);
    Interval value = enclose(search, point);
    search->seen =
        interval_copy(search->arena, search->seen.low ? interval_join(search->seen, value) : value);
}

// Halves the side that raises the bounds most; among equals the sides take turns.
static void split(RangeSearch *search, const SearchCell *cell, GSequence *cells) {
    g_autoptr(Arena) scratch = arena_new();
    struct {
        size_t side;
        const fmpq *middle, *left, *right, *score;
    } best = {0}, next;
    for (size_t turn = 0; turn < search->leaves; turn++) {
        next.side = (cell->depth + turn) % search->leaves;
        Interval whole = cell->box[next.side];
        next.middle = hull_split_point(scratch, whole);
        cell->box[next.side] = interval_closed(whole.low, next.middle);
        next.left = least_of(scratch, search, enclose(search, cell->box));
        cell->box[next.side] = interval_closed(next.middle, whole.high);
        next.right = least_of(scratch, search, enclose(search, cell->box));
        cell->box[next.side] = whole;
        next.score = exact_add(scratch, next.left, next.right);
        if (turn == 0 || fmpq_cmp(next.score, best.score) > 0)
            best = next;
    }
    SearchCell *left = cell_new(search, best.left, cell->depth + 1, cell->box);
    SearchCell *right = cell_new(search, best.right, cell->depth + 1, cell->box);
    left->box[best.side].high = right->box[best.side].low = exact_copy(search->arena, best.middle);
    g_sequence_insert_sorted(cells, left, compare_cells, NULL);
    g_sequence_insert_sorted(cells, right, compare_cells, NULL);
}

static bool clears_floor(const RangeSearch *search, const fmpq *value) {
    return fmpq_cmp(value, search->floor) > 0;
}

static bool is_close(const RangeSearch *search, const fmpq *bound, bool demanding) {
    const fmpq *gap =
        exact_sub(search->arena, least_of(search->arena, search, search->seen), bound);
    Amount allowed = amount_shift(hull_width(search->seen), -CLOSE_BITS);
    // Near a pole, the distance from it matters more than the spread.
    if (demanding && fmpq_is_zero(search->floor))
        allowed = amount_min(allowed, amount_shift(amount_of_rational(bound), -2));
    return amount_at_most(amount_of_rational(gap), allowed);
}

static bool is_finished(const RangeSearch *search, const SearchCell *lowest, size_t splits,
                        bool demanding) {
    const Recipe *recipe = search->cone.recipe;
    if (!demanding || clears_floor(search, lowest->bound))
        return splits >= BRIEF_SPLITS || !recipe_has_spare_work(recipe) ||
               is_close(search, lowest->bound, demanding);
    const fmpq *least = least_of(search->arena, search, search->seen);
    return !clears_floor(search, least) || lowest->depth >= DEEPEST_SPLIT ||
           splits * search->leaves >= MOST_CELLS || recipe->work > APPROX_MAX_WORK / 2;
}

static void tighten_end(RangeSearch *search, const Interval *whole, int sign, bool demanding) {
    search->sign = sign;
    g_autoptr(GSequence) cells = g_sequence_new(NULL);
    SearchCell *lowest =
        cell_new(search, least_of(search->arena, search, enclose(search, whole)), 0, whole);
    for (size_t splits = 0; !is_finished(search, lowest, splits, demanding); splits++) {
        sample(search, lowest->box, AT_MIDDLE);
        split(search, lowest, cells);
        lowest = g_sequence_get(g_sequence_get_begin_iter(cells));
        g_sequence_remove(g_sequence_get_begin_iter(cells));
    }
    Arena *lasting = search->cone.recipe->arena;
    if (sign > 0)
        search->cone.top->range.low = exact_copy(lasting, lowest->bound);
    else
        search->cone.top->range.high = exact_neg(lasting, lowest->bound);
}

static void search_clear(RangeSearch *search) {
    cone_clear(&search->cone);
    arena_free(search->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RangeSearch, search_clear)

static bool meets(const RangeSearch *search, Interval values, ArgumentNeed demand) {
    return demand == DEMAND_NOTHING || clears_floor(search, values.low) ||
           (demand == DEMAND_NONZERO && fmpq_sgn(values.high) < 0);
}

static void search_range(RangeSearch *search, ArgumentNeed demand) {
    search->leaves = search->cone.leaves->len;
    Interval *whole = ARENA_NEW(search->arena, Interval, search->leaves);
    for (size_t i = 0; i < search->leaves; i++)
        whole[i] = cone_leaf(&search->cone, i)->range;
    sample(search, whole, AT_MIDDLE);
    sample(search, whole, AT_LOW_CORNER);
    sample(search, whole, AT_HIGH_CORNER);
    int sign = demand == DEMAND_NONZERO && fmpq_sgn(search->seen.high) < 0 ? -1 : 1;
    tighten_end(search, whole, -sign, false);
    tighten_end(search, whole, sign, demand != DEMAND_NOTHING);
}

DemandResult subdivide_for(Recipe *recipe, RecipeStep *step, ArgumentNeed demand, Interval *seen) {
    bool spare = recipe_has_spare_work(recipe);
    g_auto(RangeSearch) search = {.arena = arena_new(), .floor = EXACT_ZERO};
    if (demand == DEMAND_NONNEGATIVE) {
        Amount size = hull_magnitude(step->range);
        Amount scale = amount_is_zero(size) ? amount_of(1) : amount_min(size, amount_of(1));
        search.floor = hull_widen(search.arena, interval_point(EXACT_ZERO),
                                  amount_shift(scale, -ROUNDING_BITS))
                           .low;
    }
    bool met = meets(&search, step->range, demand);
    if (met && (step->refined || !spare))
        return DEMAND_MET;
    step->refined = true;
    search.cone = cone_of(recipe, step, step->pivot == step ? NULL : step->pivot);
    if (!search.cone.tree && (!met || search.cone.leaves->len <= BRIEF_LEAVES))
        search_range(&search, demand);
    else
        search.seen = step->range;
    if (meets(&search, step->range, demand))
        return DEMAND_MET;
    // The range of a leaf other than an input may hold values that never occur.
    bool reached = search.cone.leaves->len == 0 || cone_leaf(&search.cone, 0)->kind == SCALAR_INPUT;
    if (!reached) {
        g_auto(Cone) below = cone_of(recipe, step->pivot, NULL);
        reached = below.tree;
    }
    *seen = interval_copy(recipe->arena, search.seen);
    return reached && !meets(&search, search.seen, demand) ? DEMAND_BROKEN : DEMAND_UNKNOWN;
}

void subdivide_range(Recipe *recipe, RecipeStep *step) {
    subdivide_for(recipe, step, DEMAND_NOTHING, NULL);
}
