// What the files of this folder share: the table of formulas, and each kind's normal form.
#pragma once

#include "numeric/rational.h"
#include "symbolic/formula.h"
#include "symbolic/limits.h"
#include "symbolic/work.h"

struct Algebra {
    Arena *arena;
    Arena *ends; // of the intervals of the formula that is being enclosed
    GHashTable *formulas;
    uint32_t next_id;
    const Variables *no_variables;
    const Formula *zero, *one, *minus_one, *two, *truth, *falsehood;
    const Formula *bound_variables[FORMULA_MAX_BINDERS];   // by the nesting of what they bind
    GHashTable *simplified, *intervals, *sizes, *verdicts; // memos
    size_t enumerations, enumeration_steps;                // of those in progress
    size_t simplifications, simplification_steps;          // likewise
    size_t work;             // steps of all long sums and long numbers so far
    int64_t solver_failures; // problems on which it ran out of steps
};

// The node exactly as given; its arguments must make a normal form.
const Formula *algebra_intern(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                              size_t count);

// The key of a memo: a formula under assumptions.
typedef struct {
    const Formula *formula, *assumptions;
    int effort;
} Query;

void *memo_find(GHashTable *memo, Query query);
void memo_store(Algebra *algebra, GHashTable *memo, Query query, const void *answer);

// Sorts the list by age and drops repeats.
void formulas_sort_unique(GPtrArray *list);
// Adds the formula, or its arguments if it is of this kind.
void formulas_add_flat(GPtrArray *list, FormulaKind kind, const Formula *formula);

// A formula seen as operands of `kind`: its arguments, or else itself alone.
typedef struct {
    const Formula *const *items;
    size_t count;
} Operands;

static inline Operands operands_of(FormulaKind kind, const Formula *const *formula) {
    return (*formula)->kind == kind ? (Operands){(*formula)->args, (*formula)->count}
                                    : (Operands){formula, 1};
}

static inline bool formula_is_number(const Formula *formula) {
    return formula->kind == FORMULA_NUMBER;
}

static inline bool formula_is_whole_number(const Formula *formula) {
    return formula_is_number(formula) && fmpz_is_one(fmpq_denref(formula->number));
}

static inline bool formula_is_positive_number(const Formula *formula) {
    return formula_is_number(formula) && fmpq_sgn(formula->number) > 0;
}

static inline size_t rational_bits(const fmpq *value) {
    return fmpz_bits(fmpq_numref(value)) + fmpz_bits(fmpq_denref(value));
}

// A term of a sum is its coefficient, a number, times its monomial.
const Formula *coefficient_part(Algebra *algebra, const Formula *term);
const Formula *monomial_part(Algebra *algebra, const Formula *term);
// A factor of the term that is of this kind, or NULL.
const Formula *factor_of_kind(const Formula *term, FormulaKind kind);
// The term that is a number, or zero.
const Formula *constant_term(Algebra *algebra, const Formula *sum);
// The coefficient of a monomial in a sum, or zero.
const Formula *coefficient_of(Algebra *algebra, const Formula *sum, const Formula *monomial);
// The positive rational that leaves coprime integer coefficients, the constant term aside.
const Formula *content_of(Algebra *algebra, const Formula *sum);

// Operations on rationals, shared by the normal forms and by valuations. False if undefined.
bool rational_power(fmpq *result, const fmpq *base, const fmpz *exponent);
void rational_round(fmpq *result, FormulaKind kind, const fmpq *value); // floor or ceil
bool rational_mod(fmpq *result, const fmpq *a, const fmpq *b);
bool sign_satisfies(FormulaKind comparison, int sign);

// Normal forms. No argument is undefined, but in those of `if`, `and` and `or`.
const Formula *normal_add(Algebra *algebra, const Formula *const *args, size_t count);
const Formula *normal_multiply(Algebra *algebra, const Formula *const *args, size_t count);
// A positive power of a sum multiplied out, or NULL if that is too long.
const Formula *expand_power(Algebra *algebra, const Formula *sum, slong exponent);
const Formula *normal_power(Algebra *algebra, const Formula *base, const Formula *exponent);
const Formula *normal_logarithm(Algebra *algebra, FormulaKind kind, const Formula *x);
const Formula *normal_function(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                               size_t count);
const Formula *normal_draw(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                           size_t count);
const Formula *normal_comparison(Algebra *algebra, FormulaKind kind, const Formula *x);
const Formula *normal_not(Algebra *algebra, const Formula *x);
const Formula *normal_connective(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                                 size_t count);

// A condition on which an `if` in `x` turns, or with `of_extrema` a max or min too; or NULL.
const Formula *find_case(Algebra *algebra, const Formula *x, bool of_extrema);

// The sum over a range in closed form as far as it has one.
const Formula *closed_sum(Algebra *algebra, IndexRange range, const Formula *body);
// The value of a sum or product, guarded so that an empty range is no fault where `value` has one.
const Formula *unless_empty(Algebra *algebra, FormulaKind kind, IndexRange range,
                            const Formula *value);
// The binder as it stands, or written out if its range is short.
const Formula *unclosed_over(Algebra *algebra, FormulaKind kind, IndexRange range,
                             const Formula *body);

// Decisions about closed irrational numbers. Each gives a number, or is undefined.
const Formula *decide_sign(Algebra *algebra, const Formula *x);
const Formula *decide_floor(Algebra *algebra, const Formula *x);
// A binary fraction within 2^-bits of x; with `relative`, one of `bits` significant bits.
const Formula *decide_rational(Algebra *algebra, const Formula *x, slong bits, bool relative);
