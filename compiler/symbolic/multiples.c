// Each whole variable is shifted to start at 0, so that no monomial of them is negative. A monomial
// that the goal subtracts then calls for each fact that bounds a factor of it, times the other
// factors, and what that fact adds calls for more. With an unknown for each monomial, those
// multiples and the denial of the goal are a linear problem.
#include "symbolic/multiples.h"

#include "symbolic/algebra.h"
#include "symbolic/simplex.h"

enum { ROUNDS = 3, MAX_MULTIPLES = 500, MAX_STEPS = 1500000 };

typedef struct {
    Algebra *algebra;
    Simplex *simplex;
    GPtrArray *facts;     // polynomials that are at least 0
    GPtrArray *wanted;    // monomials that need a bound from above
    GHashTable *unknowns; // monomial -> its number + 1
    GHashTable *stated;
    GPtrArray *variables, *shifted;
} Multiples;

// The greatest number that an assumption or its sort puts at or below a whole variable, or NULL.
static const Formula *least_value(Algebra *algebra, const Formula *variable, Operands facts) {
    const Formula *least = variable->sort == SORT_NAT ? algebra->zero : NULL;
    for (size_t i = 0; i < facts.count; i++) {
        const Formula *fact = facts.items[i];
        if (fact->kind != FORMULA_IS_NONNEGATIVE || fact->variables->count != 1)
            continue;
        const Formula *low = formula_subtract(algebra, variable, fact->args[0]);
        if (formula_is_whole_number(low))
            least = least ? formula_binary(algebra, FORMULA_MAX, least, low) : low;
    }
    return least;
}

static void choose_shifts(Multiples *problem, const Formula *goal, const Formula *assumptions) {
    Algebra *algebra = problem->algebra;
    const Variables *all = variables_union(algebra, goal->variables, assumptions->variables);
    for (size_t i = 0; i < all->count; i++) {
        const Formula *variable = all->items[i];
        const Formula *low =
            formula_has_integer_sort(variable)
                ? least_value(algebra, variable, operands_of(FORMULA_AND, &assumptions))
                : NULL;
        if (!low)
            continue;
        formulas_add(problem->variables, variable);
        formulas_add(problem->shifted,
                     formula_add(algebra, formula_variable(algebra, "x", SORT_NAT), low));
    }
}

static const Formula *shift(const Multiples *problem, const Formula *x) {
    return formula_substitute(
        problem->algebra, x, (const Formula *const *)problem->variables->pdata,
        (const Formula *const *)problem->shifted->pdata, problem->variables->len);
}

static bool is_count(const Formula *monomial) {
    return monomial->sort == SORT_NAT && !monomial->partial;
}

static int unknown_of(Multiples *problem, const Formula *monomial) {
    if (monomial == problem->algebra->one)
        return SIMPLEX_ONE;
    int unknown = GPOINTER_TO_INT(g_hash_table_lookup(problem->unknowns, monomial)) - 1;
    if (unknown >= 0)
        return unknown;
    unknown = (int)simplex_add_unknown(problem->simplex);
    g_hash_table_insert(problem->unknowns, (gpointer)monomial, GINT_TO_POINTER(unknown + 1));
    if (is_count(monomial))
        simplex_push(problem->simplex, &(SimplexTerm){unknown, problem->algebra->one->number}, 1,
                     false);
    return unknown;
}

static void state(Multiples *problem, const Formula *polynomial, bool strict, bool follow) {
    Algebra *algebra = problem->algebra;
    if (polynomial->kind == FORMULA_UNDEFINED ||
        !g_hash_table_add(problem->stated, (gpointer)polynomial))
        return;
    Operands terms = operands_of(FORMULA_ADD, &polynomial);
    g_autofree SimplexTerm *row = g_new(SimplexTerm, terms.count);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *monomial = monomial_part(algebra, terms.items[i]);
        row[i] = (SimplexTerm){unknown_of(problem, monomial),
                               coefficient_part(algebra, terms.items[i])->number};
        if (follow && fmpq_sgn(row[i].coefficient) > 0 && monomial != algebra->one &&
            !g_ptr_array_find(problem->wanted, monomial, NULL))
            formulas_add(problem->wanted, monomial);
    }
    simplex_push(problem->simplex, row, terms.count, strict);
}

// The highest power of the variable in a term of the polynomial.
static slong degree_of(const Formula *x, const Formula *variable) {
    slong degree = x == variable;
    if (x->kind == FORMULA_POWER && x->args[0] == variable)
        formula_get_integer(x->args[1], &degree);
    for (size_t i = 0; (x->kind == FORMULA_ADD || x->kind == FORMULA_MULTIPLY) && i < x->count;
         i++) {
        slong part = degree_of(x->args[i], variable);
        degree = MAX(degree, part);
    }
    return degree;
}

// Bounds that lead far past the goal's own powers seldom lead back.
static bool stays_near(const Formula *multiple, const Formula *goal) {
    for (size_t i = 0; i < multiple->variables->count; i++) {
        const Formula *variable = multiple->variables->items[i];
        slong allowed = degree_of(goal, variable);
        if (degree_of(multiple, variable) > MAX(allowed, 1))
            return false;
    }
    return true;
}

static void bound_monomial(Multiples *problem, const Formula *monomial, const Formula *goal) {
    Algebra *algebra = problem->algebra;
    for (guint k = 0; k < problem->facts->len; k++) {
        const Formula *fact = problem->facts->pdata[k];
        Operands terms = operands_of(FORMULA_ADD, &fact);
        for (size_t i = 0; i < terms.count; i++) {
            const Formula *term = terms.items[i];
            if (term->variables->count == 0 ||
                fmpq_sgn(coefficient_part(algebra, term)->number) > 0 ||
                variables_union(algebra, monomial->variables, term->variables)->count >
                    monomial->variables->count)
                continue;
            const Formula *factor = formula_divide(algebra, monomial, monomial_part(algebra, term));
            const Formula *multiple =
                is_count(factor) ? formula_multiply(algebra, factor, fact) : NULL;
            if (multiple && stays_near(multiple, goal) &&
                g_hash_table_size(problem->stated) < MAX_MULTIPLES)
                state(problem, multiple, false, true);
        }
    }
}

static void read_facts(Multiples *problem, const Formula *assumptions) {
    Operands facts = operands_of(FORMULA_AND, &assumptions);
    for (size_t i = 0; i < facts.count; i++) {
        const Formula *fact = facts.items[i];
        if (fact->kind < FORMULA_IS_ZERO || fact->kind > FORMULA_IS_NONNEGATIVE)
            continue;
        const Formula *polynomial = shift(problem, fact->args[0]);
        formulas_add(problem->facts, polynomial);
        if (fact->kind == FORMULA_IS_ZERO)
            formulas_add(problem->facts, formula_negate(problem->algebra, polynomial));
    }
}

bool multiples_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions) {
    if (!formula_is_inequality(goal))
        return goal == algebra->truth;
    int64_t steps = MAX_STEPS;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(Simplex) simplex = simplex_new(&steps);
    g_autoptr(GArray) culprits = g_array_new(FALSE, FALSE, sizeof(guint));
    Multiples problem = {algebra,
                         simplex,
                         arena_pointer_array(scratch),
                         arena_pointer_array(scratch),
                         arena_hash_table(scratch, NULL, NULL),
                         arena_hash_table(scratch, NULL, NULL),
                         arena_pointer_array(scratch),
                         arena_pointer_array(scratch)};
    choose_shifts(&problem, goal, assumptions);
    read_facts(&problem, assumptions);
    const Formula *polynomial = shift(&problem, goal->args[0]);
    state(&problem, formula_negate(algebra, polynomial), goal->kind == FORMULA_IS_NONNEGATIVE,
          true);
    for (guint round = 0, done = 0; round <= ROUNDS; round++) {
        for (guint end = round ? problem.wanted->len : 0; done < end; done++)
            bound_monomial(&problem, problem.wanted->pdata[done], polynomial);
        for (guint i = 0; round == 1 && i < problem.facts->len; i++)
            state(&problem, problem.facts->pdata[i], false, false);
        SimplexAnswer answer = simplex_check(simplex, culprits);
        if (answer != SIMPLEX_FEASIBLE)
            return answer == SIMPLEX_INFEASIBLE;
    }
    return false;
}
