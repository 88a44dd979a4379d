// Exact numbers and formulas. A number is a formula with no variables.
//
// Formulas are immutable, hash-consed and in normal form, so equal formulas are equal pointers:
// polynomials are expanded, like terms are joined, and whatever is closed is computed. A closed
// condition is true or false, and a closed number is a rational or an irrational such as log2(3).
// No constructor fails. A mistake (1/0, a number past the limits, a comparison that can't be
// settled) gives FORMULA_UNDEFINED, which spreads to whatever uses it.
#pragma once

#include "numeric/scalar.h"
#include "support/arena.h"

typedef enum {
    SORT_NAT,
    SORT_INT,
    SORT_REAL,
    SORT_BOOL,
    SORT_OBJECT, // a list, function or network that formulas only name
} Sort;

typedef enum {
    FORMULA_NUMBER,    // `number`
    FORMULA_UNDEFINED, // `name` says why
    FORMULA_VARIABLE,  // `name`
    FORMULA_SYMBOL,    // `name`: a global that is not looked into
    FORMULA_PI,
    FORMULA_ADD,      // a number, if any, comes first
    FORMULA_MULTIPLY, // likewise
    FORMULA_POWER,    // base, exponent; also division and sqrt
    FORMULA_ABS,
    FORMULA_FLOOR,
    FORMULA_CEIL,
    FORMULA_MIN,
    FORMULA_MAX,
    FORMULA_MOD, // a - b * floor(a / b)
#define FORMULA_ENUMERATOR(NAME, ...) FORMULA_##NAME,
    SCALAR_FUNCTIONS(FORMULA_ENUMERATOR)
#undef FORMULA_ENUMERATOR
        FORMULA_RATIONAL, // x, bits
    FORMULA_UNIFORM,      // seed, key...
    FORMULA_BROWNIAN,     // t, coordinate (from 1), seed, key...
    FORMULA_IF,           // condition, then, else
    FORMULA_TRUE,
    FORMULA_FALSE,
    FORMULA_IS_ZERO,
    FORMULA_IS_POSITIVE,
    FORMULA_IS_NONNEGATIVE,
    FORMULA_NOT,
    FORMULA_AND,
    FORMULA_OR,
    FORMULA_LIST,    // has the sort of its items
    FORMULA_INDEX,   // list or object, position (from 1)
    FORMULA_CALL,    // variable or symbol, arguments...
    FORMULA_BOUNDED, // a value, which is at least args[1] and at most args[2], if that is there
    // These bind a variable: index, low, high, body.
    FORMULA_SUM_OVER,
    FORMULA_PRODUCT_OVER,
    FORMULA_MAX_OVER, // undefined over an empty range
    FORMULA_ALL_OVER,
} FormulaKind;

// The operation of a kind from FORMULA_ADD to the last function; SCALAR_INPUT for any other.
ScalarOp formula_operation(FormulaKind kind);
// The reverse, for an operation that has a kind.
FormulaKind formula_kind_of(ScalarOp op);

typedef struct Formula Formula;

// A set of variables, oldest first. Never NULL.
typedef struct {
    size_t count;
    const Formula *items[];
} Variables;

struct Formula {
    FormulaKind kind : 8;
    Sort sort : 8;
    bool opaque : 1;  // holds a call or an object, so values for its variables don't give it one
    bool random : 1;  // holds a draw that waits for its arguments
    bool partial : 1; // may be undefined at some values of its variables
    bool forked : 1;  // holds an `if`
    uint16_t height;  // of the tree
    uint8_t binders;  // deepest nesting of bound variables
    guint hash;
    uint32_t id; // order of creation
    uint32_t count;
    const Formula *const *args;
    const Variables *variables; // the free ones
    union {
        const fmpq *number;
        const char *name;
    };
};

// The table of formulas. It lives in `arena`, and is for one thread at a time.
typedef struct Algebra Algebra;
Algebra *algebra_new(Arena *arena);
Arena *algebra_arena(Algebra *algebra);

const Formula *formula_number(Algebra *algebra, const fmpq *value);
const Formula *formula_integer(Algebra *algebra, slong value);
const Formula *formula_bool(Algebra *algebra, bool value);
const Formula *formula_pi(Algebra *algebra);
const Formula *formula_undefined(Algebra *algebra, const char *format, ...) G_GNUC_PRINTF(2, 3);
// A new variable at each call, whatever its name.
const Formula *formula_variable(Algebra *algebra, const char *name, Sort sort);
// The same object for the same name.
const Formula *formula_symbol(Algebra *algebra, const char *name);
// A new one at each call, whatever its name.
const Formula *formula_new_symbol(Algebra *algebra, const char *name);

// Any kind from FORMULA_ADD on, but for FORMULA_CALL. The caller has checked sorts and counts.
const Formula *formula_apply(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                             size_t count);
const Formula *formula_unary(Algebra *algebra, FormulaKind kind, const Formula *x);
const Formula *formula_binary(Algebra *algebra, FormulaKind kind, const Formula *x,
                              const Formula *y);
// `head(args)`, about which nothing is known but its sort.
const Formula *formula_call(Algebra *algebra, Sort sort, const Formula *head,
                            const Formula *const *args, size_t count);

const Formula *formula_add(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_offset(Algebra *algebra, const Formula *x, slong amount); // x + amount
const Formula *formula_subtract(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_negate(Algebra *algebra, const Formula *x);
const Formula *formula_multiply(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_divide(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_power(Algebra *algebra, const Formula *base, const Formula *exponent);
const Formula *formula_sqrt(Algebra *algebra, const Formula *x);

const Formula *formula_equal(Algebra *algebra, const Formula *x, const Formula *y); // also of bools
const Formula *formula_less(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_at_most(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_is_whole(Algebra *algebra, const Formula *x); // floor(x) == x
// low <= x <= high
const Formula *formula_between(Algebra *algebra, const Formula *low, const Formula *x,
                               const Formula *high);
const Formula *formula_not(Algebra *algebra, const Formula *x);
const Formula *formula_and(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_or(Algebra *algebra, const Formula *x, const Formula *y);
const Formula *formula_implies(Algebra *algebra, const Formula *premise, const Formula *x);
// An undefined branch matters only where it is taken.
const Formula *formula_if(Algebra *algebra, const Formula *condition, const Formula *then,
                          const Formula *otherwise);

// The integers from `low` to `high`, maybe none, named by the variable `index`.
typedef struct {
    const Formula *index, *low, *high;
} IndexRange;

// `kind` is one of the FORMULA_..._OVER. Closed where there is a closed form.
const Formula *formula_over(Algebra *algebra, FormulaKind kind, IndexRange range,
                            const Formula *body);

// Replaces each of `variables` by its value, all at once.
const Formula *formula_substitute(Algebra *algebra, const Formula *formula,
                                  const Formula *const *variables, const Formula *const *values,
                                  size_t count);
const Formula *formula_replace(Algebra *algebra, const Formula *formula, const Formula *variable,
                               const Formula *value);

// The formula with other arguments, as many as before. Not for those that bind a variable.
const Formula *formula_rebuild(Algebra *algebra, const Formula *formula,
                               const Formula *const *args);
// The body of a FORMULA_..._OVER, in terms of a new variable that goes in *range.
const Formula *formula_open(Algebra *algebra, const Formula *over, IndexRange *range);
// How many integers the range has.
const Formula *range_count(Algebra *algebra, IndexRange range);
// low <= index <= high
const Formula *formula_in_range(Algebra *algebra, IndexRange range);

// Whether formula = *slope * variable + *rest, with neither depending on the variable.
bool split_linear(Algebra *algebra, const Formula *formula, const Formula *variable,
                  const Formula **slope, const Formula **rest);

const Variables *variables_none(Algebra *algebra);
bool variables_contain(const Variables *set, const Formula *variable);
const Variables *variables_union(Algebra *algebra, const Variables *a, const Variables *b);
const Variables *variables_without(Algebra *algebra, const Variables *set, const Formula *variable);

// Whether it is an integer that fits in *value.
bool formula_get_integer(const Formula *formula, slong *value);

static inline bool formula_is_closed(const Formula *formula) {
    return formula->variables->count == 0 && !formula->opaque;
}

static inline bool formula_depends_on(const Formula *formula, const Formula *variable) {
    return variables_contain(formula->variables, variable);
}

static inline bool formula_has_integer_sort(const Formula *formula) {
    return formula->sort <= SORT_INT;
}

static inline bool formula_is_inequality(const Formula *formula) {
    return formula->kind == FORMULA_IS_POSITIVE || formula->kind == FORMULA_IS_NONNEGATIVE;
}

static inline bool formula_is_zero(const Formula *formula) {
    return formula->kind == FORMULA_NUMBER && fmpq_is_zero(formula->number);
}

static inline bool formula_is_one(const Formula *formula) {
    return formula->kind == FORMULA_NUMBER && fmpq_is_one(formula->number);
}

static inline bool formula_binds(const Formula *formula) {
    return formula->kind >= FORMULA_SUM_OVER;
}

static inline void formulas_add(GPtrArray *list, const Formula *formula) {
    g_ptr_array_add(list, (gpointer)formula);
}

static inline const Formula *formula_apply_list(Algebra *algebra, FormulaKind kind,
                                                const GPtrArray *list) {
    return formula_apply(algebra, kind, (const Formula *const *)list->pdata, list->len);
}
