// Closed forms are guessed by linear algebra: the table's values must be one combination of a few
// functions of the level t, with coefficients that hold the other parameters. Where calls step
// down, those functions are t^i * r^t for the roots r of the shortest linear recurrence that the
// values obey. Where they halve, they are made of t and a rounded log2(t). The first few levels
// may be exceptions. Nothing here proves anything.
#include "symbolic/algebra.h"
#include "symbolic/recurrence.h"

#include <flint/fmpq_mat.h>
#include <flint/fmpq_poly.h>
#include <flint/fmpz_poly_factor.h>

enum {
    MAX_EXCEPTIONS = 3,
    MAX_ORDER = 10,
    SPARE_VALUES = 3, // beyond those that any sequence would fit
    STEP_LEVELS = MAX_EXCEPTIONS + 2 * MAX_ORDER + SPARE_VALUES,
    MAX_OCTAVES = 8,
    MAX_MONOMIALS = 120,
};

typedef struct {
    Algebra *algebra;
    RecurrenceTable *table;
    const Formula *level; // as a formula in the formals
    GArray *levels;       // slong
    GPtrArray *values, *monomials;
} Fit;

static Fit fit_open(Algebra *algebra, const Recurrence *recurrence, RecurrenceTable *table) {
    return (Fit){algebra,
                 table,
                 formula_subtract(algebra, recurrence->counter, recurrence->origin),
                 g_array_new(FALSE, FALSE, sizeof(slong)),
                 g_ptr_array_new(),
                 g_ptr_array_new()};
}

static void fit_close(Fit *fit) {
    g_array_unref(fit->levels);
    g_ptr_array_unref(fit->values);
    g_ptr_array_unref(fit->monomials);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fit, fit_close)

static slong level_at(const Fit *fit, guint row) {
    return g_array_index(fit->levels, slong, row);
}

static bool add_level(Fit *fit, slong level) {
    const Formula *value = recurrence_value(fit->table, level);
    if (!value)
        return false;
    g_array_append_val(fit->levels, level);
    formulas_add(fit->values, value);
    Operands terms = operands_of(FORMULA_ADD, &value);
    for (size_t i = 0; i < terms.count; i++)
        formulas_add(fit->monomials, monomial_part(fit->algebra, terms.items[i]));
    formulas_sort_unique(fit->monomials);
    return fit->monomials->len <= MAX_MONOMIALS;
}

// False if too few levels have values, or if new monomials keep coming, as they do with M^t.
static bool add_steps(Fit *fit, slong count) {
    slong first = recurrence_first_level(fit->table), growing = 0;
    for (slong i = 0; first >= 0 && i < count; i++) {
        guint monomials = fit->monomials->len;
        if (!add_level(fit, first + i))
            break;
        growing += fit->monomials->len > monomials;
        if (growing > MAX_EXCEPTIONS + SPARE_VALUES)
            return false;
    }
    return fit->levels->len > MAX_EXCEPTIONS + SPARE_VALUES + 2 &&
           fit->monomials->len <= MAX_MONOMIALS;
}

static const fmpq *coefficient_at(const Fit *fit, guint row, guint monomial) {
    const Formula *value = fit->values->pdata[row], *part = fit->monomials->pdata[monomial];
    return (formula_is_number(part) ? constant_term(fit->algebra, value)
                                    : coefficient_of(fit->algebra, value, part))
        ->number;
}

// The combination of the basis that has the values from row `skip` on, or NULL.
static const Formula *combine(const Fit *fit, const GPtrArray *basis, guint skip) {
    Algebra *algebra = fit->algebra;
    slong rows = fit->levels->len - skip, columns = fit->monomials->len;
    fmpq_mat_t left, right, weights;
    fmpq_mat_init(left, rows, basis->len);
    fmpq_mat_init(right, rows, columns);
    fmpq_mat_init(weights, basis->len, columns);
    bool fits = true;
    for (guint i = 0; fits && i < rows; i++) {
        for (guint j = 0; fits && j < basis->len; j++) {
            const Formula *at =
                recurrence_at_level(fit->table, basis->pdata[j], level_at(fit, skip + i));
            fits = formula_is_number(at);
            fmpq_set(fmpq_mat_entry(left, i, j), (fits ? at : algebra->zero)->number);
        }
        for (guint j = 0; j < columns; j++)
            fmpq_set(fmpq_mat_entry(right, i, j), coefficient_at(fit, skip + i, j));
    }
    fits = fits && fmpq_mat_can_solve(weights, left, right);
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    for (guint i = 0; fits && i < basis->len; i++) {
        for (guint j = 0; j < columns; j++) {
            const Formula *factors[] = {formula_number(algebra, fmpq_mat_entry(weights, i, j)),
                                        basis->pdata[i], fit->monomials->pdata[j]};
            formulas_add(terms, formula_apply(algebra, FORMULA_MULTIPLY, factors, 3));
        }
    }
    fmpq_mat_clear(left);
    fmpq_mat_clear(right);
    fmpq_mat_clear(weights);
    return fits ? recurrence_from_level(fit->table, level_at(fit, skip),
                                        formula_apply_list(algebra, FORMULA_ADD, terms))
                : NULL;
}

// One sequence of numbers that mixes those of all the monomials.
static fmpq *mixed_sequence(const Fit *fit) {
    fmpq *sequence = arena_rationals(fit->algebra->arena, fit->levels->len);
    for (guint j = 0; j < fit->monomials->len; j++) {
        const fmpq weight = {1 + hash_combine(j, 1) % 997, 1};
        for (guint i = 0; i < fit->levels->len; i++)
            fmpq_addmul(sequence + i, &weight, coefficient_at(fit, i, j));
    }
    return sequence;
}

// Whether each value is one combination of the `order` before it; if so, sets the polynomial.
static bool obeys_order(const fmpq *sequence, slong length, slong order, fmpz_poly_t polynomial) {
    fmpq_mat_t left, right, weights;
    fmpq_mat_init(left, length - order, order);
    fmpq_mat_init(right, length - order, 1);
    fmpq_mat_init(weights, order, 1);
    for (slong i = 0; i < length - order; i++) {
        for (slong j = 0; j < order; j++)
            fmpq_set(fmpq_mat_entry(left, i, j), sequence + i + j);
        fmpq_neg(fmpq_mat_entry(right, i, 0), sequence + i + order);
    }
    bool obeys = fmpq_mat_can_solve(weights, left, right);
    fmpq_poly_t monic;
    fmpq_poly_init(monic);
    fmpq_poly_set_coeff_si(monic, order, 1);
    for (slong j = 0; obeys && j < order; j++)
        fmpq_poly_set_coeff_fmpq(monic, j, fmpq_mat_entry(weights, j, 0));
    fmpq_poly_get_numerator(polynomial, monic);
    fmpq_poly_clear(monic);
    fmpq_mat_clear(left);
    fmpq_mat_clear(right);
    fmpq_mat_clear(weights);
    return obeys;
}

static const Formula *geometric(const Fit *fit, const fmpq *ratio) {
    Algebra *algebra = fit->algebra;
    g_auto(Rational) size = RATIONAL_ZERO;
    fmpq_abs(size, ratio);
    const Formula *power = formula_power(algebra, formula_number(algebra, size), fit->level);
    const Formula *parity = formula_binary(algebra, FORMULA_MOD, fit->level, algebra->two);
    const Formula *sign =
        formula_subtract(algebra, algebra->one, formula_multiply(algebra, algebra->two, parity));
    return fmpq_sgn(ratio) < 0 ? formula_multiply(algebra, sign, power) : power;
}

static void add_powers(const Fit *fit, GPtrArray *basis, const Formula *factor, slong count) {
    for (slong i = 0; i < count; i++) {
        formulas_add(basis, factor);
        factor = formula_multiply(fit->algebra, factor, fit->level);
    }
}

static const Formula *fit_steps(const Fit *fit) {
    const fmpq *sequence = mixed_sequence(fit) + MAX_EXCEPTIONS;
    slong length = fit->levels->len - MAX_EXCEPTIONS;
    fmpz_poly_t polynomial;
    fmpz_poly_factor_t factors;
    fmpz_poly_init(polynomial);
    fmpz_poly_factor_init(factors);
    bool found = false;
    for (slong order = 1; !found && 2 * order + SPARE_VALUES <= length; order++)
        found = obeys_order(sequence, length, order, polynomial);
    if (found)
        fmpz_poly_factor(factors, polynomial);
    g_autoptr(GPtrArray) basis = g_ptr_array_new();
    g_auto(Rational) root = RATIONAL_ZERO;
    for (slong i = 0; i < factors->num; i++) {
        const fmpz_poly_struct *factor = factors->p + i;
        if (fmpz_poly_degree(factor) != 1 || fmpz_is_zero(factor->coeffs))
            continue;
        fmpq_set_fmpz_frac(root, factor->coeffs, factor->coeffs + 1);
        fmpq_neg(root, root);
        add_powers(fit, basis, geometric(fit, root), factors->exp[i]);
    }
    fmpz_poly_factor_clear(factors);
    fmpz_poly_clear(polynomial);
    if (found && basis->len == 0)
        formulas_add(basis, fit->algebra->one);
    const Formula *guess = NULL;
    for (guint skip = 0; found && !guess && skip <= MAX_EXCEPTIONS; skip++)
        guess = combine(fit, basis, skip);
    return guess;
}

static const Formula *fit_logarithm(const Fit *fit, FormulaKind rounding, slong shift, guint skip) {
    Algebra *algebra = fit->algebra;
    const Formula *argument = formula_offset(algebra, fit->level, shift);
    const Formula *k =
        formula_unary(algebra, rounding, formula_unary(algebra, FORMULA_LOG2, argument));
    g_autoptr(GPtrArray) basis = g_ptr_array_new();
    add_powers(fit, basis, algebra->one, 3);
    if (shift >= 0) {
        const Formula *doubling = formula_power(algebra, algebra->two, k);
        add_powers(fit, basis, k, 2);
        add_powers(fit, basis, formula_multiply(algebra, k, k), 2);
        add_powers(fit, basis, doubling, 2);
        formulas_add(basis, formula_multiply(algebra, k, doubling));
        for (slong base = 3; base <= 4; base++)
            formulas_add(basis, formula_power(algebra, formula_integer(algebra, base), k));
    }
    return combine(fit, basis, skip);
}

// A shift of -1 stands for no logarithm at all.
static const Formula *fit_halves(Fit *fit) {
    static const slong EIGHTHS[] = {9, 11, 14};
    for (slong power = 32; power <= 1 << MAX_OCTAVES; power *= 2) {
        for (slong level = power - 1; level <= power + 1; level++)
            add_level(fit, level);
        for (size_t i = 0; i < G_N_ELEMENTS(EIGHTHS); i++)
            add_level(fit, power / 8 * EIGHTHS[i]);
    }
    const Formula *guess = NULL;
    for (guint skip = 0; skip <= MAX_EXCEPTIONS; skip++)
        for (slong shift = -1; shift <= 1; shift++)
            for (FormulaKind kind = FORMULA_FLOOR; !guess && kind <= FORMULA_CEIL; kind++)
                guess = fit_logarithm(fit, kind, shift, skip);
    return guess;
}

const Formula *recurrence_guess(Algebra *algebra, const Recurrence *recurrence,
                                RecurrenceTable *table) {
    g_auto(Fit) fit = fit_open(algebra, recurrence, table);
    if (!add_steps(&fit, STEP_LEVELS))
        return NULL;
    return recurrence_halves(table) ? fit_halves(&fit) : fit_steps(&fit);
}

const Formula *recurrence_guess_bound(Algebra *algebra, const Recurrence *recurrence,
                                      RecurrenceTable *table) {
    g_auto(Fit) fit = fit_open(algebra, recurrence, table);
    if (!add_steps(&fit, STEP_LEVELS) || recurrence_halves(table))
        return NULL;
    const fmpq *last = mixed_sequence(&fit) + fit.levels->len - 1;
    if (fit.levels->len < STEP_LEVELS || fmpq_sgn(last - 1) <= 0 || fmpq_cmp(last, last - 1) <= 0)
        return NULL;
    // A little more than the last ratio, so that each step has room for what it adds.
    const Formula *ten = formula_integer(algebra, 10), *sum = algebra->zero;
    const Formula *ratio =
        formula_divide(algebra, formula_number(algebra, last), formula_number(algebra, last - 1));
    ratio = formula_unary(algebra, FORMULA_CEIL, formula_multiply(algebra, ratio, ten));
    const Formula *growth = geometric(&fit, formula_divide(algebra, ratio, ten)->number);
    for (guint j = 0; j < fit.monomials->len; j++) {
        const Formula *most = algebra->zero;
        for (guint i = 0; i < fit.levels->len; i++)
            most = formula_binary(
                algebra, FORMULA_MAX, most,
                formula_divide(algebra, formula_number(algebra, coefficient_at(&fit, i, j)),
                               recurrence_at_level(table, growth, level_at(&fit, i))));
        sum = formula_add(algebra, sum,
                          formula_multiply(algebra, formula_unary(algebra, FORMULA_CEIL, most),
                                           fit.monomials->pdata[j]));
    }
    return formula_multiply(algebra, sum, growth);
}
