// A search through cases, led by the point of the linear relaxation: only a disjunction that the
// point breaks is split, and when it breaks none, lemmas that it does break are added. Each fact
// knows the choices that it rests on, so a contradiction jumps back over those that played no part.
#include "symbolic/cases.h"

#include "symbolic/algebra.h"

enum { CHOICE_WORDS = 4, MAX_CHOICES = 64 * CHOICE_WORDS, STEPS_FOR_A_CONDITION = 30 };

typedef struct {
    uint64_t words[CHOICE_WORDS];
} Choices;

typedef struct {
    const Formula *condition;
    Choices reasons;
    bool derived; // from a lemma
} Disjunction;

typedef struct {
    Relaxation *relaxation;
    GArray *reasons;      // Choices, for each fact of the relaxation
    GArray *disjunctions; // that are in force
    GPtrArray *lemmas;    // which hold in every case
    GArray *culprits;
    guint rounds;
    bool contradicted;
    Choices conflict; // that the contradiction rests on
} Cases;

static Choices joined(Choices a, Choices b) {
    for (size_t i = 0; i < CHOICE_WORDS; i++)
        a.words[i] |= b.words[i];
    return a;
}

// Whatever it can't read, it leaves out, which only makes a contradiction harder to find.
static void assume(Cases *cases, const Formula *x, Choices reasons, bool derived) {
    Algebra *algebra = cases->relaxation->algebra;
    cases->relaxation->steps -= STEPS_FOR_A_CONDITION;
    if (cases->relaxation->steps < 0)
        return;
    if (formula_is_inequality(x)) {
        relaxation_push(cases->relaxation, x, derived);
        g_array_append_val(cases->reasons, reasons);
    } else if (x->kind == FORMULA_IS_ZERO) {
        assume(cases, formula_between(algebra, algebra->zero, x->args[0], algebra->zero), reasons,
               derived);
    } else if (x->kind == FORMULA_NOT && x->args[0]->kind == FORMULA_IS_ZERO) {
        const Formula *difference = x->args[0]->args[0];
        assume(cases,
               formula_or(algebra, formula_less(algebra, difference, algebra->zero),
                          formula_less(algebra, algebra->zero, difference)),
               reasons, derived);
    } else if (x->kind == FORMULA_AND) {
        for (size_t i = 0; i < x->count; i++)
            assume(cases, x->args[i], reasons, derived);
    } else if (x->kind == FORMULA_OR) {
        g_array_append_vals(cases->disjunctions, &(Disjunction){x, reasons, derived}, 1);
    } else if (x->kind == FORMULA_FALSE) {
        cases->contradicted = true;
        cases->conflict = reasons;
    }
}

static SimplexAnswer check(Cases *cases) {
    if (cases->contradicted)
        return SIMPLEX_INFEASIBLE;
    SimplexAnswer answer = simplex_check(cases->relaxation->simplex, cases->culprits);
    cases->conflict = (Choices){0};
    for (guint i = 0; answer == SIMPLEX_INFEASIBLE && i < cases->culprits->len; i++)
        cases->conflict =
            joined(cases->conflict, g_array_index(cases->reasons, Choices,
                                                  g_array_index(cases->culprits, guint, i)));
    return answer;
}

// Drops the alternatives that are the very opposite of a fact.
static Disjunction narrowed(Cases *cases, Disjunction wide) {
    Relaxation *relaxation = cases->relaxation;
    Operands parts = operands_of(FORMULA_OR, &wide.condition);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (size_t i = 0; i < parts.count; i++) {
        guint fact = 0;
        relaxation->steps -= STEPS_FOR_A_CONDITION;
        if (formula_is_inequality(parts.items[i]) &&
            g_ptr_array_find(relaxation->facts, formula_not(relaxation->algebra, parts.items[i]),
                             &fact))
            wide.reasons = joined(wide.reasons, g_array_index(cases->reasons, Choices, fact));
        else
            formulas_add(kept, parts.items[i]);
    }
    wide.condition = formula_apply_list(relaxation->algebra, FORMULA_OR, kept);
    return wide;
}

// A condition that the point breaks; NULL if none was found.
static Disjunction find_broken(Cases *cases) {
    Relaxation *relaxation = cases->relaxation;
    for (guint i = cases->disjunctions->len; i-- > 0;) {
        Disjunction next = g_array_index(cases->disjunctions, Disjunction, i);
        if (!relaxation_satisfies(relaxation, next.condition))
            return narrowed(cases, next);
    }
    for (guint i = 0;; i++) {
        if (i == cases->lemmas->len)
            relaxation_refine(relaxation, cases->lemmas, ++cases->rounds);
        if (i == cases->lemmas->len)
            return (Disjunction){0};
        if (!relaxation_satisfies(relaxation, cases->lemmas->pdata[i]))
            return narrowed(cases,
                            (Disjunction){.condition = cases->lemmas->pdata[i], .derived = true});
    }
}

static bool refute(Cases *cases, guint depth);

// Whether the choice leads to a contradiction; if so it is taken back.
static bool refute_choice(Cases *cases, Disjunction choice, guint depth) {
    guint facts = cases->reasons->len, disjunctions = cases->disjunctions->len;
    assume(cases, choice.condition, choice.reasons, choice.derived);
    if (!refute(cases, depth + 1))
        return false;
    for (guint i = cases->reasons->len; i > facts; i--) {
        if (cases->relaxation->steps < 0)
            return false;
        relaxation_pop(cases->relaxation);
    }
    g_array_set_size(cases->reasons, facts);
    g_array_set_size(cases->disjunctions, disjunctions);
    cases->contradicted = false;
    return true;
}

static bool refute(Cases *cases, guint depth) {
    Algebra *algebra = cases->relaxation->algebra;
    SimplexAnswer answer = SIMPLEX_UNSETTLED;
    while (depth < MAX_CHOICES && (answer = check(cases)) == SIMPLEX_FEASIBLE) {
        Disjunction broken = find_broken(cases);
        const Formula *either = broken.condition;
        if (!either)
            return false;
        if (either->kind != FORMULA_OR) {
            assume(cases, either, broken.reasons, broken.derived);
            continue;
        }
        Choices itself = {0};
        itself.words[depth / 64] = (uint64_t)1 << depth % 64;
        if (!refute_choice(cases, (Disjunction){either->args[0], itself, broken.derived}, depth))
            return false;
        Choices reasons = cases->conflict;
        if (!(reasons.words[depth / 64] & itself.words[depth / 64]))
            return true;
        reasons.words[depth / 64] ^= itself.words[depth / 64];
        if (formula_is_inequality(either->args[0]))
            assume(cases, formula_not(algebra, either->args[0]), reasons, broken.derived);
        assume(cases, formula_apply(algebra, FORMULA_OR, either->args + 1, either->count - 1),
               joined(reasons, broken.reasons), broken.derived);
    }
    return answer == SIMPLEX_INFEASIBLE;
}

bool cases_exclude(Relaxation *relaxation, const GPtrArray *conditions) {
    g_autoptr(GArray) reasons = g_array_new(FALSE, FALSE, sizeof(Choices));
    g_autoptr(GArray) disjunctions = g_array_new(FALSE, FALSE, sizeof(Disjunction));
    g_autoptr(GPtrArray) lemmas = g_ptr_array_new();
    g_autoptr(GArray) culprits = g_array_new(FALSE, FALSE, sizeof(guint));
    Cases cases = {.relaxation = relaxation,
                   .reasons = reasons,
                   .disjunctions = disjunctions,
                   .lemmas = lemmas,
                   .culprits = culprits};
    // The newest disjunction is split first, and the first conditions matter most.
    for (guint i = conditions->len; i-- > 0;)
        assume(&cases, conditions->pdata[i], (Choices){0}, false);
    return refute(&cases, 0);
}
