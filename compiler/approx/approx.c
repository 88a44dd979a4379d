// The pipeline: expressions become a recipe with ranges, the budget chooses a construction for
// each step and proves the error, the constructions make a circuit, and that is laid out.
#include "approx/approx.h"

#include "approx/budget.h"
#include "approx/limits.h"
#include "support/error.h"
#include "support/stop.h"

enum {
    // The claim is a whole number of hundredths of eps. A much smaller one would only make the
    // compiled code round more finely than anyone asked.
    LEAST_HUNDREDTHS = 25,
    MOST_HUNDREDTHS = 99,
};

// max(a, b) = a + relu(b - a), and |b| = relu(b) + relu(-b).
static void add_exact(Circuit *circuit, Signal *sum, const RecipeStep *step,
                      const Signal **signals) {
    static const fmpq one = {1, 1}, minus_one = {-1, 1};
    if (step->kind == SCALAR_ADD) {
        signal_add_constant(sum, step->sum.bias);
        for (size_t i = 0; i < step->count; i++)
            signal_add(sum, step->sum.weights + i, signals[step->operands[i]->id]);
        return;
    }
    // A constant needs no neuron to carry it.
    size_t kept = step->operands[step->count - 1]->kind == SCALAR_CONSTANT ? step->count - 1 : 0;
    const Signal *a = signals[step->operands[kept]->id];
    Signal *excess = circuit_open(circuit);
    signal_add(excess, &minus_one, a);
    if (step->kind == SCALAR_MAX)
        signal_add(excess, &one, signals[step->operands[1 - kept]->id]);
    signal_add(sum, &one, step->kind == SCALAR_MAX ? a : circuit_hinge(circuit, a, &(fmpq){0, 1}));
    signal_add(sum, &one, circuit_close_neuron(circuit, excess));
}

static const Signal *build_step(Circuit *circuit, const RecipeStep *step, const Choice *choice,
                                const Signal **signals) {
    if (step->kind == SCALAR_INPUT)
        return circuit->inputs[step->id];
    size_t count;
    RecipeStep *const *operands = budget_operands(step, choice, &count);
    Signal *sum = circuit_open(circuit);
    if (choice->method == METHOD_CONSTANT)
        signal_add_constant(sum, choice->frame.centre);
    else if (choice->method == METHOD_EXACT)
        add_exact(circuit, sum, step, signals);
    else if (choice->method == METHOD_CURVE)
        curve_add(circuit, sum, &choice->curve, signals[operands[0]->id]);
    else if (step_is_square(step))
        quadratic_add_square(circuit, sum, &choice->quadratic, signals[operands[0]->id]);
    else
        quadratic_add_product(circuit, sum, &choice->quadratic, signals[operands[0]->id],
                              signals[operands[1]->id]);
    return circuit_close(circuit, sum, hull_widen(sum->arena, step->range, choice->error));
}

static const Graph *build_graph(Graphs *graphs, const Recipe *recipe, const Choice *choices,
                                const Box *domain) {
    Circuit circuit = circuit_new(recipe->arena, domain);
    const Signal **signals = ARENA_NEW(recipe->arena, const Signal *, recipe->steps->len);
    const Signal **outputs = ARENA_NEW(recipe->arena, const Signal *, recipe->output_count);
    for (size_t id = 0; id < recipe->steps->len; id++) {
        if (choices[id].needed)
            signals[id] = build_step(&circuit, recipe_step(recipe, id), &choices[id], signals);
        if (circuit.neurons > APPROX_MAX_NEURONS)
            return NULL;
    }
    for (size_t i = 0; i < recipe->output_count; i++)
        outputs[i] = signals[recipe->outputs[i]->id];
    return circuit_graph(&circuit, graphs, outputs, recipe->output_count);
}

static const fmpq *claim_of(Arena *arena, const Recipe *recipe, const Choice *choices,
                            const fmpq *eps) {
    Amount worst = {0};
    for (size_t i = 0; i < recipe->output_count; i++)
        worst = amount_max(worst, choices[recipe->outputs[i]->id].error);
    fmpq *within = arena_rationals(arena, 1);
    // A claim of 0 gets a default rounding tolerance of up to 2^-26, which a finer eps can't allow.
    if (amount_is_zero(worst) && (fmpq_is_zero(eps) || fmpq_cmp(eps, &(fmpq){1, 1 << 26}) >= 0))
        return within;
    amount_to_rational(within, worst);
    fmpq_div(within, within, eps);
    fmpq_mul_si(within, within, 100);
    dyadic_round(within, within, 0, true);
    fmpq_set_si(within, MAX(fmpz_get_si(fmpq_numref(within)), LEAST_HUNDREDTHS), 100);
    fmpq_mul(within, within, eps);
    return within;
}

// Enough for the ranges of differences of the largest inputs, and of square roots of eps^2.
static slong range_bits(const Box *domain, Amount target) {
    Amount largest = amount_of(1);
    for (size_t i = 0; i < domain->count; i++)
        largest = amount_max(largest, hull_magnitude(domain->sides[i]));
    Amount smallest = amount_is_zero(target) ? amount_of(1) : amount_min(target, amount_of(1));
    return 128 + 2 * amount_bits_between(largest, smallest);
}

static bool check_request(const ApproxRequest *request, Amount target, GError **error) {
    if (!fmpq_is_zero(request->eps) &&
        !amount_at_most(amount_shift(amount_of(1), -APPROX_MAX_EPS_BITS - 1), target))
        return FAIL(error, ERROR_LIMIT, "`approx` takes an eps of at least 2^-%d",
                    APPROX_MAX_EPS_BITS);
    if (range_bits(request->domain, amount_of(1)) > 128 + 2 * APPROX_MAX_EXPONENT)
        return FAIL(error, ERROR_LIMIT, "`approx` takes domains that end within 2^%d",
                    APPROX_MAX_EXPONENT);
    return true;
}

bool approx_build(Graphs *graphs, const ApproxRequest *request, ApproxResult *result,
                  GError **error) {
    *result = (ApproxResult){0};
    g_auto(Rational) share = RATIONAL_ZERO;
    fmpq_set_si(share, MOST_HUNDREDTHS, 100);
    fmpq_mul(share, share, request->eps);
    Amount target = amount_below(share);
    if (!check_request(request, target, error))
        return false;

    g_autoptr(Arena) scratch = stop_arena_new(graphs_arena(graphs)), values = arena_new();
    Recipe recipe = {.arena = scratch,
                     .values = values,
                     .bits = range_bits(request->domain, target),
                     .work_limit = APPROX_MAX_WORK};
    const Choice *choices =
        recipe_lower(&recipe, request, error) ? budget_choose(&recipe, target, error) : NULL;
    if (!choices) {
        result->blame = recipe.origin;
        return false;
    }
    result->graph = build_graph(graphs, &recipe, choices, request->domain);
    if (!result->graph)
        return FAIL(error, ERROR_LIMIT,
                    "this needs more than the %d neurons that `approx` builds: allow a larger eps",
                    APPROX_MAX_NEURONS);
    result->within = claim_of(graphs_arena(graphs), &recipe, choices, request->eps);
    return true;
}
