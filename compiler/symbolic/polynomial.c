// Sums and products in normal form. A sum is a number and then multiples of distinct monomials; a
// monomial is a product of powers of distinct bases. Both are ordered by age. Products of sums are
// multiplied out unless that would make too many terms.
#include "symbolic/algebra.h"

// A monomial with its coefficient, or a base with its exponent.
typedef struct {
    const Formula *key, *amount, *whole;
} Entry;

static gint compare_keys(gconstpointer left, gconstpointer right) {
    const Entry *a = left, *b = right;
    return (a->key->id > b->key->id) - (a->key->id < b->key->id);
}

static const Formula *intern_list(Algebra *algebra, FormulaKind kind, const GPtrArray *list) {
    if (list->len == 1)
        return list->pdata[0];
    return algebra_intern(algebra, kind, (const Formula *const *)list->pdata, list->len);
}

const Formula *coefficient_part(Algebra *algebra, const Formula *term) {
    const Formula *first = operands_of(FORMULA_MULTIPLY, &term).items[0];
    return formula_is_number(first) ? first : algebra->one;
}

const Formula *monomial_part(Algebra *algebra, const Formula *term) {
    if (formula_is_number(term))
        return algebra->one;
    if (term->kind != FORMULA_MULTIPLY || !formula_is_number(term->args[0]))
        return term;
    return term->count == 2
               ? term->args[1]
               : algebra_intern(algebra, FORMULA_MULTIPLY, term->args + 1, term->count - 1);
}

const Formula *factor_of_kind(const Formula *term, FormulaKind kind) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++)
        if (factors.items[i]->kind == kind)
            return factors.items[i];
    return NULL;
}

const Formula *constant_term(Algebra *algebra, const Formula *sum) {
    const Formula *first = operands_of(FORMULA_ADD, &sum).items[0];
    return formula_is_number(first) ? first : algebra->zero;
}

const Formula *coefficient_of(Algebra *algebra, const Formula *sum, const Formula *monomial) {
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++)
        if (monomial_part(algebra, terms.items[i]) == monomial)
            return coefficient_part(algebra, terms.items[i]);
    return algebra->zero;
}

const Formula *content_of(Algebra *algebra, const Formula *sum) {
    g_auto(Rational) content = RATIONAL_ZERO;
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++)
        if (!formula_is_number(terms.items[i]))
            fmpq_gcd(content, content, coefficient_part(algebra, terms.items[i])->number);
    return fmpq_is_zero(content) ? algebra->one : formula_number(algebra, content);
}

bool split_linear(Algebra *algebra, const Formula *formula, const Formula *variable,
                  const Formula **slope, const Formula **rest) {
    *slope = *rest = algebra->zero;
    Operands terms = operands_of(FORMULA_ADD, &formula);
    for (size_t i = 0; i < terms.count; i++) {
        if (!formula_depends_on(terms.items[i], variable)) {
            *rest = formula_add(algebra, *rest, terms.items[i]);
            continue;
        }
        const Formula *factor = formula_divide(algebra, terms.items[i], variable);
        if (formula_depends_on(factor, variable))
            return false;
        *slope = formula_add(algebra, *slope, factor);
    }
    return true;
}

static const Formula *make_term(Algebra *algebra, const fmpq *value, const Formula *monomial) {
    const Formula *coefficient = formula_number(algebra, value);
    if (monomial == algebra->one || coefficient->kind == FORMULA_UNDEFINED)
        return coefficient;
    if (coefficient == algebra->one)
        return monomial;
    if (monomial->kind != FORMULA_MULTIPLY)
        return algebra_intern(algebra, FORMULA_MULTIPLY, (const Formula *[]){coefficient, monomial},
                              2);
    g_autoptr(GPtrArray) factors = g_ptr_array_sized_new(monomial->count + 1);
    formulas_add(factors, coefficient);
    formulas_add_flat(factors, FORMULA_MULTIPLY, monomial);
    return intern_list(algebra, FORMULA_MULTIPLY, factors);
}

// The sum or product of the arguments if all are numbers, else NULL.
static const Formula *fold_numbers(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                                   size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!formula_is_number(args[i]))
            return NULL;
    g_auto(Rational) total = RATIONAL_ZERO;
    fmpq_set_si(total, kind == FORMULA_MULTIPLY, 1);
    for (size_t i = 0; i < count && rational_bits(total) <= NUMBER_MAX_BITS; i++) {
        if (!work_afford(algebra, work_of_operation(kind, total, args[i]->number)))
            return work_refusal(algebra);
        (kind == FORMULA_ADD ? fmpq_add : fmpq_mul)(total, total, args[i]->number);
    }
    return formula_number(algebra, total);
}

const Formula *normal_add(Algebra *algebra, const Formula *const *args, size_t count) {
    const Formula *number = fold_numbers(algebra, FORMULA_ADD, args, count);
    if (number)
        return number;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    for (size_t i = 0; i < count; i++) {
        Operands terms = operands_of(FORMULA_ADD, args + i);
        for (size_t j = 0; j < terms.count; j++) {
            const Formula *term = terms.items[j];
            Entry entry = {monomial_part(algebra, term), coefficient_part(algebra, term), term};
            g_array_append_val(entries, entry);
        }
    }
    g_array_sort(entries, compare_keys); // the monomial 1 is older than any other

    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    g_auto(Rational) total = RATIONAL_ZERO;
    const Entry *all = (const Entry *)entries->data;
    for (size_t start = 0, end = 0; start < entries->len; start = end) {
        fmpq_zero(total);
        for (; end < entries->len && all[end].key == all[start].key; end++) {
            if (!work_afford(algebra,
                             work_of_operation(FORMULA_ADD, total, all[end].amount->number)))
                return work_refusal(algebra);
            fmpq_add(total, total, all[end].amount->number);
        }
        if (fmpq_is_zero(total))
            continue;
        const Formula *term =
            end == start + 1 ? all[start].whole : make_term(algebra, total, all[start].key);
        if (term->kind == FORMULA_UNDEFINED)
            return term;
        formulas_add(terms, term);
    }
    return terms->len ? intern_list(algebra, FORMULA_ADD, terms) : algebra->zero;
}

static const Formula *distribute(Algebra *algebra, const Formula *x, const Formula *sum) {
    g_autoptr(GPtrArray) products = g_ptr_array_new();
    Operands terms = operands_of(FORMULA_ADD, &x);
    for (size_t i = 0; i < terms.count; i++)
        for (size_t j = 0; j < sum->count; j++)
            formulas_add(products, formula_multiply(algebra, terms.items[i], sum->args[j]));
    return formula_apply_list(algebra, FORMULA_ADD, products);
}

// The product of a coefficient and of factors with distinct bases, in order.
static const Formula *join_factors(Algebra *algebra, const fmpq *coefficient,
                                   const GPtrArray *factors) {
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    g_autoptr(GPtrArray) sums = g_ptr_array_new();
    double term_count = 1;
    for (guint i = 0; i < factors->len; i++) {
        const Formula *factor = factors->pdata[i];
        formulas_add(factor->kind == FORMULA_ADD ? sums : plain, factor);
        term_count *= factor->kind == FORMULA_ADD ? factor->count : 1;
    }
    if (sums->len > 1 && term_count > EXPANSION_MAX_TERMS)
        return make_term(algebra, coefficient, intern_list(algebra, FORMULA_MULTIPLY, factors));
    const Formula *monomial =
        plain->len ? intern_list(algebra, FORMULA_MULTIPLY, plain) : algebra->one;
    if (monomial->kind == FORMULA_UNDEFINED)
        return monomial;
    const Formula *product = make_term(algebra, coefficient, monomial);
    for (guint i = 0; i < sums->len; i++)
        product = distribute(algebra, product, sums->pdata[i]);
    return product;
}

// False if the coefficient would take too long.
static bool collect_factors(Algebra *algebra, const Formula *product, fmpq *coefficient,
                            GArray *entries) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &product);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        if (formula_is_number(factor)) {
            if (!work_afford(algebra,
                             work_of_operation(FORMULA_MULTIPLY, coefficient, factor->number)))
                return false;
            fmpq_mul(coefficient, coefficient, factor->number);
            continue;
        }
        Entry entry = factor->kind == FORMULA_POWER
                          ? (Entry){factor->args[0], factor->args[1], factor}
                          : (Entry){factor, algebra->one, factor};
        g_array_append_val(entries, entry);
    }
    return true;
}

const Formula *normal_multiply(Algebra *algebra, const Formula *const *args, size_t count) {
    const Formula *number = fold_numbers(algebra, FORMULA_MULTIPLY, args, count);
    if (number)
        return number;
    g_auto(Rational) coefficient = RATIONAL_ZERO;
    fmpq_one(coefficient);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    for (size_t i = 0; i < count; i++)
        if (!collect_factors(algebra, args[i], coefficient, entries))
            return work_refusal(algebra);
    if (fmpq_is_zero(coefficient))
        return algebra->zero;
    g_array_sort(entries, compare_keys);

    g_autoptr(GPtrArray) factors = g_ptr_array_new();
    const Entry *all = (const Entry *)entries->data;
    bool settled = true;
    for (size_t start = 0, end = 0; start < entries->len; start = end) {
        const Formula *base = all[start].key, *exponent = all[start].amount;
        for (end = start + 1; end < entries->len && all[end].key == base; end++)
            exponent = formula_add(algebra, exponent, all[end].amount);
        const Formula *factor =
            end == start + 1 ? all[start].whole : formula_power(algebra, base, exponent);
        settled &= end == start + 1;
        formulas_add(factors, factor);
    }
    if (settled)
        return join_factors(algebra, coefficient, factors);
    // A joined power may have become a number, a product or a sum.
    formulas_add(factors, formula_number(algebra, coefficient));
    return formula_apply_list(algebra, FORMULA_MULTIPLY, factors);
}

const Formula *expand_power(Algebra *algebra, const Formula *sum, slong exponent) {
    double term_count = 1;
    for (size_t i = 1; i < sum->count && term_count <= EXPANSION_MAX_TERMS; i++)
        term_count = term_count * ((double)exponent + (double)i) / (double)i;
    if (term_count > EXPANSION_MAX_TERMS || exponent > SUM_MAX_DEGREE + 1)
        return NULL;
    const Formula *product = sum;
    for (slong i = 1; i < exponent; i++)
        product = distribute(algebra, product, sum);
    return product;
}

const Formula *formula_add(Algebra *algebra, const Formula *x, const Formula *y) {
    if (x == algebra->zero || y == algebra->zero)
        return x == algebra->zero ? y : x;
    return formula_binary(algebra, FORMULA_ADD, x, y);
}

const Formula *formula_offset(Algebra *algebra, const Formula *x, slong amount) {
    return formula_add(algebra, x, formula_integer(algebra, amount));
}

// A nonzero multiple keeps the monomials and their order.
static const Formula *scale(Algebra *algebra, const fmpq *factor, const Formula *x) {
    g_auto(Rational) coefficient = RATIONAL_ZERO;
    Operands terms = operands_of(FORMULA_ADD, &x);
    g_autofree const Formula **scaled = g_new0(const Formula *, terms.count);
    for (size_t i = 0; i < terms.count; i++) {
        const fmpq *old = coefficient_part(algebra, terms.items[i])->number;
        if (!work_afford(algebra, work_of_operation(FORMULA_MULTIPLY, factor, old)))
            return work_refusal(algebra);
        fmpq_mul(coefficient, factor, old);
        scaled[i] = make_term(algebra, coefficient, monomial_part(algebra, terms.items[i]));
        if (scaled[i]->kind == FORMULA_UNDEFINED || terms.count == 1)
            return scaled[i];
    }
    return algebra_intern(algebra, FORMULA_ADD, scaled, terms.count);
}

const Formula *formula_multiply(Algebra *algebra, const Formula *x, const Formula *y) {
    if (x == algebra->one || y == algebra->one)
        return x == algebra->one ? y : x;
    if (formula_is_number(x) && x != algebra->zero && y->variables->count > 0)
        return scale(algebra, x->number, y);
    return formula_binary(algebra, FORMULA_MULTIPLY, x, y);
}

const Formula *formula_negate(Algebra *algebra, const Formula *x) {
    return formula_multiply(algebra, algebra->minus_one, x);
}

const Formula *formula_subtract(Algebra *algebra, const Formula *x, const Formula *y) {
    return formula_add(algebra, x, formula_negate(algebra, y));
}

const Formula *formula_divide(Algebra *algebra, const Formula *x, const Formula *y) {
    return formula_multiply(algebra, formula_power(algebra, y, algebra->minus_one), x);
}
