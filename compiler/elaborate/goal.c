// A claim's function is evaluated at many points. So it is applied once, to variables, and the
// formulas that come back are evaluated; only if that fails is it applied at each point.
#include "elaborate/goal.h"

#include "elaborate/builtins.h"
#include "elaborate/call.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "symbolic/interval.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"
#include "symbolic/valuation.h"

enum { COMPILED_INPUTS = 1024, STATED_INPUTS = 1 << 14, NEED_HALVINGS = 10 };

Goal *goal_new(Evaluator *ev, Operand function) {
    if (function.value.kind != VALUE_FUNCTION && function.value.kind != VALUE_UNKNOWN) {
        fail_kind(ev, function, "a function");
        add_note(ev, NO_SPAN, "a function is written 'x => ...' or '(x, y) => ...'");
        return NULL;
    }
    Goal *goal = ARENA_NEW(ev->arena, Goal, 1);
    goal->function = function;
    return goal;
}

static const Function *function_of(const Goal *goal) {
    return goal->function.value.kind == VALUE_FUNCTION ? goal->function.value.function : NULL;
}

static bool takes_list(const Goal *goal) {
    const Function *function = function_of(goal);
    return function && parameter_count(function) == 1 &&
           type_of(function->parameters->children[0]->children[0]) == TYPE_LIST;
}

size_t goal_arity(const Goal *goal) {
    const Function *function = function_of(goal);
    if (!function || function->builtin)
        return function ? function->builtin->required : 1;
    size_t count = parameter_count(function);
    while (count > 1 && function->parameters->children[count - 1]->children[1])
        count--;
    return count;
}

static bool check_inputs(Evaluator *ev, const Goal *goal, const Formula *inputs) {
    const Function *function = function_of(goal);
    if (!function || takes_list(goal) || (function->builtin && function->builtin->variadic))
        return true;
    const Formula *arity = formula_integer(ev->algebra, (slong)goal_arity(goal));
    Compliance compliance =
        guards_require(ev, formula_equal(ev->algebra, arity, inputs), goal->function.span, false);
    if (compliance.met)
        return true;
    bool goes_on =
        complain_here(ev, compliance, goal->function.span,
                      "this function takes %s, but there %s %s", count_text(ev, arity, "number"),
                      formula_is_one(inputs) ? "is" : "are", count_text(ev, inputs, "input"));
    add_note(ev, NO_SPAN,
             "name one parameter for each input, or take them all as '(x: list) => ...'");
    return goes_on;
}

static Value call_with(Evaluator *ev, const Goal *goal, const Value *values, size_t count) {
    g_autofree Operand *arguments = g_new(Operand, count);
    for (size_t i = 0; i < count; i++)
        arguments[i] = operand_inside(values[i], goal->function.span);
    return call_value(ev, goal->function, arguments, count, goal->function.node);
}

const List *goal_apply(Evaluator *ev, const Goal *goal, const Value *point, size_t count) {
    if (!check_inputs(ev, goal, formula_integer(ev->algebra, (slong)count)))
        return NULL;
    Value list = value_of(VALUE_LIST, takes_list(goal) ? list_of(ev, point, count) : NULL);
    Value result = list.kind ? call_with(ev, goal, &list, 1) : call_with(ev, goal, point, count);
    if (result.kind == VALUE_LIST)
        return list_written(ev, result.list, goal->function.span);
    return result.kind ? list_of(ev, &result, 1) : NULL;
}

Value goal_apply_to_list(Evaluator *ev, const Goal *goal, List *point) {
    if (takes_list(goal))
        return call_with(ev, goal, (Value[]){value_of(VALUE_LIST, point)}, 1);
    return point->kind == LIST_WRITTEN ? call_with(ev, goal, point->items, point->count)
                                       : value_needing(ev, goal->function.span, point->high);
}

static bool check_outputs(Evaluator *ev, const Goal *goal, const List *results,
                          const Formula *outputs) {
    Span span = goal->function.span;
    for (size_t i = 0; i < results->count; i++)
        if (!as_number(ev, operand_inside(results->items[i], span)))
            return false;
    const Formula *count = formula_integer(ev->algebra, (slong)results->count);
    return (results->count == 1 && value_kind_is_open(results->items[0])) ||
           DEMAND(ev, formula_equal(ev->algebra, count, outputs), span, false,
                  "this function gives %s, but the network has %s", count_text(ev, count, "number"),
                  count_text(ev, outputs, "output"));
}

static const char *input_name(const Goal *goal, size_t place) {
    const Function *function = function_of(goal);
    return function && place < parameter_count(function)
               ? function->parameters->children[place]->name
               : "x";
}

static const List *input_variables(Evaluator *ev, const Goal *goal, size_t count) {
    g_autofree Value *inputs = g_new(Value, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = takes_list(goal)
                               ? arena_printf(ev->arena, "%s[%zu]", input_name(goal, 0), i + 1)
                               : input_name(goal, i);
        inputs[i] = value_of(VALUE_NUMBER, formula_variable(ev->algebra, name, SORT_REAL));
    }
    return list_of(ev, inputs, count);
}

// The inputs are free like a family's parameters, but nothing is proved about them.
static Context enter_with_free_inputs(Evaluator *ev) {
    Context outer = context_enter(ev);
    ev->context.family = true;
    return outer;
}

// False after an error; a function without such a form is none.
static bool compile(Evaluator *ev, Goal *goal, size_t inputs, bool quiet) {
    goal->compiled = true;
    Context outer = enter_with_free_inputs(ev);
    Attempt attempt = attempt_begin(ev, BUDGET_FAMILY_STEPS, quiet);
    goal->inputs = input_variables(ev, goal, inputs);
    goal->needs = ev->context.needs = arena_pointer_array(ev->arena);
    goal->outputs = goal_apply(ev, goal, goal->inputs->items, inputs);
    attempt_end(ev, attempt);
    ev->context = outer;
    return goal->outputs || failure_take(ev).kind != FAILURE_REPORTED;
}

bool goal_check(Evaluator *ev, Goal *goal, const Term *network) {
    slong inputs = 0;
    if (!check_inputs(ev, goal, network->inputs))
        return false;
    if (!formula_get_integer(network->inputs, &inputs) || inputs > COMPILED_INPUTS)
        return true;
    return compile(ev, goal, inputs, false) &&
           (!goal->outputs || check_outputs(ev, goal, goal->outputs, network->outputs));
}

// The library's functions speak of its parameters, so they are shown with those put in.
static const char *applied_text(Evaluator *ev, const Goal *goal) {
    Context outer = enter_with_free_inputs(ev);
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
    Value result = NO_VALUE;
    if (takes_list(goal)) {
        Value inputs = value_of(VALUE_LIST, list_parameter(ev, input_name(goal, 0)));
        result = call_with(ev, goal, &inputs, 1);
    } else {
        const List *inputs = input_variables(ev, goal, goal_arity(goal));
        result = call_with(ev, goal, inputs->items, inputs->count);
    }
    attempt_end(ev, attempt);
    ev->context = outer;
    bool numeric = result.kind == VALUE_NUMBER || value_kind_is_open(result);
    return numeric ? formula_brief(ev->algebra, result.formula) : NULL;
}

const char *goal_text(Evaluator *ev, Goal *goal) {
    const Function *function = function_of(goal);
    const Node *written =
        function && function->body && !function->definition ? function->body : goal->function.node;
    if (!goal->text && written->span.source->builtin)
        goal->text = applied_text(ev, goal);
    if (!goal->text)
        goal->text = span_text(ev->arena, written->span);
    return goal->text;
}

static bool enclose_formulas(const BoundGoal *bound, const List *formulas, const fmpq *x,
                             arb_ptr outputs, slong bits, GError **error) {
    g_autoptr(Valuation) valuation = valuation_new(bound->ev->algebra);
    for (size_t i = 0; i < bound->index_count; i++)
        valuation_bind(valuation, bound->indexes[i], bound->values[i]->number);
    for (size_t i = 0; x && i < bound->inputs; i++)
        valuation_bind(valuation, bound->goal->inputs->items[i].formula, x + i);
    for (size_t i = 0; i < bound->outputs; i++)
        if (formulas->items[i].kind != VALUE_NUMBER ||
            !valuation_ball(valuation, outputs + i, formulas->items[i].formula, bits, error))
            return false;
    return true;
}

static bool enclose_by_applying(const BoundGoal *bound, const fmpq *x, arb_ptr outputs,
                                slong bits) {
    Evaluator *ev = bound->ev;
    g_autofree Value *point = g_new(Value, bound->inputs);
    for (size_t i = 0; i < bound->inputs; i++)
        point[i] = value_of(VALUE_NUMBER, formula_number(ev->algebra, x + i));
    const List *results = goal_apply(ev, bound->goal, point, bound->inputs);
    if (!results || !check_outputs(ev, bound->goal, results,
                                   formula_integer(ev->algebra, (slong)bound->outputs))) {
        failure_report(ev);
        return false;
    }
    g_autoptr(GError) error = NULL;
    return enclose_formulas(bound, results, NULL, outputs, bits, &error) ||
           fail_here(ev, bound->goal->function.span, "%s",
                     error ? error->message : "this function has no value here");
}

// Inside a generator one goal may serve networks of several sizes.
static bool has_formulas(const BoundGoal *bound, size_t most_inputs) {
    Goal *goal = bound->goal;
    if (!goal->compiled && bound->inputs <= most_inputs)
        compile(bound->ev, goal, bound->inputs, true);
    return goal->outputs && goal->outputs->count == bound->outputs &&
           goal->inputs->count == bound->inputs;
}

// What the domain says of the inputs that the formula mentions.
static const Formula *domain_facts(const BoundGoal *bound, const Formula *formula) {
    Algebra *algebra = bound->ev->algebra;
    g_autoptr(GPtrArray) facts = g_ptr_array_new();
    for (size_t i = 0; bound->sides > 0 && i < bound->inputs; i++) {
        const Formula *input = bound->goal->inputs->items[i].formula;
        const Formula *const *ends = bound->ends + 2 * (i % bound->sides);
        if (formula_depends_on(formula, input))
            formulas_add(facts, formula_between(algebra, ends[0], input, ends[1]));
    }
    return formula_apply_list(algebra, FORMULA_AND, facts);
}

// The formula with its interval on each input, which takes no search among many facts.
static const Formula *with_inputs_bounded(const BoundGoal *bound, const Formula *formula) {
    Algebra *algebra = bound->ev->algebra;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) bounded = g_ptr_array_new();
    for (size_t i = 0; bound->sides > 0 && i < bound->inputs; i++) {
        const Formula *input = bound->goal->inputs->items[i].formula;
        const Formula *const *ends = bound->ends + 2 * (i % bound->sides);
        if (!formula_depends_on(formula, input))
            continue;
        formulas_add(inputs, input);
        formulas_add(bounded, formula_apply(algebra, FORMULA_BOUNDED,
                                            (const Formula *[]){input, ends[0], ends[1]}, 3));
    }
    return formula_substitute(algebra, formula, (const Formula *const *)inputs->pdata,
                              (const Formula *const *)bounded->pdata, inputs->len);
}

// Intervals settle on small boxes what they can't on the whole, such as sin(x) + cos(x) != 1.5.
static bool holds_on_halves(Algebra *algebra, const Formula *need, const Formula *facts,
                            size_t halvings) {
    const Formula *left = formula_simplify(algebra, need, facts);
    if (left->variables->count == 0 || halvings == NEED_HALVINGS)
        return left->kind == FORMULA_TRUE;
    const Formula *input = left->variables->items[halvings % left->variables->count];
    Interval side = formula_interval(algebra, input, facts);
    if (!interval_is_bounded(side))
        return false;
    Arena *arena = algebra_arena(algebra);
    const fmpq *middle = exact_shift(arena, exact_add(arena, side.low, side.high), -1);
    const Formula *below = formula_at_most(algebra, input, formula_number(algebra, middle));
    return holds_on_halves(algebra, need, formula_and(algebra, facts, below), halvings + 1) &&
           holds_on_halves(algebra, need, formula_and(algebra, facts, formula_not(algebra, below)),
                           halvings + 1);
}

static bool has_value_on_domain(const BoundGoal *bound) {
    Algebra *algebra = bound->ev->algebra;
    const GPtrArray *needs = bound->goal->needs;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < needs->len; i++) {
        if (!g_hash_table_add(seen, needs->pdata[i]))
            continue;
        const Formula *need = formula_substitute(algebra, needs->pdata[i], bound->indexes,
                                                 bound->values, bound->index_count);
        const Formula *truth = formula_bool(algebra, true);
        if (formula_simplify(algebra, with_inputs_bounded(bound, need), truth) == truth)
            continue;
        const Formula *facts = domain_facts(bound, need);
        if (!holds_on_halves(algebra, need, facts, 0) &&
            formula_decide_briefly(algebra, need, facts, NULL, NULL) != VERDICT_PROVED)
            return false;
    }
    return true;
}

ClaimStatement goal_statement(const BoundGoal *bound) {
    Evaluator *ev = bound->ev;
    ClaimStatement statement = {.algebra = ev->algebra};
    start_run(ev);
    if (!has_formulas(bound, STATED_INPUTS) || !has_value_on_domain(bound))
        return statement;
    const Formula **inputs = ARENA_NEW(ev->arena, const Formula *, bound->inputs);
    const Formula **outputs = ARENA_NEW(ev->arena, const Formula *, bound->outputs);
    for (size_t i = 0; i < bound->inputs; i++)
        inputs[i] = bound->goal->inputs->items[i].formula;
    for (size_t i = 0; i < bound->outputs; i++) {
        Value output = bound->goal->outputs->items[i];
        if (output.kind != VALUE_NUMBER)
            return statement;
        outputs[i] = formula_substitute(ev->algebra, output.formula, bound->indexes, bound->values,
                                        bound->index_count);
    }
    statement.inputs = inputs;
    statement.outputs = outputs;
    return statement;
}

bool goal_enclose(void *data, arb_ptr outputs, const fmpq *x, slong bits, GError **error) {
    const BoundGoal *bound = data;
    Evaluator *ev = bound->ev;
    Goal *goal = bound->goal;
    start_run(ev);
    if (has_formulas(bound, COMPILED_INPUTS) &&
        enclose_formulas(bound, goal->outputs, x, outputs, bits, NULL))
        return true;

    Diagnostics *shared = ev->diagnostics;
    g_autoptr(Diagnostics) own = diagnostics_new();
    ev->diagnostics = own;
    bool enclosed = enclose_by_applying(bound, x, outputs, bits);
    ev->diagnostics = shared;
    return enclosed || diagnostics_to_gerror(own, error);
}
