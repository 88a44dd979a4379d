// What a relaxation forgot, given back as lemmas that its point breaks. There are only three kinds:
// a product has the sign that its factors give it, a square is not negative, and no whole number
// lies between two neighbours. All else here is the choice of factors, which can't make one false.
#include "symbolic/algebra.h"
#include "symbolic/relaxation.h"

enum {
    LEMMAS_A_ROUND = 6,
    MAX_NEW_MONOMIALS = 4, // of one lemma
    MAX_PRODUCT_TERMS = 120,
    STEPS_FOR_A_TERM = 12, // of a formula that is built
    ROUNDS_OF_PRODUCTS = 3 // of given facts, for each round that uses every kind of lemma
};

typedef struct {
    Relaxation *relaxation;
    Algebra *algebra;
    GPtrArray *wrong; // monomials that are not the product of their variables
    GPtrArray *found[MAX_NEW_MONOMIALS + 1]; // lemmas, by how many unknowns they would add
    bool given_only;                         // whether facts that come from lemmas are left out
} Refinement;

static size_t term_count(const Formula *polynomial) {
    return operands_of(FORMULA_ADD, &polynomial).count;
}

static bool wants_more(const Refinement *refinement) {
    return refinement->relaxation->steps > 0 && refinement->found[0]->len < LEMMAS_A_ROUND;
}

// NULL if it is too long.
static const Formula *product_of(Refinement *refinement, const Formula *p, const Formula *q) {
    Relaxation *relaxation = refinement->relaxation;
    size_t terms = term_count(p) * term_count(q);
    uint64_t key = (uint64_t)MIN(p->id, q->id) << 32 | MAX(p->id, q->id);
    const Formula *product = g_hash_table_lookup(relaxation->products, &key);
    relaxation->steps--;
    if (!product && terms <= MAX_PRODUCT_TERMS) {
        product = formula_multiply(refinement->algebra, p, q);
        relaxation->steps -= (int64_t)terms * STEPS_FOR_A_TERM;
        g_hash_table_insert(relaxation->products, g_memdup2(&key, sizeof key), (gpointer)product);
    }
    return product && product->kind != FORMULA_UNDEFINED ? product : NULL;
}

static size_t count_new_monomials(const Refinement *refinement, const Formula *polynomial) {
    Operands terms = operands_of(FORMULA_ADD, &polynomial);
    size_t count = 0;
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *monomial = monomial_part(refinement->algebra, terms.items[i]);
        count += monomial->count > 0 &&
                 !g_hash_table_contains(refinement->relaxation->unknowns, monomial);
    }
    refinement->relaxation->steps -= (int64_t)terms.count;
    return count;
}

static void offer(Refinement *refinement, const Formula *lemma, size_t novelty) {
    GPtrArray *list = refinement->found[novelty];
    if (!relaxation_satisfies(refinement->relaxation, lemma) &&
        !g_ptr_array_find(list, lemma, NULL))
        formulas_add(list, lemma);
}

static const Formula *has_sign(Refinement *refinement, const Formula *x, int sign, bool strict) {
    refinement->relaxation->steps -= (int64_t)term_count(x) * STEPS_FOR_A_TERM;
    return formula_unary(refinement->algebra, strict ? FORMULA_IS_POSITIVE : FORMULA_IS_NONNEGATIVE,
                         sign > 0 ? x : formula_negate(refinement->algebra, x));
}

// The rule of signs for p * q, if the point breaks it. `p_sign` is 0 for whichever p has there.
static void try_product(Refinement *refinement, const Formula *p, int p_sign, const Formula *q) {
    Relaxation *relaxation = refinement->relaxation;
    Algebra *algebra = refinement->algebra;
    const Formula *product = wants_more(refinement) ? product_of(refinement, p, q) : NULL;
    size_t novelty = product ? count_new_monomials(refinement, product) : SIZE_MAX;
    if (novelty > MAX_NEW_MONOMIALS || refinement->found[novelty]->len >= LEMMAS_A_ROUND)
        return;
    int of_p = relaxation_sign(relaxation, p), of_q = relaxation_sign(relaxation, q);
    int seen = relaxation_sign(relaxation, product);
    if (seen == of_p * of_q)
        return;
    bool strict = seen == 0;
    for (int a = -1; a <= 1; a += 2) {
        int b = strict ? of_q : -seen * a;
        if (a * of_p < 0 || a * p_sign < 0 || b * of_q < 0)
            continue;
        const Formula *signs = p == q && !strict
                                   ? formula_bool(algebra, a == b)
                                   : formula_and(algebra, has_sign(refinement, p, a, strict),
                                                 has_sign(refinement, q, b, strict));
        offer(refinement,
              formula_implies(algebra, signs, has_sign(refinement, product, a * b, strict)),
              novelty);
    }
}

static slong degree_in(const Formula *term, const Formula *variable) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    slong degree = 0;
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        if (factor == variable)
            return 1;
        if (factor->kind == FORMULA_POWER && factor->args[0] == variable)
            formula_get_integer(factor->args[1], &degree);
    }
    return degree;
}

static bool divides(const Formula *monomial, const Formula *term) {
    for (size_t i = 0; i < monomial->variables->count; i++)
        if (degree_in(term, monomial->variables->items[i]) <
            MAX(1, degree_in(monomial, monomial->variables->items[i])))
            return false;
    return monomial->variables->count > 0;
}

// The terms that the monomial divides, over it.
static const Formula *quotient(Refinement *refinement, const Formula *polynomial,
                               const Formula *monomial) {
    Algebra *algebra = refinement->algebra;
    const Formula *inverse = formula_power(algebra, monomial, algebra->minus_one);
    Operands terms = operands_of(FORMULA_ADD, &polynomial);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *term = terms.items[i];
        const Formula *rest =
            divides(monomial, term) ? product_of(refinement, term, inverse) : NULL;
        if (rest)
            formulas_add(kept, rest);
    }
    refinement->relaxation->steps -= (int64_t)terms.count + 2 * (int64_t)kept->len + 4;
    return formula_apply_list(algebra, FORMULA_ADD, kept);
}

static const Formula *fact_at(const Refinement *refinement, guint position) {
    return ((const Formula *)refinement->relaxation->facts->pdata[position])->args[0];
}

static bool is_in_use(const Refinement *refinement, guint fact) {
    return !refinement->given_only || !g_array_index(refinement->relaxation->derived, bool, fact);
}

static bool has_monomial(Refinement *refinement, const Formula *sum, const Formula *monomial) {
    refinement->relaxation->steps--;
    return formula_depends_on(sum, monomial->variables->items[0]) &&
           !formula_is_zero(coefficient_of(refinement->algebra, sum, monomial));
}

// Multiplies a fact so that its monomial `part` becomes `whole`: by the cofactor, by a fact about
// the cofactor, or by all that goes with `part` in a fact about `whole`.
static void lift_fact(Refinement *refinement, const Formula *fact, const Formula *part,
                      const Formula *whole) {
    const Formula *cofactor = quotient(refinement, whole, part);
    if (formula_is_closed(cofactor))
        return;
    for (guint i = 0; i < refinement->relaxation->facts->len && wants_more(refinement); i++) {
        const Formula *other = fact_at(refinement, i);
        if (!is_in_use(refinement, i))
            continue;
        if (has_monomial(refinement, other, whole))
            try_product(refinement, fact, 1, quotient(refinement, other, part));
        if (has_monomial(refinement, other, cofactor))
            try_product(refinement, fact, 1, other);
    }
    try_product(refinement, fact, 1, cofactor);
}

// The point is a vertex of the facts that are tight there, so those are the ones to multiply first.
static void multiply_facts(Refinement *refinement, bool tight) {
    Relaxation *relaxation = refinement->relaxation;
    for (guint i = 0; i < relaxation->facts->len && wants_more(refinement); i++) {
        const Formula *fact = fact_at(refinement, i);
        if (!is_in_use(refinement, i) || (relaxation_sign(relaxation, fact) == 0) != tight)
            continue;
        Operands terms = operands_of(FORMULA_ADD, &fact);
        for (size_t j = 0; j < terms.count && wants_more(refinement); j++) {
            const Formula *part = monomial_part(refinement->algebra, terms.items[j]);
            relaxation->steps -= refinement->wrong->len;
            for (guint k = 0; k < refinement->wrong->len; k++)
                if (part != refinement->wrong->pdata[k] &&
                    divides(part, refinement->wrong->pdata[k]))
                    lift_fact(refinement, fact, part, refinement->wrong->pdata[k]);
        }
    }
}

// The monomial whose square this term is a multiple of, or NULL.
static const Formula *root_of(Algebra *algebra, const Formula *term) {
    const Formula *root = algebra->one;
    for (size_t i = 0; i < term->variables->count; i++) {
        const Formula *variable = term->variables->items[i];
        slong degree = degree_in(term, variable);
        if (degree == 0 || degree % 2)
            return NULL;
        root = formula_multiply(
            algebra, root, formula_power(algebra, variable, formula_integer(algebra, degree / 2)));
    }
    return root == algebra->one ? NULL : root;
}

// Takes squares out of a fact, one after another, as a proof that it is never positive would.
static void complete_squares(Refinement *refinement, const Formula *rest, int squares) {
    Algebra *algebra = refinement->algebra;
    Operands terms = operands_of(FORMULA_ADD, &rest);
    refinement->relaxation->steps -= (int64_t)terms.count;
    for (size_t i = terms.count; squares > 0 && wants_more(refinement) && i-- > 0;) {
        const Formula *term = terms.items[i], *factor = coefficient_part(algebra, term);
        const Formula *root = fmpq_sgn(factor->number) < 0 ? root_of(algebra, term) : NULL;
        if (!root)
            continue;
        const Formula *cross = quotient(refinement, formula_subtract(algebra, rest, term), root);
        const Formula *base = formula_add(
            algebra, root, formula_divide(algebra, cross, formula_add(algebra, factor, factor)));
        const Formula *square = product_of(refinement, base, base);
        if (!square)
            continue;
        try_product(refinement, base, 0, base);
        complete_squares(refinement,
                         formula_subtract(algebra, rest, formula_multiply(algebra, factor, square)),
                         squares - 1);
        return;
    }
}

// x less its value at the point.
static const Formula *centred(Refinement *refinement, const Formula *x) {
    g_auto(Rational) value = RATIONAL_ZERO;
    relaxation_value(refinement->relaxation, value, x);
    return formula_subtract(refinement->algebra, x, formula_number(refinement->algebra, value));
}

// For each way to write a wrong monomial as x * r: its sign and its order among the other multiples
// of x; or its tangent planes at the point.
static void split_monomials(Refinement *refinement, bool tangents) {
    const GPtrArray *all = refinement->relaxation->monomials;
    for (guint i = 0; i < refinement->wrong->len; i++) {
        const Formula *monomial = refinement->wrong->pdata[i];
        for (size_t j = 0; j < monomial->variables->count && wants_more(refinement); j++) {
            const Formula *x = monomial->variables->items[j];
            const Formula *rest = quotient(refinement, monomial, x);
            try_product(refinement, tangents ? centred(refinement, x) : x, 0,
                        tangents ? centred(refinement, rest) : rest);
            for (guint k = 0; !tangents && k < all->len && wants_more(refinement); k++)
                if (all->pdata[k] != monomial && divides(x, all->pdata[k]))
                    try_product(refinement, x, 0,
                                formula_subtract(refinement->algebra, rest,
                                                 quotient(refinement, all->pdata[k], x)));
        }
    }
}

// The unknown less whole multiples of the tight facts, so that the point is its maximum. Splitting
// there is Gomory's cut, which ends searches that splitting at the unknown would walk on forever.
static const Formula *tilted(Refinement *refinement, guint unknown) {
    Relaxation *relaxation = refinement->relaxation;
    Algebra *algebra = refinement->algebra;
    const Formula *form = relaxation->monomials->pdata[unknown];
    g_auto(Rational) times = RATIONAL_ZERO;
    for (guint i = 0; i < relaxation->facts->len; i++) {
        const fmpq *slope = simplex_slope(relaxation->simplex, unknown, i);
        const Formula *fact = fact_at(refinement, i);
        if (!slope || !formula_has_integer_sort(fact))
            continue;
        rational_round(times, FORMULA_CEIL, slope);
        relaxation->steps -= (int64_t)(term_count(fact) + term_count(form)) * STEPS_FOR_A_TERM;
        form = formula_subtract(algebra, form,
                                formula_multiply(algebra, formula_number(algebra, times), fact));
    }
    return form;
}

static void split_at_fraction(Refinement *refinement, bool tilt) {
    Relaxation *relaxation = refinement->relaxation;
    Algebra *algebra = refinement->algebra;
    g_auto(Rational) value = RATIONAL_ZERO;
    for (guint i = 0; i < relaxation->monomials->len; i++) {
        const Formula *form = relaxation->monomials->pdata[i];
        if (form->kind != FORMULA_VARIABLE || !formula_has_integer_sort(form) ||
            fmpz_is_one(fmpq_denref(simplex_value(relaxation->simplex, i))))
            continue;
        form = tilt ? tilted(refinement, i) : form;
        if (!formula_has_integer_sort(form))
            continue;
        relaxation_value(relaxation, value, form);
        rational_round(value, FORMULA_FLOOR, value);
        const Formula *below = formula_number(algebra, value);
        offer(refinement,
              formula_or(algebra, formula_at_most(algebra, form, below),
                         formula_at_most(algebra, formula_offset(algebra, below, 1), form)),
              0);
        return;
    }
}

// Lemmas on the facts and the monomials.
static void search_products(Refinement *refinement) {
    enum { MAX_SQUARES = 4 };
    for (guint i = 0; i < refinement->relaxation->facts->len; i++)
        if (is_in_use(refinement, i))
            complete_squares(refinement, fact_at(refinement, i), MAX_SQUARES);
    multiply_facts(refinement, true);
    if (refinement->found[0]->len == 0)
        multiply_facts(refinement, false);
    if (refinement->found[0]->len == 0)
        split_monomials(refinement, false);
}

// Lemmas on the point's own values, which may go on without end.
static void search_point(Refinement *refinement, guint round) {
    if (round % 2)
        split_at_fraction(refinement, true);
    if (refinement->found[0]->len == 0)
        split_at_fraction(refinement, false);
    if (refinement->found[0]->len == 0)
        split_monomials(refinement, true);
}

static size_t least_novelty(const Refinement *refinement) {
    size_t novelty = 0;
    while (novelty <= MAX_NEW_MONOMIALS && refinement->found[novelty]->len == 0)
        novelty++;
    return novelty;
}

void relaxation_refine(Relaxation *relaxation, GPtrArray *lemmas, guint round) {
    g_autoptr(GPtrArray) wrong = g_ptr_array_new();
    for (guint i = 0; i < relaxation->monomials->len; i++)
        if (!relaxation_is_faithful(relaxation, relaxation->monomials->pdata[i]))
            formulas_add(wrong, relaxation->monomials->pdata[i]);
    Refinement refinement = {relaxation, relaxation->algebra, wrong, {0}, true};
    for (size_t i = 0; i <= MAX_NEW_MONOMIALS; i++)
        refinement.found[i] = g_ptr_array_new();
    if (wrong->len > 0)
        search_products(&refinement);
    size_t novelty = least_novelty(&refinement);
    // The given facts have only so many products, while lemmas on lemmas can creep on forever.
    if (novelty > MAX_NEW_MONOMIALS || (novelty > 0 && round % ROUNDS_OF_PRODUCTS == 0)) {
        refinement.given_only = false;
        if (wrong->len > 0)
            search_products(&refinement);
        if (refinement.found[0]->len == 0)
            search_point(&refinement, round);
        novelty = novelty > MAX_NEW_MONOMIALS ? least_novelty(&refinement) : novelty;
    }
    for (size_t i = MAX_NEW_MONOMIALS + 1; i-- > 0;) {
        if (i <= novelty)
            g_ptr_array_extend(lemmas, refinement.found[i], NULL, NULL);
        g_ptr_array_unref(refinement.found[i]);
    }
}
