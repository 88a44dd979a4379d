// Names the formulas of library/limits.nn for each hard function, and evaluates them.
#include "report/lower_bounds.h"

#include "support/error.h"

static const HardFunction functions[] = {
    {.name = "product",
     .formula = "x1 * ... * xd",
     .defaults = (const char *const[]){"d = 100", "R = 2", "a = -R", "b = R", "eps = 0.001", NULL},
     .source = "Lemma 3.2",
     .counts_size = true,
     .hypotheses = "product_hypotheses(d, a, b, eps)",
     .hypothesis_texts = {"max(abs(a), abs(b)) >= 2", "eps < 2^d"},
     .paper_bound = "product_bound(H, d, a, b, eps)",
     .network = "product(d, max(abs(a), abs(b)), eps)"},
    {.name = "sine-product",
     .formula = "kappa * sin(gamma * beta^d * x1 * ... * xd)",
     .defaults = (const char *const[]){"d = 10", "R = 3.5", "a = -R", "b = R", "eps = 0.1",
                                       "gamma = 1", "beta = 1", "kappa = 1", NULL},
     .source = "Proposition 3.21",
     .hypotheses = "sine_product_hypotheses(a, b, eps, gamma, beta, kappa)",
     .hypothesis_texts = {"eps < kappa", "gamma <= 1", "beta >= 1",
                          "b - a >= 2 * pi / (gamma * beta)"},
     .paper_bound = "sine_product_bound(H, d, a, b, eps, gamma, beta, kappa)",
     .sharp_bound = "sine_product_sharp_bound(H, d, a, b, eps, gamma, beta, kappa)",
     .network = "periodic_product(sin, d, max(abs(a), abs(b)), eps, gamma, beta, kappa)"},
    {.name = "sine-sum",
     .formula = "kappa * sin(gamma * 2^d * (x1 + ... + xd))",
     .defaults = (const char *const[]){"d = 10", "a = 0", "b = pi", "eps = 0.1", "gamma = 1",
                                       "kappa = 1", NULL},
     .source = "Proposition 3.22",
     .hypotheses = "sine_sum_hypotheses(a, b, eps, gamma, kappa)",
     .hypothesis_texts = {"eps < kappa", "b - a >= pi / gamma"},
     .paper_bound = "sine_sum_bound(H, d, a, b, eps, gamma, kappa)",
     .sharp_bound = "sine_sum_sharp_bound(H, d, a, b, eps, gamma, kappa)",
     .network = "periodic_sum(sin, d, a, b, eps, gamma, kappa)"},
};

// What the parameters must satisfy to mean anything. Each starts with the name that it is about.
static const char *const requirements[] = {
    "d >= 1", "d == floor(d)", "a < b", "eps > 0", "gamma > 0", "beta > 0", "kappa > 0",
};

const HardFunction *hard_function_named(const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(functions[i].name, name))
            return &functions[i];
    g_set_error(error, NNC_ERROR, ERROR_INPUT, "--function takes %s, %s or %s, not '%s'",
                functions[0].name, functions[1].name, functions[2].name, name);
    return NULL;
}

// The one of `bindings` that starts with the same name as `text`, or NULL.
static const char *binding_like(const char *const *bindings, const char *text) {
    size_t length = strcspn(text, " =");
    for (; bindings && *bindings; bindings++)
        if (strcspn(*bindings, " =") == length && strncmp(*bindings, text, length) == 0)
            return *bindings;
    return NULL;
}

bool hard_function_takes(const HardFunction *function, const char *binding) {
    return binding_like(function->defaults, binding) != NULL;
}

static const Constant *evaluate(const Problem *problem, const char *expression) {
    return elaborate_constant(problem->job->elaborator, expression, problem->scope);
}

static bool check_parameter(const Problem *problem, const char *binding) {
    const HardFunction *function = problem->function;
    if (hard_function_takes(function, binding))
        return true;
    g_autofree char *known = g_strjoinv(", ", (char **)function->defaults);
    diagnostics_error(problem->job->diagnostics, NO_SPAN, "%s has no parameter '%.*s'",
                      function->name, (int)strcspn(binding, " ="), binding);
    diagnostics_note(problem->job->diagnostics, NO_SPAN, "its parameters are %s", known);
    return false;
}

// The defaults come last, since they may speak of what was given.
static bool bind_parameters(Problem *problem, const char *const *given, NumberBinding swept) {
    for (const char *const *binding = given; binding && *binding; binding++)
        if (!check_parameter(problem, *binding))
            return false;
    if (swept.name && !check_parameter(problem, swept.name))
        return false;
    Job *job = problem->job;
    g_autoptr(GPtrArray) defaults = g_ptr_array_new();
    for (const char *const *parameter = problem->function->defaults; *parameter; parameter++) {
        if (binding_like((const char *[]){swept.name, NULL}, *parameter))
            continue;
        const char *binding = binding_like(given, *parameter), *shown = *parameter;
        int length = (int)strcspn(shown, " =");
        if (binding)
            shown = arena_printf(job->arena, "%.*s = %s", length, binding,
                                 binding + length + strspn(binding + length, " ="));
        else
            g_ptr_array_add(defaults, (void *)shown);
        g_ptr_array_add(problem->parameters, (void *)shown);
    }
    g_ptr_array_add(defaults, NULL);
    const struct Scope *scope = elaborate_scope(job->elaborator, NULL, given, swept);
    problem->scope = scope
                         ? elaborate_scope(job->elaborator, scope,
                                           (const char *const *)defaults->pdata, (NumberBinding){0})
                         : NULL;
    return problem->scope != NULL;
}

static bool check_requirements(const Problem *problem) {
    for (size_t i = 0; i < G_N_ELEMENTS(requirements); i++) {
        if (!hard_function_takes(problem->function, requirements[i]))
            continue;
        const Constant *holds = evaluate(problem, requirements[i]);
        if (holds && !holds->truth)
            diagnostics_error(problem->job->diagnostics, NO_SPAN, "%s requires %s",
                              problem->function->name, requirements[i]);
        if (!holds || !holds->truth)
            return false;
    }
    return true;
}

const Problem *problem_new(Job *job, const HardFunction *function, const char *const *given,
                           NumberBinding swept) {
    Problem *problem = ARENA_NEW(job->arena, Problem, 1);
    *problem = (Problem){job, function, .parameters = arena_pointer_array(job->arena),
                         .failed = arena_pointer_array(job->arena)};
    if (!bind_parameters(problem, given, swept) || !check_requirements(problem))
        return NULL;
    const Constant *hypotheses = evaluate(problem, function->hypotheses);
    if (!hypotheses)
        return NULL;
    for (size_t i = 0; i < hypotheses->count; i++)
        if (!hypotheses->items[i].truth)
            g_ptr_array_add(problem->failed, (void *)function->hypothesis_texts[i]);
    problem->paper = problem->failed->len == 0;
    problem->sharp = function->sharp_bound && hypotheses->items[0].truth;
    return problem;
}

static bool evaluate_bound(const Problem *problem, const fmpq *hidden, const char *formula,
                           const fmpq **bound) {
    Elaborator *ev = problem->job->elaborator;
    const Constant *value = elaborate_constant(
        ev, formula, elaborate_scope(ev, problem->scope, NULL, (NumberBinding){"H", hidden}));
    *bound = value ? value->number : NULL;
    return value != NULL;
}

bool problem_bound(const Problem *problem, const fmpq *hidden, LowerBound *bound) {
    const HardFunction *function = problem->function;
    *bound = (LowerBound){.hidden = arena_copy_rationals(problem->job->arena, hidden, 1)};
    return (!problem->paper ||
            evaluate_bound(problem, hidden, function->paper_bound, &bound->paper)) &&
           (!problem->sharp ||
            evaluate_bound(problem, hidden, function->sharp_bound, &bound->sharp));
}

const GArray *problem_table(const Problem *problem) {
    enum { FEW = 4, LEAST_SHOWN = 8 };
    const Constant *dimension = evaluate(problem, "d");
    if (!dimension)
        return NULL;
    GArray *rows = arena_array(problem->job->arena, sizeof(LowerBound));
    for (slong hidden = 1; problem->paper || problem->sharp; hidden += hidden < FEW ? 1 : hidden) {
        LowerBound row;
        if (!problem_bound(problem, &(fmpq){hidden, 1}, &row))
            return NULL;
        g_array_append_val(rows, row);
        if (hidden >= LEAST_SHOWN && (fmpq_cmp_si(dimension->number, hidden) <= 0 || hidden >> 30))
            break;
    }
    return rows;
}

const Term *problem_term(const Problem *problem) {
    const Constant *value = evaluate(problem, problem->function->network);
    return value ? value->network : NULL;
}

LibraryNetwork problem_network(const Problem *problem) {
    Job *job = problem->job;
    g_autoptr(GError) error = NULL;
    const Constant *value =
        elaborate_quietly(job->elaborator, problem->function->network, problem->scope, &error);
    if (!value)
        return (LibraryNetwork){.obstacle = arena_printf(job->arena, "%s", error->message)};
    LibraryNetwork network = {NULL, architecture_hidden_layers(job, value->network),
                              architecture_measure(job, value->network, MEASURE_PARAMS),
                              architecture_measure(job, value->network, MEASURE_SIZE)};
    if (!network.hidden || !network.params || !network.size)
        network.obstacle = "its cost can't be worked out";
    return network;
}
