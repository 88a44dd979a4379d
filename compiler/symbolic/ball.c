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

// Rounding jumps, so it is left to the resolver.
static bool is_continuous(ScalarOp op) {
    return op != SCALAR_INPUT && op != SCALAR_FLOOR && op != SCALAR_CEIL && op != SCALAR_MOD;
}

static void enclose_operation(BallWalk *walk, arb_t result, const Formula *formula) {
    FormulaKind kind = formula->kind;
    ScalarOp op = formula_operation(kind);
    bool is_root = kind == FORMULA_POWER && formula_is_number(formula->args[1]) &&
                   fmpq_height_bits(formula->args[1]->number) <= 2;
    walk->products += scalar_row(op)->series || (kind == FORMULA_POWER && !is_root)
                          ? PRODUCTS_A_FUNCTION
                          : formula->count;
    enclose(walk, result, formula->args[0]);
    if (scalar_arity(op) == 1) {
        if (arb_is_finite(result))
            scalar_enclose(op, result, result, NULL, walk->bits);
        return;
    }
    if (formula->kind == FORMULA_POWER && formula_is_whole_number(formula->args[1])) {
        arb_pow_fmpz(result, result, fmpq_numref(formula->args[1]->number), walk->bits);
        return;
    }
    g_auto(Ball) operand = BALL_ZERO;
    for (size_t i = 1; i < formula->count; i++) {
        enclose(walk, operand, formula->args[i]);
        scalar_enclose(op, result, result, operand, walk->bits);
    }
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
    } else if (is_continuous(formula_operation(formula->kind))) {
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

Interval formula_closed_interval(Arena *arena, const Formula *closed) {
    if (formula_is_number(closed))
        return interval_point(closed->number);
    g_auto(Ball) ball = BALL_ZERO;
    formula_ball(ball, closed, INTERVAL_END_BITS, NULL, NULL);
    return interval_of_ball(arena, ball, INTERVAL_END_BITS);
}
