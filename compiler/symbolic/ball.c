#include "symbolic/ball.h"

#include "symbolic/algebra.h"

enum { PRODUCTS_A_FUNCTION = 100 };

typedef struct {
    slong bits;
    PartResolver *resolve;
    void *data;
    GHashTable *done; // shared parts would otherwise be visited exponentially often
    double products;
} BallWalk;

static void enclose(BallWalk *walk, arb_t result, const Formula *formula);

static void free_ball(gpointer ball) {
    _arb_vec_clear(ball, 1);
}

static void ball_log2(arb_t result, const arb_t x, slong bits) {
    arb_log_base_ui(result, x, 2, bits);
}

static void ball_abs(arb_t result, const arb_t x, slong bits) {
    arb_abs(result, x);
    arb_set_round(result, result, bits);
}

typedef void UnaryOperation(arb_t result, const arb_t x, slong bits);
typedef void BinaryOperation(arb_t result, const arb_t x, const arb_t y, slong bits);

static UnaryOperation *const UNARY[FORMULA_ALL_OVER + 1] = {
    [FORMULA_ABS] = ball_abs,   [FORMULA_EXP] = arb_exp, [FORMULA_LN] = arb_log,
    [FORMULA_LOG2] = ball_log2, [FORMULA_SIN] = arb_sin, [FORMULA_COS] = arb_cos,
    [FORMULA_TANH] = arb_tanh,
};

static BinaryOperation *const BINARY[FORMULA_ALL_OVER + 1] = {
    [FORMULA_ADD] = arb_add, [FORMULA_MULTIPLY] = arb_mul, [FORMULA_POWER] = arb_pow,
    [FORMULA_MIN] = arb_min, [FORMULA_MAX] = arb_max,
};

static void enclose_operation(BallWalk *walk, arb_t result, const Formula *formula) {
    FormulaKind kind = formula->kind;
    bool is_root = kind == FORMULA_POWER && formula_is_number(formula->args[1]) &&
                   fmpq_height_bits(formula->args[1]->number) <= 2;
    walk->products += kind >= FORMULA_EXP || (kind == FORMULA_POWER && !is_root)
                          ? PRODUCTS_A_FUNCTION
                          : formula->count;
    enclose(walk, result, formula->args[0]);
    if (UNARY[formula->kind]) {
        if (arb_is_finite(result))
            UNARY[formula->kind](result, result, walk->bits);
        return;
    }
    if (formula->kind == FORMULA_POWER && formula_is_whole_number(formula->args[1])) {
        arb_pow_fmpz(result, result, fmpq_numref(formula->args[1]->number), walk->bits);
        return;
    }
    arb_t operand;
    arb_init(operand);
    for (size_t i = 1; i < formula->count; i++) {
        enclose(walk, operand, formula->args[i]);
        BINARY[formula->kind](result, result, operand, walk->bits);
    }
    arb_clear(operand);
}

static void enclose_once(BallWalk *walk, arb_t result, const Formula *formula) {
    if (!walk->done)
        walk->done = g_hash_table_new_full(NULL, NULL, NULL, free_ball);
    arb_ptr known = g_hash_table_lookup(walk->done, formula);
    if (!known) {
        known = _arb_vec_init(1);
        enclose_operation(walk, known, formula);
        g_hash_table_insert(walk->done, (gpointer)formula, known);
    }
    arb_set(result, known);
}

static void enclose(BallWalk *walk, arb_t result, const Formula *formula) {
    if (formula->kind == FORMULA_NUMBER) {
        arb_set_fmpq(result, formula->number, walk->bits);
    } else if (formula->kind == FORMULA_PI) {
        walk->products += PRODUCTS_A_FUNCTION / 4.0;
        arb_const_pi(result, walk->bits);
    } else if (UNARY[formula->kind] || BINARY[formula->kind]) {
        (formula->height > 3 ? enclose_once : enclose_operation)(walk, result, formula);
    } else {
        const fmpq *number = NULL;
        const Formula *simpler = NULL;
        if (walk->resolve)
            walk->resolve(walk->data, formula, &number, &simpler);
        if (number)
            arb_set_fmpq(result, number, walk->bits);
        else if (simpler)
            enclose(walk, result, simpler);
        else
            arb_indeterminate(result);
    }
}

double formula_ball(arb_t result, const Formula *formula, slong bits, PartResolver *resolve,
                    void *data) {
    BallWalk walk = {bits, resolve, data, NULL, 0};
    enclose(&walk, result, formula);
    g_clear_pointer(&walk.done, g_hash_table_unref);
    return walk.products;
}
