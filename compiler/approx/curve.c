// Chooses by cost. A table needs about sqrt(1 / tolerance) neurons and polynomials about
// log(1 / tolerance)^2; folding takes log2(n) layers to bring n half waves down to one.
#include "approx/curve.h"

#include "approx/limits.h"
#include "approx/quadratic.h"
#include "numeric/rational.h"

enum {
    SMALL_TABLE = 40,   // no polynomial is cheaper than this
    WIDEST_UNFOLDED = 3 // in folds: past 2^3 half waves, folding always wins
};

// With n tents, w = p hat^n((x - start) / (2^n p)) is a triangle wave in [0, p], where p is near
// pi. The function is cos(w), or cos(p - w) if the start is a trough.
struct WaveFold {
    const fmpq *start, *half_period;
    slong tents;
    bool trough;
};

bool curve_cover(const CurveRequest *request, CellVisitor *visit, void *data) {
    Interval cell = cone_leaf(request->cone, 0)->range;
    const Recipe *recipe = request->cone->recipe;
    size_t deepest = 2 * APPROX_MAX_EXPONENT;
    g_autoptr(Arena) arena = arena_new();
    GPtrArray *ends = arena_pointer_array(arena); // of the cells to come
    while (ends->len < deepest && recipe->work <= recipe->work_limit) {
        CellVerdict verdict = visit(data, cell);
        if (verdict == CELL_GIVE_UP || (verdict == CELL_TAKEN && ends->len == 0))
            return verdict == CELL_TAKEN;
        if (verdict == CELL_TAKEN) {
            cell = interval_closed(cell.high, g_ptr_array_steal_index(ends, ends->len - 1));
        } else {
            g_ptr_array_add(ends, (gpointer)cell.high);
            cell.high = hull_split_point(arena, cell);
        }
    }
    return false;
}

// Twice the bits of the result, since a square root halves those of its argument.
static slong working_bits(const Cone *cone, Amount tolerance) {
    Amount largest = hull_magnitude(cone_leaf(cone, 0)->range);
    for (size_t i = 0; i < cone->steps->len; i++) {
        const RecipeStep *step = g_ptr_array_index(cone->steps, i);
        largest = amount_max(largest, hull_magnitude(step->range));
    }
    return 64 + 2 * amount_bits_between(amount_add(largest, amount_of(1)),
                                        amount_min(tolerance, amount_of(1)));
}

static CurveFit fit_unfolded(Recipe *recipe, RecipeStep *top, const RecipeStep *argument,
                             Amount tolerance, bool sketch) {
    g_auto(Cone) cone = cone_of(recipe, top, argument);
    CurveRequest request = {&cone, tolerance, working_bits(&cone, tolerance), true};
    CurveFit table = table_fit(&request);
    CurveFit spline = table.cost > SMALL_TABLE ? spline_fit(&request, table.cost) : NO_CURVE;
    if (spline.cost < table.cost)
        return spline;
    if (table.cost > APPROX_MAX_KNOTS)
        return NO_CURVE;
    request.sketch = sketch;
    return sketch ? table : table_fit(&request);
}

// Sets *error, which is under a 64th of the tolerance: the phase is off by |p - pi| for each half
// wave from 0.
static WaveFold *fold_new(Arena *arena, ScalarOp kind, Interval range, Amount tolerance,
                          Amount *error) {
    Amount half_waves = amount_add(hull_magnitude(range), amount_of(4));
    slong bits = 10 + amount_bits_between(half_waves, amount_min(tolerance, amount_of(1)));
    g_auto(Ball) ball = BALL_ZERO;
    g_auto(Rational) count = RATIONAL_ZERO;
    fmpq *p = arena_rationals(arena, 2), *start = p + 1;
    arb_const_pi(ball, bits + 8);
    Interval pi = interval_of_ball(arena, ball, bits + 8);
    dyadic_shorten(p, pi.high, bits, true);
    *error = amount_times(half_waves, hull_width(interval_closed(pi.low, p)));

    // The crests and troughs are at (k + phase) p.
    const fmpq phase = {kind == SCALAR_SIN, kind == SCALAR_SIN ? 2 : 1};
    fmpq_div(start, range.low, p);
    fmpq_sub(start, start, &phase);
    dyadic_round(start, start, 0, false);
    WaveFold *fold = ARENA_NEW(arena, WaveFold, 1);
    *fold = (WaveFold){start, p, .trough = fmpz_is_odd(fmpq_numref(start))};
    fmpq_add(start, start, &phase);
    fmpq_mul(start, start, p);
    fmpq_sub(count, range.high, start);
    fmpq_div(count, count, p);
    fold->tents = amount_bits_between(amount_of_rational(count), amount_of(1));
    return fold;
}

static CurveFit fit_half_wave(Recipe *recipe, const WaveFold *fold, Amount tolerance, bool sketch) {
    RecipeStep angle = {.kind = SCALAR_INPUT,
                        .range = interval_closed(EXACT_ZERO, fold->half_period)};
    RecipeStep cosine = {
        .kind = SCALAR_COS, .count = 1, .operands = &(RecipeStep *){&angle}, .range = HULL_UNIT};
    return fit_unfolded(recipe, &cosine, &angle, tolerance, sketch);
}

static CurveFit fit_folded(Recipe *recipe, const WaveFold *fold, Amount fold_error,
                           Amount tolerance, bool sketch) {
    CurveFit curve = fit_half_wave(recipe, fold, amount_left(tolerance, fold_error), sketch);
    if (curve.cost == SIZE_MAX)
        return curve;
    curve.fold = fold;
    curve.error = amount_add(curve.error, fold_error);
    curve.cost += fold->tents * (2 + LAYER_COST);
    return curve;
}

CurveFit curve_fit(Recipe *recipe, RecipeStep *top, const RecipeStep *argument, Amount tolerance,
                   bool sketch) {
    bool wave =
        (top->kind == SCALAR_SIN || top->kind == SCALAR_COS) && top->operands[0] == argument;
    if (!wave)
        return fit_unfolded(recipe, top, argument, tolerance, sketch);
    Amount error;
    const WaveFold *fold = fold_new(recipe->arena, top->kind, argument->range, tolerance, &error);
    // A fold must save a quarter of the cost, for its layers make every other value travel too.
    if (fold->tents == 0 || (fold->tents <= WIDEST_UNFOLDED &&
                             fit_unfolded(recipe, top, argument, tolerance, true).cost / 4 <=
                                 fit_folded(recipe, fold, error, tolerance, true).cost / 3))
        return fit_unfolded(recipe, top, argument, tolerance, sketch);
    return fit_folded(recipe, fold, error, tolerance, sketch);
}

static const Signal *fold_signal(Circuit *circuit, const WaveFold *fold, const Signal *argument) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    rational_shift(weight, fold->half_period, fold->tents);
    const Signal *rising, *wave = circuit_rescale(circuit, argument, fold->start, weight);
    for (slong i = 0; i < fold->tents; i++)
        wave = circuit_tent(circuit, wave, &rising);
    fmpq_inv(weight, fold->half_period);
    if (fold->trough)
        fmpq_neg(weight, weight);
    return circuit_rescale(circuit, wave, &(fmpq){fold->trough, 1}, weight);
}

void curve_add(Circuit *circuit, Signal *sum, const CurveFit *curve, const Signal *argument) {
    if (curve->fold)
        argument = fold_signal(circuit, curve->fold, argument);
    if (curve->table)
        table_add(circuit, sum, curve->table, argument);
    else
        spline_add(circuit, sum, curve->spline, argument);
}
