// Each formula has a slot that holds its last value and when that was computed. Conditions are 0
// and 1. What plain rational arithmetic can't do falls back on substitution, which also says why a
// formula is undefined.
#include "symbolic/valuation.h"

#include "support/error.h"
#include "symbolic/algebra.h"
#include "symbolic/ball.h"
#include "symbolic/print.h"
#include "symbolic/random.h"

typedef struct ValuationSlot {
    const Formula *formula;
    fmpq value;
    uint64_t time; // 0 if never set
    bool rational;
    const struct ValuationSlot *variables[]; // of the formula, unless it is one
} ValuationSlot;

enum { RECENT_SLOTS = 512 };

struct Valuation {
    Algebra *algebra;
    GHashTable *slots;
    uint64_t clock, nodes_computed;
    ValuationSlot *recent[RECENT_SLOTS]; // by the formula's id
};

static void free_slot(gpointer slot) {
    fmpq_clear(&((ValuationSlot *)slot)->value);
    g_free(slot);
}

Valuation *valuation_new(Algebra *algebra) {
    Valuation *valuation = g_new(Valuation, 1);
    *valuation =
        (Valuation){algebra, g_hash_table_new_full(NULL, NULL, NULL, free_slot), .clock = 1};
    return valuation;
}

void valuation_free(Valuation *valuation) {
    g_hash_table_unref(valuation->slots);
    g_free(valuation);
}

static ValuationSlot *slot_of(Valuation *valuation, const Formula *formula) {
    ValuationSlot **recent = valuation->recent + formula->id % RECENT_SLOTS;
    if (*recent && (*recent)->formula == formula)
        return *recent;
    ValuationSlot *slot = g_hash_table_lookup(valuation->slots, formula);
    if (!slot) {
        size_t count = formula->kind == FORMULA_VARIABLE ? 0 : formula->variables->count;
        slot = g_malloc0(sizeof *slot + count * sizeof(ValuationSlot *));
        for (size_t i = 0; i < count; i++)
            slot->variables[i] = slot_of(valuation, formula->variables->items[i]);
        slot->formula = formula;
        fmpq_init(&slot->value);
        g_hash_table_insert(valuation->slots, (gpointer)formula, slot);
    }
    return *recent = slot;
}

void valuation_bind(Valuation *valuation, const Formula *variable, const fmpq *value) {
    ValuationSlot *slot = slot_of(valuation, variable);
    fmpq_set(&slot->value, value);
    slot->rational = true;
    slot->time = ++valuation->clock;
}

uint64_t valuation_clock(const Valuation *valuation) {
    return valuation->clock;
}

uint64_t valuation_nodes_computed(const Valuation *valuation) {
    return valuation->nodes_computed;
}

uint64_t valuation_last_change(Valuation *valuation, const Variables *variables) {
    uint64_t last = 1;
    for (size_t i = 0; i < variables->count; i++) {
        uint64_t time = slot_of(valuation, variables->items[i])->time;
        last = MAX(last, time);
    }
    return last;
}

const Formula *valuation_close(Valuation *valuation, const Formula *formula) {
    Algebra *algebra = valuation->algebra;
    const Variables *variables = formula->variables;
    g_autofree const Formula **values = g_new(const Formula *, variables->count);
    for (size_t i = 0; i < variables->count; i++) {
        const Formula *variable = variables->items[i];
        const ValuationSlot *slot = slot_of(valuation, variable);
        values[i] = !slot->rational ? variable
                    : variable->sort == SORT_BOOL
                        ? formula_bool(algebra, !fmpq_is_zero(&slot->value))
                        : formula_number(algebra, &slot->value);
    }
    return formula_substitute(algebra, formula, variables->items, values, variables->count);
}

// The part that an `if` or an index picks, or NULL.
static const Formula *chosen_part(Valuation *valuation, const Formula *formula) {
    const Formula *const *args = formula->args;
    if (formula->kind == FORMULA_IF) {
        const fmpq *condition = valuation_exact(valuation, args[0]);
        return condition ? args[fmpq_is_zero(condition) ? 2 : 1] : NULL;
    }
    if (formula->kind != FORMULA_INDEX)
        return NULL;
    const Formula *list = args[0]->kind == FORMULA_LIST ? args[0] : chosen_part(valuation, args[0]);
    const fmpq *position = valuation_exact(valuation, args[1]);
    if (!list || list->kind != FORMULA_LIST || !position || !fmpz_is_one(fmpq_denref(position)) ||
        fmpq_sgn(position) <= 0 || fmpz_cmp_ui(fmpq_numref(position), list->count) > 0)
        return NULL;
    return list->args[fmpz_get_ui(fmpq_numref(position)) - 1];
}

static bool compute_connective(Valuation *valuation, fmpq *result, const Formula *formula) {
    bool neutral = formula->kind == FORMULA_AND;
    fmpq_set_si(result, neutral, 1);
    for (size_t i = 0; i < formula->count && fmpq_is_one(result) == neutral; i++) {
        const fmpq *operand = valuation_exact(valuation, formula->args[i]);
        if (!operand)
            return false;
        fmpq_set(result, operand);
    }
    return true;
}

static bool compute_draw(Valuation *valuation, fmpq *result, const Formula *formula) {
    g_autofree const fmpq **args = g_new(const fmpq *, formula->count);
    for (size_t i = 0; i < formula->count; i++) {
        args[i] = valuation_exact(valuation, formula->args[i]);
        if (!args[i])
            return false;
    }
    return random_draw(result, formula->kind, args, formula->count) == NULL;
}

// result = result `kind` operand
static bool combine(FormulaKind kind, fmpq *result, const fmpq *operand) {
    switch (kind) {
    case FORMULA_ADD:
        fmpq_add(result, result, operand);
        return true;
    case FORMULA_MULTIPLY:
        fmpq_mul(result, result, operand);
        return rational_bits(result) <= NUMBER_MAX_BITS;
    case FORMULA_POWER:
        return fmpz_is_one(fmpq_denref(operand)) &&
               rational_power(result, result, fmpq_numref(operand));
    case FORMULA_MOD:
        return rational_mod(result, result, operand);
    case FORMULA_MIN:
    case FORMULA_MAX:
        if ((fmpq_cmp(operand, result) > 0) == (kind == FORMULA_MAX))
            fmpq_set(result, operand);
        return true;
    default:
        return false;
    }
}

static bool compute_unary(FormulaKind kind, fmpq *result, const fmpq *x) {
    switch (kind) {
    case FORMULA_ABS:
        fmpq_abs(result, x);
        return true;
    case FORMULA_FLOOR:
    case FORMULA_CEIL:
        rational_round(result, kind, x);
        return true;
    case FORMULA_IS_ZERO:
    case FORMULA_IS_POSITIVE:
    case FORMULA_IS_NONNEGATIVE:
        fmpq_set_si(result, sign_satisfies(kind, fmpq_sgn(x)), 1);
        return true;
    case FORMULA_NOT:
        fmpq_set_si(result, fmpq_is_zero(x), 1);
        return true;
    default:
        return false;
    }
}

// False where rational arithmetic isn't enough.
static bool compute(Valuation *valuation, fmpq *result, const Formula *formula) {
    FormulaKind kind = formula->kind;
    if (kind == FORMULA_AND || kind == FORMULA_OR)
        return compute_connective(valuation, result, formula);
    if (kind == FORMULA_UNIFORM || kind == FORMULA_BROWNIAN)
        return compute_draw(valuation, result, formula);
    bool chooses = kind == FORMULA_IF || kind == FORMULA_INDEX;
    if (!chooses && (formula->count == 0 || kind >= FORMULA_LIST))
        return false;
    const Formula *first = chooses ? chosen_part(valuation, formula) : formula->args[0];
    const fmpq *operand = first ? valuation_exact(valuation, first) : NULL;
    if (!operand)
        return false;
    // A rounding divides the numerator by the denominator; anything else at least copies them.
    const fmpq *divisor =
        kind == FORMULA_FLOOR || kind == FORMULA_CEIL ? operand : valuation->algebra->one->number;
    if (!work_afford(valuation->algebra, work_of_operation(FORMULA_FLOOR, operand, divisor)))
        return false;
    if (formula->count == 1)
        return compute_unary(kind, result, operand);
    fmpq_set(result, operand);
    for (size_t i = 1; !chooses && i < formula->count; i++) {
        operand = valuation_exact(valuation, formula->args[i]);
        if (!operand ||
            !work_afford(valuation->algebra, work_of_operation(kind, result, operand)) ||
            !combine(kind, result, operand))
            return false;
    }
    return true;
}

static const fmpq *value_of_closed(const Algebra *algebra, const Formula *formula) {
    return formula_is_number(formula)      ? formula->number
           : formula == algebra->truth     ? algebra->one->number
           : formula == algebra->falsehood ? algebra->zero->number
                                           : NULL;
}

static bool is_stale(const ValuationSlot *slot) {
    for (size_t i = slot->formula->variables->count; i-- > 0;)
        if (slot->variables[i]->time > slot->time)
            return true;
    return slot->time == 0;
}

const fmpq *valuation_exact(Valuation *valuation, const Formula *formula) {
    if (formula->variables->count == 0)
        return value_of_closed(valuation->algebra, formula);
    ValuationSlot *slot = slot_of(valuation, formula);
    if (formula->kind != FORMULA_VARIABLE && slot->time != valuation->clock && is_stale(slot)) {
        valuation->nodes_computed++;
        slot->rational = compute(valuation, &slot->value, formula);
        if (!slot->rational) {
            const fmpq *value =
                value_of_closed(valuation->algebra, valuation_close(valuation, formula));
            slot->rational = value != NULL;
            if (value)
                fmpq_set(&slot->value, value);
        }
        slot->time = valuation->clock;
    }
    return slot->rational ? &slot->value : NULL;
}

// Whether a formula, after substitution, has a value.
static bool check_closed(Algebra *algebra, const Formula *closed, GError **error) {
    if (closed->kind == FORMULA_UNDEFINED)
        return FAIL(error, ERROR_INPUT, "%s", closed->name);
    if (!formula_is_closed(closed))
        return FAIL(error, ERROR_INPUT, "%s has no value yet", formula_brief(algebra, closed));
    return true;
}

// Bounds on a network's size are proved of its exact weights, so rounding must not enlarge one.
static const fmpq *toward_zero(Algebra *algebra, const fmpq *nearest, const Formula *exact) {
    arb_t excess;
    arb_init(excess);
    formula_ball(excess, formula_subtract(algebra, formula_number(algebra, nearest), exact),
                 2 * (slong)WEIGHT_BITS, NULL, NULL);
    int sign = fmpq_sgn(nearest);
    bool enlarged = sign != 0 && arb_sgn_nonzero(excess) == sign;
    arb_clear(excess);
    if (!enlarged)
        return nearest;
    g_auto(Rational) step = RATIONAL_ZERO;
    slong place = rational_floor_log2(nearest) + 1 - WEIGHT_BITS;
    fmpq_set_si(step, sign, 1);
    rational_shift(step, step, place);
    fmpq_sub(step, nearest, step);
    const Formula *smaller = formula_number(algebra, step);
    return formula_is_number(smaller) ? smaller->number : nearest;
}

// The same where one ball settles it, which leaves no formulas behind.
static bool truncate_by_ball(fmpq *result, const Formula *exact) {
    enum { SPARE_BITS = 64, MAX_EXPONENT = 4096 };
    g_auto(Ball) ball = BALL_ZERO;
    formula_ball(ball, exact, WEIGHT_BITS + SPARE_BITS, NULL, NULL);
    if (!arb_is_finite(ball) || arb_contains_zero(ball) ||
        labs(arf_abs_bound_lt_2exp_si(arb_midref(ball))) > MAX_EXPONENT)
        return false;
    arf_t low, high;
    arf_init(low);
    arf_init(high);
    arb_get_interval_arf(low, high, ball, WEIGHT_BITS + SPARE_BITS);
    arf_set_round(low, low, WEIGHT_BITS, ARF_RND_DOWN);
    arf_set_round(high, high, WEIGHT_BITS, ARF_RND_DOWN);
    bool settled = arf_equal(low, high);
    if (settled)
        arf_get_fmpq(result, low);
    arf_clear(low);
    arf_clear(high);
    return settled;
}

const fmpq *valuation_rational(Valuation *valuation, const Formula *formula, GError **error) {
    const fmpq *exact = valuation_exact(valuation, formula);
    if (exact)
        return exact;
    Algebra *algebra = valuation->algebra;
    const Formula *closed = valuation_close(valuation, formula);
    if (!check_closed(algebra, closed, error))
        return NULL;
    fmpq *spare = &slot_of(valuation, formula)->value; // it has no rational value to hold
    if (truncate_by_ball(spare, closed))
        return spare;
    const Formula *rounded = decide_rational(algebra, closed, WEIGHT_BITS, true);
    return check_closed(algebra, rounded, error) ? toward_zero(algebra, rounded->number, closed)
                                                 : NULL;
}

bool valuation_truth(Valuation *valuation, const Formula *condition, bool *truth, GError **error) {
    const fmpq *value = valuation_rational(valuation, condition, error);
    *truth = value && !fmpq_is_zero(value);
    return value != NULL;
}

static void resolve_part(void *data, const Formula *part, const fmpq **number,
                         const Formula **simpler) {
    Valuation *valuation = data;
    *simpler = chosen_part(valuation, part);
    if (*simpler)
        return;
    *number = valuation_exact(valuation, part);
    const Formula *closed = *number ? NULL : valuation_close(valuation, part);
    if (closed && closed != part && formula_is_closed(closed))
        *simpler = closed;
}

bool valuation_ball(Valuation *valuation, arb_t result, const Formula *formula, slong bits,
                    GError **error) {
    formula_ball(result, formula, bits, resolve_part, valuation);
    if (arb_is_finite(result))
        return true;
    const Formula *closed = valuation_close(valuation, formula);
    formula_ball(result, closed, bits, NULL, NULL);
    return check_closed(valuation->algebra, closed, error);
}
