// Each part of a formula is followed as x moves on by 2 pi: it gains a constant, or changes sign.
// A sine, cosine or `mod` absorbs a gain of whole periods, and an even function a change of sign.
#include "approx/period.h"

enum { MOST_PARTS = 20000, MOST_MODS = 64 };

// f(x + 2 pi) is -f(x) if it `flips`, and else f(x) + gain. Nothing is known if `gain` is NULL.
typedef struct {
    const Formula *gain;
    bool flips;
} PeriodTurn;

typedef struct {
    Algebra *algebra;
    const Formula *x, *zero, *pi;
    size_t parts;
} PeriodWalk;

static const PeriodTurn UNKNOWN = {0};

static PeriodTurn turn_of(PeriodWalk *walk, const Formula *f);

static bool has_no_gain(PeriodTurn turn) {
    return turn.gain && formula_is_zero(turn.gain);
}

static PeriodTurn turn_of_sum(PeriodWalk *walk, const Formula *f) {
    PeriodTurn sum = turn_of(walk, f->args[0]);
    for (size_t i = 1; sum.gain && i < f->count; i++) {
        PeriodTurn term = turn_of(walk, f->args[i]);
        if (!term.gain || term.flips != sum.flips)
            return UNKNOWN;
        sum.gain = formula_add(walk->algebra, sum.gain, term.gain);
    }
    return sum;
}

// A factor may gain only if the others are constant.
static PeriodTurn turn_of_product(PeriodWalk *walk, const Formula *f) {
    const Formula *gain = formula_integer(walk->algebra, 1);
    size_t varying = 0;
    bool flips = false, gains = false;
    for (size_t i = 0; i < f->count; i++) {
        PeriodTurn factor = turn_of(walk, f->args[i]);
        if (!factor.gain)
            return UNKNOWN;
        bool varies = formula_depends_on(f->args[i], walk->x);
        gain = formula_multiply(walk->algebra, gain, varies ? factor.gain : f->args[i]);
        varying += varies;
        flips ^= factor.flips;
        gains |= !has_no_gain(factor);
    }
    return gains && varying > 1 ? UNKNOWN : (PeriodTurn){gains ? gain : walk->zero, flips};
}

static bool gains_whole(PeriodWalk *walk, PeriodTurn turn, const Formula *unit, slong *times) {
    return turn.gain && formula_get_integer(formula_divide(walk->algebra, turn.gain, unit), times);
}

static PeriodTurn turn_of_wave(PeriodWalk *walk, const Formula *f) {
    PeriodTurn phase = turn_of(walk, f->args[0]);
    slong halves = 0;
    if (!gains_whole(walk, phase, walk->pi, &halves))
        return UNKNOWN;
    return (PeriodTurn){walk->zero, phase.flips ? f->kind == FORMULA_SIN : halves % 2 != 0};
}

static PeriodTurn turn_of_mod(PeriodWalk *walk, const Formula *f) {
    PeriodTurn dividend = turn_of(walk, f->args[0]);
    slong periods = 0;
    bool repeats = !dividend.flips && formula_is_closed(f->args[1]) &&
                   gains_whole(walk, dividend, f->args[1], &periods);
    return repeats ? (PeriodTurn){walk->zero, false} : UNKNOWN;
}

static PeriodTurn turn_of_symmetric(PeriodWalk *walk, const Formula *operand, bool odd) {
    PeriodTurn turn = turn_of(walk, operand);
    return has_no_gain(turn) ? (PeriodTurn){walk->zero, odd && turn.flips} : UNKNOWN;
}

static PeriodTurn turn_of(PeriodWalk *walk, const Formula *f) {
    slong exponent = 0;
    if (!formula_depends_on(f, walk->x))
        return (PeriodTurn){walk->zero, false};
    if (f == walk->x)
        return (PeriodTurn){formula_add(walk->algebra, walk->pi, walk->pi), false};
    if (++walk->parts > MOST_PARTS || formula_binds(f))
        return UNKNOWN;
    if (f->kind == FORMULA_ADD)
        return turn_of_sum(walk, f);
    if (f->kind == FORMULA_MULTIPLY)
        return turn_of_product(walk, f);
    if (f->kind == FORMULA_SIN || f->kind == FORMULA_COS)
        return turn_of_wave(walk, f);
    if (f->kind == FORMULA_MOD)
        return turn_of_mod(walk, f);
    if (f->kind == FORMULA_ABS || f->kind == FORMULA_TANH)
        return turn_of_symmetric(walk, f->args[0], f->kind == FORMULA_TANH);
    if (f->kind == FORMULA_POWER && formula_get_integer(f->args[1], &exponent))
        return turn_of_symmetric(walk, f->args[0], exponent % 2 != 0);
    for (size_t i = 0; i < f->count; i++) {
        PeriodTurn operand = turn_of(walk, f->args[i]);
        if (!has_no_gain(operand) || operand.flips)
            return UNKNOWN;
    }
    return (PeriodTurn){walk->zero, false};
}

bool period_is_two_pi(Algebra *algebra, const Formula *g, const Formula *x) {
    PeriodWalk walk = {algebra, x, formula_integer(algebra, 0), formula_pi(algebra), 0};
    PeriodTurn turn = turn_of(&walk, g);
    return has_no_gain(turn) && !turn.flips;
}

// `done` maps parts to what they become, and gains an entry for each part that depends on x.
static const Formula *replace_parts(Algebra *algebra, const Formula *f, const Formula *x,
                                    GHashTable *done) {
    const Formula *result = g_hash_table_lookup(done, f);
    if (result || f == x || !formula_depends_on(f, x))
        return result ? result : f;
    if (formula_binds(f))
        return formula_undefined(algebra, "it binds a variable");
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    for (size_t i = 0; i < f->count; i++)
        formulas_add(operands, replace_parts(algebra, f->args[i], x, done));
    result = formula_rebuild(algebra, f, (const Formula *const *)operands->pdata);
    g_hash_table_insert(done, (gpointer)f, (gpointer)result);
    return result;
}

static const Formula *with_part(Algebra *algebra, const Formula *g, const Formula *x,
                                const Formula *part, const Formula *value) {
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(done, (gpointer)part, (gpointer)value);
    return replace_parts(algebra, g, x, done);
}

// With a linear dividend the jumps are apart, and each is between 0 and the divisor.
static bool hides_jump(Algebra *algebra, const Formula *g, const Formula *x, const Formula *mod) {
    const Formula *slope = NULL, *rest = NULL;
    if (!formula_is_closed(mod->args[1]) || !split_linear(algebra, mod->args[0], x, &slope, &rest))
        return false;
    const Formula *after = with_part(algebra, g, x, mod, formula_integer(algebra, 0));
    return after->kind != FORMULA_UNDEFINED && after == with_part(algebra, g, x, mod, mod->args[1]);
}

bool period_wraps_continuously(Algebra *algebra, const Formula *g, const Formula *x) {
    g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
    if (replace_parts(algebra, g, x, parts)->kind == FORMULA_UNDEFINED)
        return false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, parts);
    size_t mods = 0;
    for (gpointer key = NULL; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const Formula *part = key;
        if (part->kind == FORMULA_MOD && (++mods > MOST_MODS || !hides_jump(algebra, g, x, part)))
            return false;
    }
    return true;
}
