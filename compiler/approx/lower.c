// From the user's expressions to a recipe, operands first, checking on the way that each operation
// is defined on the domain. A chain such as a + b - c is taken whole at its last node, so that it
// costs linear time and no recursion however long it is.
#include "approx/algebra.h"
#include "approx/limits.h"
#include "approx/subdivide.h"
#include "numeric/rational.h"
#include "support/error.h"

typedef struct {
    const Expression *expression; // NULL if no output needs it
    size_t uses;
    bool chained; // its last user is of its own family
    RecipeStep *step;
} LoweredExpression;

typedef struct {
    Recipe *recipe;
    LoweredExpression *entries; // by id
    GError **error;
} RecipeLowering;

// An operand of a chain, and the node that subtracts it or divides by it, if one does.
typedef struct {
    const Expression *expression, *inverted_by;
} Link;

// The operation that a node's chain repeats, or SCALAR_INPUT if it forms none.
static ScalarOp family_of(const Expression *expression) {
    switch (expression->kind) {
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
    case SCALAR_NEGATE:
        return SCALAR_ADD;
    case SCALAR_MULTIPLY:
    case SCALAR_DIVIDE:
        return SCALAR_MULTIPLY;
    case SCALAR_MIN:
    case SCALAR_MAX:
        return expression->kind;
    default:
        return SCALAR_INPUT;
    }
}

static void count_uses(LoweredExpression *entries, size_t count) {
    for (size_t id = count; id-- > 0;) {
        const Expression *user = entries[id].expression;
        for (size_t i = 0; user && i < 2 && user->operand[i]; i++) {
            LoweredExpression *entry = &entries[user->operand[i]->id];
            bool divisor = user->kind == SCALAR_DIVIDE && i == 1;
            entry->expression = user->operand[i];
            entry->uses++;
            entry->chained = family_of(user) != SCALAR_INPUT && !divisor &&
                             family_of(user) == family_of(entry->expression);
        }
    }
}

static bool is_inside_chain(const LoweredExpression *entry) {
    return entry->chained && entry->uses == 1;
}

static GArray *chain_links(const RecipeLowering *lowering, const Expression *last) {
    GArray *links = g_array_new(false, false, sizeof(Link));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Link));
    g_array_append_vals(pending, &(Link){last, NULL}, 1);
    while (pending->len > 0) {
        Link link = g_array_index(pending, Link, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        const Expression *node = link.expression;
        if (node != last && !is_inside_chain(&lowering->entries[node->id])) {
            g_array_append_val(links, link);
            continue;
        }
        for (size_t i = node->operand[1] ? 2 : 1; i-- > 0;) {
            Link operand = {node->operand[i], link.inverted_by};
            if (node->kind == SCALAR_NEGATE ||
                (i == 1 && (node->kind == SCALAR_SUBTRACT || node->kind == SCALAR_DIVIDE)))
                operand.inverted_by = link.inverted_by ? NULL : node;
            g_array_append_val(pending, operand);
        }
    }
    return links;
}

static RecipeStep *step_of(const RecipeLowering *lowering, const Expression *expression) {
    return lowering->entries[expression->id].step;
}

// `subject` names the argument, as in "the divisor".
static bool demand(RecipeLowering *lowering, RecipeStep *step, ArgumentNeed wanted,
                   const char *subject) {
    static const char *const musts[] = {[DEMAND_NONNEGATIVE] = "must not be negative",
                                        [DEMAND_POSITIVE] = "must be positive",
                                        [DEMAND_NONZERO] = "must not be 0"};
    Interval seen;
    DemandResult result = subdivide_for(lowering->recipe, step, wanted, &seen);
    if (result == DEMAND_MET)
        return true;
    Interval shown = result == DEMAND_BROKEN ? seen : step->range;
    double low = rational_to_float(shown.low, FLOAT_F64, MPFR_RNDN);
    double high = rational_to_float(shown.high, FLOAT_F64, MPFR_RNDN);
    if (result == DEMAND_BROKEN)
        return FAIL(lowering->error, ERROR_INPUT,
                    "this is undefined on part of the domain: %s %s, but takes the values from "
                    "%.3g to %.3g",
                    subject, musts[wanted], low, high);
    return FAIL(lowering->error, ERROR_INPUT,
                "cannot prove that this is defined on the whole domain: %s %s, but is only known "
                "to lie in [%.3g, %.3g]; where that is certain, bound it with `max`",
                subject, musts[wanted], low, high);
}

static RecipeStep *reciprocal(RecipeLowering *lowering, RecipeStep *step, const char *subject) {
    Recipe *recipe = lowering->recipe;
    if (!demand(lowering, step, DEMAND_NONZERO, subject))
        return NULL;
    return step_power(recipe, step, step_rational(recipe, &(fmpq){-1, 1}));
}

static RecipeStep *lower_sum(RecipeLowering *lowering, const GArray *links) {
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    for (size_t i = 0; i < links->len; i++) {
        Link link = g_array_index(links, Link, i);
        algebra_add(&sum, &(fmpq){link.inverted_by ? -1 : 1, 1},
                    step_of(lowering, link.expression));
    }
    return algebra_sum(lowering->recipe, &sum);
}

// A minimum is the negated maximum of the negatives.
static RecipeStep *lower_chain(RecipeLowering *lowering, const Expression *last) {
    Recipe *recipe = lowering->recipe;
    g_autoptr(GArray) links = chain_links(lowering, last);
    if (family_of(last) == SCALAR_ADD)
        return lower_sum(lowering, links);
    const fmpq sign = {last->kind == SCALAR_MIN ? -1 : 1, 1};
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (size_t i = 0; i < links->len; i++) {
        Link link = g_array_index(links, Link, i);
        RecipeStep *step = step_of(lowering, link.expression);
        recipe->origin = link.inverted_by ? link.inverted_by->origin : last->origin;
        step = link.inverted_by ? reciprocal(lowering, step, "the divisor")
                                : algebra_scale(recipe, &sign, step);
        if (!step)
            return NULL;
        g_ptr_array_add(steps, step);
    }
    recipe->origin = last->origin;
    if (family_of(last) == SCALAR_MULTIPLY)
        return algebra_product(recipe, steps);
    return algebra_scale(recipe, &sign, algebra_maximum(recipe, steps));
}

static RecipeStep *function(Recipe *recipe, ScalarOp kind, RecipeStep *argument) {
    if (argument)
        subdivide_range(recipe, argument);
    return step_apply(recipe, kind, argument, NULL);
}

static RecipeStep *logarithm(RecipeLowering *lowering, RecipeStep *argument, const char *subject) {
    if (!demand(lowering, argument, DEMAND_POSITIVE, subject))
        return NULL;
    return step_apply(lowering->recipe, SCALAR_LN, argument, NULL);
}

static RecipeStep *angle(RecipeLowering *lowering, ScalarOp kind, RecipeStep *argument) {
    Recipe *recipe = lowering->recipe;
    for (int sign = -1; sign <= 1; sign += 2) {
        g_auto(LinearSum) room = LINEAR_SUM_ZERO;
        algebra_add(&room, EXACT_ONE, step_rational(recipe, EXACT_ONE));
        algebra_add(&room, &(fmpq){sign, 1}, argument);
        RecipeStep *step = algebra_sum(recipe, &room);
        const char *subject = arena_printf(recipe->arena, "1 %s the argument of `%s`",
                                           sign < 0 ? "minus" : "plus", scalar_name(kind));
        if (!step || !demand(lowering, step, DEMAND_NONNEGATIVE, subject))
            return NULL;
    }
    return function(recipe, kind, argument);
}

static RecipeStep *lower_power(RecipeLowering *lowering, RecipeStep *base, RecipeStep *exponent) {
    Recipe *recipe = lowering->recipe;
    if (exponent->kind != SCALAR_CONSTANT) {
        RecipeStep *log = logarithm(lowering, base, "the base of a varying power");
        return function(recipe, SCALAR_EXP, algebra_multiply(recipe, exponent, log));
    }
    const fmpq *least = exponent->range.low;
    bool met;
    if (!step_is_integer(exponent))
        met = demand(lowering, base, fmpq_sgn(least) > 0 ? DEMAND_NONNEGATIVE : DEMAND_POSITIVE,
                     "the base of a fractional power");
    else if (fmpq_sgn(least) < 0)
        met = demand(lowering, base, DEMAND_NONZERO, "the base of a negative power");
    else if (fmpz_bits(fmpq_numref(least)) <= APPROX_MAX_EXPONENT)
        return algebra_natural_power(recipe, base, fmpq_numref(least));
    else
        return NULL;
    return met ? step_power(recipe, base, exponent) : NULL;
}

static RecipeStep *lower_leaf(Recipe *recipe, const Expression *expression) {
    if (expression->kind == SCALAR_INPUT) {
        RecipeStep *input = recipe_step(recipe, expression->input);
        return interval_is_point(input->range) ? step_constant(recipe, input->range) : input;
    }
    return step_constant(
        recipe, interval_closed(exact_sub(recipe->arena, expression->value, expression->radius),
                                exact_add(recipe->arena, expression->value, expression->radius)));
}

static RecipeStep *lower_expression(RecipeLowering *lowering, const Expression *expression) {
    Recipe *recipe = lowering->recipe;
    if (!expression->operand[0])
        return lower_leaf(recipe, expression);
    if (family_of(expression) != SCALAR_INPUT)
        return lower_chain(lowering, expression);
    RecipeStep *x = step_of(lowering, expression->operand[0]);
    switch (expression->kind) {
    case SCALAR_POWER:
        return lower_power(lowering, x, step_of(lowering, expression->operand[1]));
    case SCALAR_ABS:
        return algebra_abs(recipe, x);
    case SCALAR_SQRT:
        if (!demand(lowering, x, DEMAND_NONNEGATIVE, "the argument of `sqrt`"))
            return NULL;
        return step_power(recipe, x, step_rational(recipe, &(fmpq){1, 2}));
    case SCALAR_LN:
        return logarithm(lowering, x, "the argument of `ln`");
    case SCALAR_ASIN:
    case SCALAR_ACOS:
        return angle(lowering, expression->kind, x);
    case SCALAR_LOG2: {
        RecipeStep *ln2 = step_apply(recipe, SCALAR_LN, step_rational(recipe, &(fmpq){2, 1}), NULL);
        RecipeStep *factor = reciprocal(lowering, ln2, "ln(2)");
        return algebra_multiply(recipe, factor, logarithm(lowering, x, "the argument of `log2`"));
    }
    default:
        g_assert(scalar_row(expression->kind)->series);
        return function(recipe, expression->kind, x);
    }
}

static bool lower_entries(RecipeLowering *lowering, size_t count) {
    Recipe *recipe = lowering->recipe;
    for (size_t id = 0; id < count; id++) {
        LoweredExpression *entry = &lowering->entries[id];
        if (!entry->expression || is_inside_chain(entry))
            continue;
        recipe->origin = entry->expression->origin;
        entry->step = lower_expression(lowering, entry->expression);
        if (!entry->step && !*lowering->error)
            return FAIL(lowering->error, ERROR_LIMIT,
                        "this is too large on the domain: `approx` takes values up to 2^%d",
                        APPROX_MAX_EXPONENT);
        if (!entry->step || !recipe_check_limits(recipe, lowering->error))
            return false;
    }
    return true;
}

bool recipe_lower(Recipe *recipe, const ApproxRequest *request, GError **error) {
    recipe->input_count = request->domain->count;
    recipe->output_count = request->output_count;
    recipe->outputs = ARENA_NEW(recipe->arena, RecipeStep *, request->output_count);
    for (size_t i = 0; i < recipe->input_count; i++)
        step_input(recipe, request->domain->sides[i]);

    size_t count = 0;
    for (size_t i = 0; i < request->output_count; i++)
        count = MAX(count, request->outputs[i]->id + 1);
    LoweredExpression *entries = ARENA_NEW(recipe->arena, LoweredExpression, count);
    for (size_t i = 0; i < request->output_count; i++)
        entries[request->outputs[i]->id] = (LoweredExpression){request->outputs[i], .uses = 1};
    count_uses(entries, count);

    GError *failure = NULL;
    if (!lower_entries(&(RecipeLowering){recipe, entries, &failure}, count)) {
        g_propagate_error(error, failure);
        return false;
    }
    for (size_t i = 0; i < request->output_count; i++)
        recipe->outputs[i] = entries[request->outputs[i]->id].step;
    recipe->origin = NULL;
    return true;
}
