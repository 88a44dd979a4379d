// Each rounded logarithm becomes a whole variable, and so does its power of two. What ties those to
// the argument and to one another is linear, so the steps of a halving recursion are too.
#include "symbolic/octaves.h"

#include "symbolic/algebra.h"
#include "symbolic/prove.h"
#include "symbolic/rewrite.h"

enum {
    MAX_LOGARITHMS = 5,
    MAX_OCTAVES_APART = 2, // of two logarithms that are related exactly
};

// A variable for a rounded logarithm k, and one for 2^(k - 1), of which nothing is said if k < 1.
typedef struct {
    const Formula *atom, *k, *half;
} Octave;

typedef struct {
    Algebra *algebra;
    const Formula *facts;
    size_t count;
    Octave octaves[MAX_LOGARITHMS];
} Octaves;

static void state(Octaves *all, const Formula *premise, const Formula *fact) {
    all->facts =
        formula_and(all->algebra, all->facts, formula_implies(all->algebra, premise, fact));
}

static const Formula *times(Algebra *algebra, slong factor, const Formula *x) {
    return formula_multiply(algebra, formula_integer(algebra, factor), x);
}

static void relate_octaves(Octaves *all, Octave a, Octave b) {
    Algebra *algebra = all->algebra;
    const Formula *both = formula_and(algebra, formula_less(algebra, algebra->zero, a.k),
                                      formula_less(algebra, algebra->zero, b.k));
    for (slong gap = -MAX_OCTAVES_APART + 1; gap <= MAX_OCTAVES_APART; gap++)
        state(all,
              formula_and(algebra, both,
                          formula_at_most(algebra, formula_offset(algebra, b.k, gap), a.k)),
              formula_at_most(algebra, times(algebra, 1 << MAX(gap, 0), b.half),
                              times(algebra, 1 << MAX(-gap, 0), a.half)));
}

// ceil(log2(y)) = k says 2^(k - 1) < y <= 2^k, and floor(log2(y)) = k says 2^k <= y < 2^(k + 1).
static void describe_octave(Octaves *all, Octave octave) {
    Algebra *algebra = all->algebra;
    const Formula *y = octave.atom->args[0]->args[0], *k = octave.k, *one = algebra->one;
    bool up = octave.atom->kind == FORMULA_CEIL;
    const Formula *(*below)(Algebra *, const Formula *, const Formula *) =
        up ? formula_less : formula_at_most;
    const Formula *large = below(algebra, formula_integer(algebra, up ? 1 : 2), y);
    const Formula *facts[] = {
        formula_at_most(algebra, one, k), formula_at_most(algebra, k, octave.half),
        formula_implies(algebra, formula_at_most(algebra, k, one),
                        formula_at_most(algebra, octave.half, one)),
        below(algebra, times(algebra, up ? 1 : 2, octave.half), y),
        formula_not(algebra, below(algebra, times(algebra, up ? 2 : 4, octave.half), y))};
    state(all, large, formula_apply(algebra, FORMULA_AND, facts, G_N_ELEMENTS(facts)));
    state(all, formula_and(algebra, formula_at_most(algebra, one, y), formula_not(algebra, large)),
          formula_equal(algebra, k, algebra->zero));
    for (size_t i = 0; i < all->count; i++) {
        relate_octaves(all, octave, all->octaves[i]);
        relate_octaves(all, all->octaves[i], octave);
    }
}

static const Formula *name_logarithm(void *data, const Formula *part) {
    Octaves *all = data;
    if (formula_is_closed(part) || formula_binds(part))
        return part;
    if ((part->kind != FORMULA_CEIL && part->kind != FORMULA_FLOOR) ||
        part->args[0]->kind != FORMULA_LOG2 || all->count == MAX_LOGARITHMS)
        return NULL;
    Octave octave = {part, formula_variable(all->algebra, "k", SORT_INT),
                     formula_variable(all->algebra, "h", SORT_INT)};
    describe_octave(all, octave);
    all->octaves[all->count++] = octave;
    return octave.k;
}

// 2^(c * k) in terms of the half, where k is at least 0.
static const Formula *name_power(void *data, const Formula *part) {
    Octaves *all = data;
    Algebra *algebra = all->algebra;
    if (part->kind != FORMULA_POWER || part->args[0] != algebra->two)
        return formula_binds(part) ? part : NULL;
    for (size_t i = 0; i < all->count; i++) {
        Octave octave = all->octaves[i];
        const Formula *multiple = formula_divide(algebra, part->args[1], octave.k);
        if (!formula_is_whole_number(multiple))
            continue;
        const Formula *name = formula_variable(algebra, "p", SORT_REAL);
        state(all, formula_less(algebra, algebra->zero, octave.k),
              formula_equal(algebra, name,
                            formula_power(algebra, times(algebra, 2, octave.half), multiple)));
        state(all, formula_equal(algebra, algebra->zero, octave.k),
              formula_equal(algebra, name, algebra->one));
        return name;
    }
    return NULL;
}

bool octaves_prove(Algebra *algebra, const Formula *goal, const Formula *known) {
    Octaves all = {algebra, .facts = known};
    goal = formula_rewrite(algebra, goal, name_logarithm, &all);
    goal = formula_rewrite(algebra, goal, name_power, &all);
    return all.count > 1 && formula_prove(algebra, goal, all.facts, NULL) == VERDICT_PROVED;
}
