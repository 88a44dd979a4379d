// `_if_periodic(g, kappa, C, target)` asks that g have period 2 pi and slope at most kappa, with
// |g| <= C * kappa and |g(0)| <= 2 * kappa. The period is read off g's formula; the rest is
// enclosed.
#include "elaborate/hypotheses.h"

#include "approx/period.h"
#include "approx/slope.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "symbolic/interval.h"

// Enclosures can't settle a slope of exactly kappa, and need not. Interpolating a function of slope
// L * kappa errs by at most L / 2 of the share of eps that the lemmas give it, so their bounds hold
// for any L up to 4/3.
static const fmpq SPARE_SLOPE = {65, 64};

static const fmpq ONE_PERIOD = {44, 7}; // a little more than 2 pi

typedef struct {
    const Formula *g, *x; // g is NULL if the function has no formula
    const Formula *kappa, *height;
} GivenWave;

// The variable is free like a family's parameter, but nothing is proved about it.
static const Formula *formula_at(Evaluator *ev, const Goal *g, const Formula *x) {
    if (g->function.value.kind != VALUE_FUNCTION)
        return NULL;
    Context outer = context_enter(ev);
    ev->context.family = true;
    Attempt attempt = attempt_begin(ev, BUDGET_FAMILY_STEPS, true);
    Value input = value_of(VALUE_NUMBER, x);
    const List *outputs = goal_apply(ev, g, &input, 1);
    attempt_end(ev, attempt);
    ev->context = outer;
    bool single = outputs && outputs->count == 1 && outputs->items[0].kind == VALUE_NUMBER;
    return single ? outputs->items[0].formula : NULL;
}

static const fmpq *least_value(Evaluator *ev, const Formula *number) {
    const fmpq *low = formula_interval(ev->algebra, number, guards_known(ev)).low;
    return low && fmpq_sgn(low) > 0 ? low : NULL;
}

static SlopeFinding enclose_wave(Evaluator *ev, GivenWave wave, double *where) {
    const fmpq *kappa = least_value(ev, wave.kappa), *height = least_value(ev, wave.height);
    if (!wave.g || !kappa || !height)
        return SLOPE_UNKNOWN;
    g_auto(Rational) steepness = RATIONAL_ZERO;
    fmpq_mul(steepness, kappa, &SPARE_SLOPE);
    SlopeFinding finding = slope_search(wave.g, wave.x, &ONE_PERIOD, height, steepness, where);
    // A bound that was rounded down, or is free, may be larger than the one that was broken.
    bool exact = wave.kappa->kind == FORMULA_NUMBER && wave.height->kind == FORMULA_NUMBER;
    return finding == SLOPE_WITHIN || exact ? finding : SLOPE_UNKNOWN;
}

static bool starts_low(Evaluator *ev, GivenWave wave) {
    Algebra *algebra = ev->algebra;
    const Formula *start = formula_replace(algebra, wave.g, wave.x, formula_integer(algebra, 0));
    const Formula *low = formula_at_most(algebra, formula_unary(algebra, FORMULA_ABS, start),
                                         formula_add(algebra, wave.kappa, wave.kappa));
    return guards_decide(ev, low)->kind == FORMULA_TRUE;
}

// Those that are not proved, in words; NULL if all are.
static const char *open_hypotheses(Evaluator *ev, GivenWave wave, SlopeFinding finding) {
    bool periodic = wave.g && period_is_two_pi(ev->algebra, wave.g, wave.x);
    bool bounded = finding == SLOPE_WITHIN && starts_low(ev, wave) &&
                   period_wraps_continuously(ev->algebra, wave.g, wave.x);
    if (bounded)
        return periodic ? NULL : "g has period 2*pi";
    return arena_printf(ev->arena, "g has %sslope at most %s, abs(g) <= %s and abs(g(0)) <= %s",
                        periodic ? "" : "period 2*pi, ", number_text(ev, wave.kappa),
                        number_text(ev, wave.height),
                        number_text(ev, formula_add(ev->algebra, wave.kappa, wave.kappa)));
}

static bool settle_periodic(Evaluator *ev, const Node *target, const Scope *scope,
                            Promise *promise) {
    Goal *g = goal_new(ev, evaluate_operand(ev, target->children[1], scope));
    const Formula *kappa = as_number(ev, evaluate_operand(ev, target->children[2], scope));
    const Formula *C = as_number(ev, evaluate_operand(ev, target->children[3], scope));
    if (!g || !kappa || !C)
        return false;
    GivenWave wave = {.kappa = kappa, .height = formula_multiply(ev->algebra, C, kappa)};
    wave.x = formula_variable(ev->algebra, "x", SORT_REAL);
    wave.g = formula_at(ev, g, wave.x);
    double where = 0;
    SlopeFinding finding = enclose_wave(ev, wave, &where);
    if (finding == SLOPE_TOO_STEEP || finding == SLOPE_TOO_LARGE)
        return fail_here(ev, target->span,
                         "'%s' requires g to be no %s than %s, but that fails at x = %.6g",
                         promise->name, finding == SLOPE_TOO_STEEP ? "steeper" : "larger",
                         number_text(ev, finding == SLOPE_TOO_STEEP ? kappa : wave.height), where);
    promise->assumes = open_hypotheses(ev, wave, finding);
    if (promise->assumes)
        promise->standing = STANDING_CLAIMED;
    return true;
}

static bool is_call_of(const Node *node, const char *name) {
    return node->kind == NODE_CALL && node->children[0]->kind == NODE_NAME &&
           g_str_equal(node->children[0]->name, name);
}

bool hypotheses_settle(Evaluator *ev, const Node *target, const Scope *scope, Promise *promise) {
    return !is_call_of(target, "_if_periodic") || settle_periodic(ev, target, scope, promise);
}
