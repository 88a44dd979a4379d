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
    fmpq bound;
    size_t depth, serial, leaves;
    Hull box[];
} SearchCell;

typedef struct {
    Cone cone;
    Hull seen;  // the step takes, within rounding, the values at both ends
    fmpq floor; // the demand: sign * step is at least this, and above it if it is 0
    int sign;
    size_t serials;
} RangeSearch;

static void cell_free(void *data) {
    SearchCell *cell = data;
    fmpq_clear(&cell->bound);
    for (size_t i = 0; i < cell->leaves; i++)
        hull_clear(&cell->box[i]);
    g_free(cell);
}

// A copy of `parent`, or the whole domain.
static SearchCell *cell_new(RangeSearch *search, const SearchCell *parent) {
    size_t leaves = search->cone.leaves->len;
    SearchCell *cell = g_malloc(sizeof *cell + leaves * sizeof(Hull));
    *cell = (SearchCell){{0, 1}, parent ? parent->depth + 1 : 0, search->serials++, leaves};
    for (size_t i = 0; i < leaves; i++) {
        cell->box[i] = (Hull)HULL_ZERO;
        hull_copy(&cell->box[i], parent ? &parent->box[i] : cone_leaf(&search->cone, i)->range);
    }
    return cell;
}

// Lowest first, and among equals the newest, so that a plateau is not swept.
static int compare_cells(const void *left, const void *right, void *unused) {
    (void)unused;
    const SearchCell *a = left, *b = right;
    int order = fmpq_cmp(&a->bound, &b->bound);
    return order ? order : (a->serial < b->serial) - (a->serial > b->serial);
}

static void enclose(const RangeSearch *search, Hull *result, const SearchCell *cell) {
    const Hull *range = search->cone.top->range;
    const Hull *value = cone_enclose(&search->cone, cell->box, search->cone.recipe->bits);
    hull_copy(result, value ? value : range);
    hull_clamp(result, range);
}

static void least_of(const RangeSearch *search, fmpq *result, const Hull *hull) {
    fmpq_mul_si(result, search->sign > 0 ? &hull->low : &hull->high, search->sign);
}

static void bound_cell(const RangeSearch *search, SearchCell *cell) {
    g_auto(Hull) value = HULL_ZERO;
    enclose(search, &value, cell);
    least_of(search, &cell->bound, &value);
}

typedef enum { AT_MIDDLE, AT_LOW_CORNER, AT_HIGH_CORNER } CellPlace;

static void sample(RangeSearch *search, const SearchCell *cell, CellPlace place) {
    SearchCell *point = cell_new(search, cell);
    for (size_t i = 0; i < point->leaves; i++) {
        Hull *side = &point->box[i];
        if (place == AT_MIDDLE)
            hull_split_point(&side->low, &cell->box[i]);
        else if (place == AT_HIGH_CORNER)
            fmpq_set(&side->low, &side->high);
        fmpq_set(&side->high, &side->low);
    }
    g_auto(Hull) value = HULL_ZERO;
    enclose(search, &value, point);
    if (cell->serial == 0 && place == AT_MIDDLE)
        hull_copy(&search->seen, &value);
    hull_include(&search->seen, &value);
    cell_free(point);
}

// Halves the side that raises the bounds most; among equals the sides take turns.
static void split(RangeSearch *search, const SearchCell *cell, SearchCell *halves[2]) {
    g_auto(Rational) score = RATIONAL_ZERO, best = RATIONAL_ZERO;
    for (size_t turn = 0; turn < cell->leaves; turn++) {
        size_t side = (cell->depth + turn) % cell->leaves;
        SearchCell *tried[] = {cell_new(search, cell), cell_new(search, cell)};
        hull_split_point(&tried[0]->box[side].high, &cell->box[side]);
        fmpq_set(&tried[1]->box[side].low, &tried[0]->box[side].high);
        bound_cell(search, tried[0]);
        bound_cell(search, tried[1]);
        fmpq_add(score, &tried[0]->bound, &tried[1]->bound);
        bool better = turn == 0 || fmpq_cmp(score, best) > 0;
        if (better)
            fmpq_swap(best, score);
        for (size_t i = 0; i < 2; i++) {
            g_clear_pointer(better ? &halves[i] : &tried[i], cell_free);
            if (better)
                halves[i] = tried[i];
        }
    }
}

static bool clears_floor(const RangeSearch *search, const fmpq *value) {
    return fmpq_cmp(value, &search->floor) > 0;
}

static bool is_close(const RangeSearch *search, const fmpq *bound, bool demanding) {
    g_auto(Rational) gap = RATIONAL_ZERO;
    least_of(search, gap, &search->seen);
    fmpq_sub(gap, gap, bound);
    Amount allowed = amount_shift(hull_width(&search->seen), -CLOSE_BITS);
    // Near a pole, the distance from it matters more than the spread.
    if (demanding && fmpq_is_zero(&search->floor))
        allowed = amount_min(allowed, amount_shift(amount_of_rational(bound), -2));
    return amount_at_most(amount_of_rational(gap), allowed);
}

static bool is_finished(const RangeSearch *search, const SearchCell *lowest, size_t splits,
                        bool demanding) {
    const Recipe *recipe = search->cone.recipe;
    if (!demanding || clears_floor(search, &lowest->bound))
        return splits >= BRIEF_SPLITS || !recipe_has_spare_work(recipe) ||
               is_close(search, &lowest->bound, demanding);
    g_auto(Rational) least = RATIONAL_ZERO;
    least_of(search, least, &search->seen);
    return !clears_floor(search, least) || lowest->depth >= DEEPEST_SPLIT ||
           splits * lowest->leaves >= MOST_CELLS || recipe->work > APPROX_MAX_WORK / 2;
}

static void tighten_end(RangeSearch *search, const SearchCell *whole, int sign, bool demanding) {
    search->sign = sign;
    g_autoptr(GSequence) cells = g_sequence_new(cell_free);
    SearchCell *lowest = cell_new(search, whole);
    bound_cell(search, lowest);
    g_sequence_append(cells, lowest);
    for (size_t splits = 0; !is_finished(search, lowest, splits, demanding); splits++) {
        SearchCell *halves[2] = {0};
        sample(search, lowest, AT_MIDDLE);
        split(search, lowest, halves);
        g_sequence_remove(g_sequence_get_begin_iter(cells));
        for (size_t i = 0; i < 2; i++)
            g_sequence_insert_sorted(cells, halves[i], compare_cells, NULL);
        lowest = g_sequence_get(g_sequence_get_begin_iter(cells));
    }
    Hull *range = search->cone.top->range;
    fmpq_mul_si(sign > 0 ? &range->low : &range->high, &lowest->bound, sign);
}

static void search_clear(RangeSearch *search) {
    cone_clear(&search->cone);
    hull_clear(&search->seen);
    fmpq_clear(&search->floor);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RangeSearch, search_clear)

static bool meets(const RangeSearch *search, const Hull *values, ArgumentNeed demand) {
    return demand == DEMAND_NOTHING || clears_floor(search, &values->low) ||
           (demand == DEMAND_NONZERO && fmpq_sgn(&values->high) < 0);
}

static void search_range(RangeSearch *search, ArgumentNeed demand) {
    SearchCell *whole = cell_new(search, NULL);
    sample(search, whole, AT_MIDDLE);
    sample(search, whole, AT_LOW_CORNER);
    sample(search, whole, AT_HIGH_CORNER);
    int sign = demand == DEMAND_NONZERO && fmpq_sgn(&search->seen.high) < 0 ? -1 : 1;
    tighten_end(search, whole, -sign, false);
    tighten_end(search, whole, sign, demand != DEMAND_NOTHING);
    cell_free(whole);
}

DemandResult subdivide_for(Recipe *recipe, RecipeStep *step, ArgumentNeed demand, Hull *seen) {
    bool spare = recipe_has_spare_work(recipe);
    g_auto(RangeSearch) search = {.cone = {0}, .seen = HULL_ZERO, .floor = {0, 1}};
    if (demand == DEMAND_NONNEGATIVE) {
        Amount size = hull_magnitude(step->range);
        Amount scale = amount_is_zero(size) ? amount_of(1) : amount_min(size, amount_of(1));
        amount_to_rational(&search.floor, amount_shift(scale, -ROUNDING_BITS));
        fmpq_neg(&search.floor, &search.floor);
    }
    bool met = meets(&search, step->range, demand);
    if (met && (step->refined || !spare))
        return DEMAND_MET;
    step->refined = true;
    search.cone = cone_of(recipe, step, step->pivot == step ? NULL : step->pivot);
    if (!search.cone.tree && (!met || search.cone.leaves->len <= BRIEF_LEAVES))
        search_range(&search, demand);
    else
        hull_copy(&search.seen, step->range);
    if (meets(&search, step->range, demand))
        return DEMAND_MET;
    // The range of a leaf other than an input may hold values that never occur.
    bool reached = search.cone.leaves->len == 0 || cone_leaf(&search.cone, 0)->kind == RECIPE_INPUT;
    if (!reached) {
        g_auto(Cone) below = cone_of(recipe, step->pivot, NULL);
        reached = below.tree;
    }
    hull_copy(seen, &search.seen);
    return reached && !meets(&search, &search.seen, demand) ? DEMAND_BROKEN : DEMAND_UNKNOWN;
}

void subdivide_range(Recipe *recipe, RecipeStep *step) {
    subdivide_for(recipe, step, DEMAND_NOTHING, NULL);
}
