// The model follows GMP: a product is quadratic for short factors and nearly linear for long ones,
// and a greatest common divisor costs some twenty products of the odd parts.
#include "symbolic/work.h"

#include <math.h>

#include "support/stop.h"
#include "symbolic/algebra.h"

enum {
    LIMB_PRODUCTS_A_STEP = 100,
    PRODUCTS_A_GCD = 20,
    MODEST_BITS = 192, // up to here, weighing an operation would take as long as doing it
    FEW_STEPS = 200,   // are never refused, so short numbers work to the end
};

static double product_steps(double a_bits, double b_bits) {
    double longer = MAX(a_bits, b_bits) / FLINT_BITS, shorter = MIN(a_bits, b_bits) / FLINT_BITS;
    // Whole logarithms keep the count the same on every machine.
    double doublings = ilogb(shorter + 1);
    return longer * (4 + MIN(shorter, doublings * doublings)) / LIMB_PRODUCTS_A_STEP;
}

double work_of_product(double bits) {
    return product_steps(bits, bits);
}

static double integer_product_steps(const fmpz *a, const fmpz *b) {
    return product_steps((double)fmpz_bits(a), (double)fmpz_bits(b));
}

static double odd_bits(const fmpz *value) {
    return fmpz_is_zero(value) ? 0 : (double)(fmpz_bits(value) - fmpz_val2(value));
}

static double gcd_steps(const fmpz *a, const fmpz *b) {
    double of_a = odd_bits(a), of_b = odd_bits(b);
    return 2 * product_steps(of_a, of_b) + PRODUCTS_A_GCD * work_of_product(MIN(of_a, of_b));
}

static double power_steps(const fmpz *base, const fmpq *exponent) {
    if (fmpz_bits(base) <= 1 || fmpq_height_bits(exponent) > 31)
        return 0;
    double times = fabs(fmpz_get_d(fmpq_numref(exponent)));
    double bits = MIN(times * (double)fmpz_bits(base), NUMBER_MAX_BITS);
    return product_steps(bits, 0) + (odd_bits(base) > 1 ? work_of_product(bits / 2) : 0);
}

static bool is_short(const fmpq *value) {
    return !COEFF_IS_MPZ(*fmpq_numref(value)) && !COEFF_IS_MPZ(*fmpq_denref(value));
}

static bool is_modest(const fmpz *value) {
    return !COEFF_IS_MPZ(*value) || mpz_size(COEFF_TO_PTR(*value)) <= MODEST_BITS / FLINT_BITS;
}

double work_of_operation(FormulaKind kind, const fmpq *a, const fmpq *b) {
    const fmpz *p = fmpq_numref(a), *q = fmpq_denref(a), *r = fmpq_numref(b), *s = fmpq_denref(b);
    if (kind == FORMULA_POWER)
        return power_steps(p, b) + power_steps(q, b);
    if (is_short(a) && is_short(b))
        return 0;
    if (is_modest(p) && is_modest(q) && is_modest(r) && is_modest(s))
        return kind == FORMULA_MULTIPLY || kind == FORMULA_ADD || kind == FORMULA_MOD ? 2 : 0;
    if (kind == FORMULA_MULTIPLY)
        return gcd_steps(p, s) + gcd_steps(q, r) + integer_product_steps(p, r) +
               integer_product_steps(q, s);
    double crossed = integer_product_steps(p, s) + integer_product_steps(q, r);
    if (kind == FORMULA_MOD)
        return 4 * crossed + gcd_steps(p, r) + 2 * gcd_steps(q, s) +
               2 * integer_product_steps(p, r);
    return kind == FORMULA_ADD ? crossed + gcd_steps(q, s) + integer_product_steps(q, s) : crossed;
}

bool work_afford(Algebra *algebra, double steps) {
    size_t in_progress = algebra->enumerations ? algebra->enumeration_steps : 0;
    if (steps >= FEW_STEPS && (stop_is_asked(algebra_arena(algebra)) ||
                               (double)in_progress + steps > ENUMERATION_MAX_STEPS ||
                               (double)algebra->work + steps > ARITHMETIC_MAX_STEPS))
        return false;
    algebra->enumeration_steps += (size_t)steps;
    algebra->work += steps >= FEW_STEPS ? (size_t)steps : 0;
    return true;
}

const Formula *work_refusal(Algebra *algebra) {
    return formula_undefined(algebra,
                             "arithmetic on long numbers is past the limit of %d steps "
                             "for one value, or %d in all",
                             ENUMERATION_MAX_STEPS, ARITHMETIC_MAX_STEPS);
}

WorkLoan work_lend(Algebra *algebra, size_t steps) {
    WorkLoan loan = {algebra->work, steps, algebra->next_id, algebra->solver_failures};
    algebra->work = ARITHMETIC_MAX_STEPS - steps;
    algebra->solver_failures = 0;
    return loan;
}

size_t work_repay(Algebra *algebra, WorkLoan loan) {
    size_t taken = algebra->work - (ARITHMETIC_MAX_STEPS - loan.allowed);
    algebra->work = loan.work;
    algebra->solver_failures = loan.solver_failures;
    return taken + algebra->next_id - loan.formulas;
}
