// Powers and logarithms in normal form. A rational base or argument is above 1 and is no perfect
// power, so 4^n, (1/2)^n and log2(8) meet 2^n and 3 without being told.
#include "symbolic/algebra.h"

bool rational_power(fmpq *result, const fmpq *base, const fmpz *exponent) {
    if (fmpq_is_zero(base)) {
        fmpq_set_si(result, fmpz_is_zero(exponent), 1);
        return fmpz_sgn(exponent) >= 0;
    }
    if (fmpq_is_pm1(base)) {
        fmpq_set_si(result, fmpz_is_odd(exponent) ? fmpq_sgn(base) : 1, 1);
        return true;
    }
    if (fmpz_bits(exponent) > 31)
        return false;
    slong times = fmpz_get_si(exponent);
    if ((rational_bits(base) - 2) * labs(times) > NUMBER_MAX_BITS)
        return false;
    fmpq_pow_si(result, base, times);
    return true;
}

// The largest k for which a value above 1 is a k-th power.
static ulong power_order(const fmpz *value) {
    if (fmpz_val2(value) + 1 == fmpz_bits(value))
        return fmpz_val2(value);
    if (fmpz_bits(value) > PERFECT_POWER_MAX_BITS)
        return 1;
    g_auto(Integer) rest = INTEGER_ZERO;
    g_auto(Integer) root = INTEGER_ZERO;
    fmpz_set(rest, value);
    ulong order = 1;
    for (int k = fmpz_is_perfect_power(root, rest); k > 1; k = fmpz_is_perfect_power(root, rest)) {
        order *= k;
        fmpz_swap(rest, root);
    }
    return order;
}

// For a positive number other than 1: the simplest r > 1 of which it is the *order-th power.
static const Formula *simplest_root(Algebra *algebra, const fmpq *value, const Formula **order) {
    const fmpz *numerator = fmpq_numref(value), *denominator = fmpq_denref(value);
    slong k = n_gcd(power_order(numerator), power_order(denominator)); // the order of 1 is 0
    g_auto(Rational) root = RATIONAL_ZERO;
    fmpz_root(fmpq_numref(root), numerator, k);
    fmpz_root(fmpq_denref(root), denominator, k);
    if (fmpz_cmp(numerator, denominator) < 0) {
        fmpq_inv(root, root);
        k = -k;
    }
    *order = formula_integer(algebra, k);
    return formula_number(algebra, root);
}

static const Formula *intern_power(Algebra *algebra, const Formula *base, const Formula *exponent) {
    return algebra_intern(algebra, FORMULA_POWER, (const Formula *[]){base, exponent}, 2);
}

static const Formula *whole_power_of_number(Algebra *algebra, const Formula *base,
                                            const Formula *exponent) {
    g_auto(Rational) power = RATIONAL_ZERO;
    if (!work_afford(algebra, work_of_operation(FORMULA_POWER, base->number, exponent->number)))
        return work_refusal(algebra);
    if (rational_power(power, base->number, fmpq_numref(exponent->number)))
        return formula_number(algebra, power);
    if (base == algebra->zero)
        return formula_undefined(algebra, "division by zero");
    return formula_undefined(algebra, "a power would have more than %d bits", NUMBER_MAX_BITS);
}

static const Formula *power_of_positive_number(Algebra *algebra, const Formula *number,
                                               const Formula *exponent) {
    const Formula *order = NULL, *base = simplest_root(algebra, number->number, &order);
    exponent = formula_multiply(algebra, exponent, order);
    const Formula *whole = formula_unary(algebra, FORMULA_FLOOR, constant_term(algebra, exponent));
    if (whole->kind == FORMULA_UNDEFINED)
        return whole;
    if (!formula_is_closed(exponent) && rational_bits(whole->number) > SPLIT_EXPONENT_MAX_BITS)
        whole = algebra->zero;
    const Formula *product = formula_power(algebra, base, whole), *kept = algebra->zero;
    exponent = formula_subtract(algebra, exponent, whole);
    Operands terms = operands_of(FORMULA_ADD, &exponent);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *term = terms.items[i],
                      *logarithm = base == algebra->two ? factor_of_kind(term, FORMULA_LOG2) : NULL;
        if (logarithm)
            product = formula_multiply(algebra, product,
                                       formula_power(algebra, logarithm->args[0],
                                                     formula_divide(algebra, term, logarithm)));
        else
            kept = formula_add(algebra, kept, term);
    }
    if (kept == algebra->zero || kept->kind == FORMULA_UNDEFINED)
        return kept == algebra->zero ? product : kept;
    return formula_multiply(algebra, product, intern_power(algebra, base, kept));
}

// NULL if a closed base may have this exponent, and the power then stays as it is.
static const Formula *check_closed_power(Algebra *algebra, const Formula *base,
                                         const Formula *exponent) {
    const Formula *sign = decide_sign(algebra, base);
    if (sign->kind == FORMULA_UNDEFINED)
        return sign;
    if (sign == algebra->zero) {
        const Formula *negative = formula_less(algebra, exponent, algebra->zero);
        return formula_if(algebra, negative, formula_undefined(algebra, "division by zero"),
                          algebra->zero);
    }
    if (sign == algebra->minus_one && !formula_is_whole_number(exponent))
        return formula_undefined(algebra, "a negative number has no root or fractional power");
    return NULL;
}

static bool is_power_of_positive(const Formula *x) {
    return x->kind == FORMULA_POWER && formula_is_positive_number(x->args[0]);
}

// Takes the exponent to each factor that allows it; NULL if none does.
static const Formula *power_of_product(Algebra *algebra, const Formula *product,
                                       const Formula *exponent) {
    const Formula *outside = algebra->one, *inside = algebra->one;
    // (-log2(eps))^d keeps its sign inside, where it makes the base positive.
    bool keeps_sign = !formula_is_number(exponent) && formula_is_number(product->args[0]) &&
                      fmpq_sgn(product->args[0]->number) < 0;
    for (size_t i = 0; i < product->count; i++) {
        const Formula *factor = product->args[i];
        if (keeps_sign && i == 0) {
            inside = algebra->minus_one;
            factor = formula_negate(algebra, factor);
        }
        if ((formula_has_integer_sort(exponent) && !keeps_sign) ||
            formula_is_positive_number(factor) || is_power_of_positive(factor))
            outside = formula_multiply(algebra, outside, formula_power(algebra, factor, exponent));
        else
            inside = formula_multiply(algebra, inside, factor);
    }
    if (inside == product)
        return NULL;
    return formula_multiply(algebra, outside, formula_power(algebra, inside, exponent));
}

const Formula *normal_power(Algebra *algebra, const Formula *base, const Formula *exponent) {
    if (exponent == algebra->zero || base == algebra->one)
        return algebra->one;
    if (exponent == algebra->one)
        return base;
    if (formula_is_number(base) && formula_is_whole_number(exponent))
        return whole_power_of_number(algebra, base, exponent);
    if (formula_is_positive_number(base))
        return power_of_positive_number(algebra, base, exponent);

    const Formula *result = NULL;
    slong times = 0;
    if (formula_is_closed(base) && formula_is_closed(exponent) && exponent->sort != SORT_NAT)
        result = check_closed_power(algebra, base, exponent);
    if (!result && base->kind == FORMULA_POWER &&
        (formula_has_integer_sort(exponent) || is_power_of_positive(base)))
        result = formula_power(algebra, base->args[0],
                               formula_multiply(algebra, base->args[1], exponent));
    if (!result && base->kind == FORMULA_MULTIPLY)
        result = power_of_product(algebra, base, exponent);
    if (!result && base->kind == FORMULA_ADD && formula_get_integer(exponent, &times) && times > 1)
        result = expand_power(algebra, base, times);
    return result ? result : intern_power(algebra, base, exponent);
}

static const Formula *logarithm_of_number(Algebra *algebra, FormulaKind kind, const Formula *x) {
    if (x == algebra->one)
        return algebra->zero;
    const Formula *order = NULL, *root = simplest_root(algebra, x->number, &order);
    if (kind == FORMULA_LOG2 && root == algebra->two)
        return order;
    return formula_multiply(algebra, order, algebra_intern(algebra, kind, &root, 1));
}

const Formula *normal_logarithm(Algebra *algebra, FormulaKind kind, const Formula *x) {
    if (formula_is_closed(x)) {
        const Formula *sign = decide_sign(algebra, x);
        if (sign->kind == FORMULA_UNDEFINED)
            return sign;
        if (sign != algebra->one)
            return formula_undefined(algebra, "only a positive number has a logarithm");
    }
    if (formula_is_number(x))
        return logarithm_of_number(algebra, kind, x);
    if (kind == FORMULA_LN && x->kind == FORMULA_EXP)
        return x->args[0];
    if (is_power_of_positive(x) || (x->kind == FORMULA_POWER && x->args[1] == algebra->minus_one))
        return formula_multiply(algebra, x->args[1], formula_unary(algebra, kind, x->args[0]));
    for (size_t i = 0; x->kind == FORMULA_MULTIPLY && i < x->count; i++) {
        const Formula *factor = x->args[i];
        if (formula_is_positive_number(factor) || is_power_of_positive(factor))
            return formula_add(algebra, formula_unary(algebra, kind, factor),
                               formula_unary(algebra, kind, formula_divide(algebra, x, factor)));
    }
    return algebra_intern(algebra, kind, &x, 1);
}

const Formula *formula_power(Algebra *algebra, const Formula *base, const Formula *exponent) {
    return formula_binary(algebra, FORMULA_POWER, base, exponent);
}

const Formula *formula_sqrt(Algebra *algebra, const Formula *x) {
    return formula_power(algebra, x, formula_divide(algebra, algebra->one, algebra->two));
}
