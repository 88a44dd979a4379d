#include "symbolic/relaxation.h"

#include "symbolic/algebra.h"

void relaxation_init(Relaxation *relaxation, Algebra *algebra, int64_t steps) {
    *relaxation = (Relaxation){
        .algebra = algebra,
        .simplex = simplex_new(&relaxation->steps),
        .unknowns = g_hash_table_new(NULL, NULL),
        .monomials = g_ptr_array_new(),
        .facts = g_ptr_array_new(),
        .derived = g_array_new(FALSE, FALSE, sizeof(bool)),
        .products = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .steps = steps,
    };
}

void relaxation_clear(Relaxation *relaxation) {
    simplex_free(relaxation->simplex);
    g_hash_table_unref(relaxation->unknowns);
    g_ptr_array_unref(relaxation->monomials);
    g_ptr_array_unref(relaxation->facts);
    g_array_unref(relaxation->derived);
    g_hash_table_unref(relaxation->products);
}

static int unknown_of(Relaxation *relaxation, const Formula *monomial) {
    if (formula_is_number(monomial))
        return SIMPLEX_ONE;
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(relaxation->unknowns, monomial));
    if (known)
        return (int)known - 1;
    for (size_t i = 0; monomial->kind != FORMULA_VARIABLE && i < monomial->variables->count; i++)
        unknown_of(relaxation, monomial->variables->items[i]);
    guint number = simplex_add_unknown(relaxation->simplex);
    g_hash_table_insert(relaxation->unknowns, (gpointer)monomial, GUINT_TO_POINTER(number + 1));
    formulas_add(relaxation->monomials, monomial);
    return (int)number;
}

void relaxation_push(Relaxation *relaxation, const Formula *fact, bool derived) {
    Algebra *algebra = relaxation->algebra;
    Operands terms = operands_of(FORMULA_ADD, fact->args);
    g_autofree SimplexTerm *linear = g_new(SimplexTerm, terms.count);
    for (size_t i = 0; i < terms.count; i++)
        linear[i] = (SimplexTerm){unknown_of(relaxation, monomial_part(algebra, terms.items[i])),
                                  coefficient_part(algebra, terms.items[i])->number};
    simplex_push(relaxation->simplex, linear, terms.count, fact->kind == FORMULA_IS_POSITIVE);
    formulas_add(relaxation->facts, fact);
    g_array_append_val(relaxation->derived, derived);
}

void relaxation_pop(Relaxation *relaxation) {
    simplex_pop(relaxation->simplex);
    g_ptr_array_set_size(relaxation->facts, (gint)relaxation->facts->len - 1);
    g_array_set_size(relaxation->derived, relaxation->facts->len);
}

static void charge(Relaxation *relaxation, const fmpq *value) {
    int64_t limbs = (int64_t)rational_bits(value) / FLINT_BITS;
    relaxation->steps -= 2 + limbs * (4 + limbs / 16);
}

static void multiply_out(Relaxation *relaxation, fmpq *result, const Formula *monomial) {
    g_auto(Rational) value = RATIONAL_ZERO;
    Operands factors = operands_of(FORMULA_MULTIPLY, &monomial);
    fmpq_one(result);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        slong times = 1;
        if (factor->kind == FORMULA_POWER && formula_get_integer(factor->args[1], &times))
            factor = factor->args[0];
        guint known = GPOINTER_TO_UINT(g_hash_table_lookup(relaxation->unknowns, factor));
        if (known)
            fmpq_set(value, simplex_value(relaxation->simplex, known - 1));
        else
            fmpq_zero(value);
        for (slong k = 0; k < times && relaxation->steps > 0; k++) {
            fmpq_mul(result, result, value);
            charge(relaxation, result);
        }
    }
}

void relaxation_value(Relaxation *relaxation, fmpq *result, const Formula *polynomial) {
    g_auto(Rational) value = RATIONAL_ZERO;
    Operands terms = operands_of(FORMULA_ADD, &polynomial);
    fmpq_zero(result);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *monomial = monomial_part(relaxation->algebra, terms.items[i]);
        guint known = GPOINTER_TO_UINT(g_hash_table_lookup(relaxation->unknowns, monomial));
        if (known)
            fmpq_set(value, simplex_value(relaxation->simplex, known - 1));
        else if (formula_is_number(monomial))
            fmpq_one(value);
        else
            multiply_out(relaxation, value, monomial);
        fmpq_addmul(result, value, coefficient_part(relaxation->algebra, terms.items[i])->number);
        charge(relaxation, result);
    }
}

int relaxation_sign(Relaxation *relaxation, const Formula *polynomial) {
    g_auto(Rational) value = RATIONAL_ZERO;
    relaxation_value(relaxation, value, polynomial);
    return fmpq_sgn(value);
}

bool relaxation_satisfies(Relaxation *relaxation, const Formula *condition) {
    FormulaKind kind = condition->kind;
    if (kind >= FORMULA_IS_ZERO && kind <= FORMULA_IS_NONNEGATIVE)
        return sign_satisfies(kind, relaxation_sign(relaxation, condition->args[0]));
    if (kind == FORMULA_NOT)
        return !relaxation_satisfies(relaxation, condition->args[0]);
    if (kind != FORMULA_AND && kind != FORMULA_OR)
        return kind != FORMULA_FALSE;
    for (size_t i = 0; i < condition->count && relaxation->steps > 0; i++)
        if (relaxation_satisfies(relaxation, condition->args[i]) == (kind == FORMULA_OR))
            return kind == FORMULA_OR;
    return kind == FORMULA_AND;
}

bool relaxation_is_faithful(Relaxation *relaxation, const Formula *monomial) {
    g_auto(Rational) unknown = RATIONAL_ZERO;
    g_auto(Rational) product = RATIONAL_ZERO;
    relaxation_value(relaxation, unknown, monomial);
    multiply_out(relaxation, product, monomial);
    return fmpq_equal(unknown, product);
}
