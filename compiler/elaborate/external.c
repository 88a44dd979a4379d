// `load`, `approx` and `realize`. Each needs numbers, and the first two remember their results.
#include "elaborate/external.h"

#include <string.h>

#include "approx/approx.h"
#include "elaborate/arithmetic.h"
#include "elaborate/describe.h"
#include "elaborate/lists.h"
#include "elaborate/module.h"
#include "elaborate/obligation.h"
#include "elaborate/promise.h"
#include "graph/evaluate.h"
#include "numeric/floats.h"
#include "term/instantiate.h"

static const double MOST_WIDENING = 1.01; // of a side of the box of `approx`

const Graph *instantiate_term(Evaluator *ev, const Term *term, Span span) {
    g_autoptr(GError) error = NULL;
    const Graph *graph = term_instantiate(ev->terms, term, &error);
    if (!graph)
        fail_with(ev, span, error);
    return graph;
}

static const char *load_key(Evaluator *ev, const char *path, LoadOptions options) {
    g_autoptr(GString) key = g_string_new("load");
    for (size_t i = 0; i < options.shapes.count; i++) {
        ModelShape shape = options.shapes.each[i];
        g_string_append_c(key, ';');
        if (shape.fixed)
            g_string_append_printf(key, "=%" G_GINT64_FORMAT, shape.value);
        for (size_t axis = 0; axis < shape.rank; axis++)
            g_string_append_printf(key, "%" G_GINT64_FORMAT ",", shape.lengths[axis]);
    }
    return arena_printf(ev->arena, "%s %d %zu %s %s", key->str, options.raw, strlen(path), path,
                        options.output ? options.output : "");
}

const Term *load_model(Evaluator *ev, const char *path, LoadOptions options, Span span) {
    const char *key = load_key(ev, path, options);
    const Term *term = g_hash_table_lookup(ev->externals, key);
    if (term)
        return term;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    const Graph *graph = model_load(ev->graphs, path, options, files, &error);
    for (guint i = 0; i < files->len; i++)
        record_file(ev, files->pdata[i]);
    if (!graph) {
        fail_with(ev, span, error);
        return NULL;
    }
    term = term_graph(ev->terms, graph);
    g_hash_table_insert(ev->externals, (gpointer)key, (gpointer)term);
    return term;
}

static const char *as_string(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_STRING)
        return operand.value.literal->name;
    fail_kind(ev, operand, "a string");
    return NULL;
}

static bool are_closed(Evaluator *ev, const Formula *const *numbers, size_t count, Span span) {
    for (size_t i = 0; i < count; i++)
        if (!require_closed(ev, span, numbers[i]))
            return false;
    return true;
}

static bool as_shape(Evaluator *ev, Operand operand, ModelShape *shape) {
    const Formula **numbers = list_numbers(ev, as_list(ev, operand), operand.span, &shape->rank);
    if (!numbers || !are_closed(ev, numbers, shape->rank, operand.span))
        return false;
    int64_t *lengths = ARENA_NEW(ev->arena, int64_t, shape->rank);
    for (size_t axis = 0; axis < shape->rank; axis++) {
        slong length = 0;
        if (!formula_get_integer(numbers[axis], &length) || length == 0 || length < -1)
            return fail_here(
                ev, operand.span,
                "a length in 'shapes' is a positive whole number, or -1 for the batch");
        lengths[axis] = length;
    }
    shape->lengths = lengths;
    return true;
}

static bool as_fixed_input(Evaluator *ev, Operand operand, ModelShape *shape) {
    const Formula *number = require_closed(ev, operand.span, as_number(ev, operand));
    slong value = 0;
    if (number && !formula_get_integer(number, &value))
        return fail_here(ev, operand.span, "'shapes' can fix an input to a whole number only");
    *shape = (ModelShape){.fixed = true, .value = value};
    return number;
}

bool as_model_shapes(Evaluator *ev, Operand operand, ModelShapes *shapes) {
    List *given = as_list(ev, operand);
    const List *list = given ? list_written(ev, given, operand.span) : NULL;
    if (!list)
        return false;
    bool nested = false;
    for (size_t i = 0; i < list->count; i++)
        nested |= list->items[i].kind == VALUE_LIST;
    size_t count = nested ? list->count : 1;
    ModelShape *each = ARENA_NEW(ev->arena, ModelShape, count);
    for (size_t i = 0; i < count; i++) {
        Operand item = nested ? operand_inside(list->items[i], operand.span) : operand;
        if (!(item.value.kind == VALUE_LIST ? as_shape : as_fixed_input)(ev, item, each + i))
            return false;
    }
    *shapes = (ModelShapes){count, each};
    return true;
}

Value run_load(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    const Operand *arguments = call->arguments;
    const char *file = as_string(ev, arguments[0]);
    LoadOptions options = {0};
    if (file && arguments[1].value.kind) {
        options.output = as_string(ev, arguments[1]);
        file = options.output ? file : NULL;
    }
    if (file && arguments[2].value.kind) {
        const Formula *raw = require_closed(ev, arguments[2].span, as_condition(ev, arguments[2]));
        if (!raw)
            return NO_VALUE;
        options.raw = raw->kind == FORMULA_TRUE;
    }
    if (!file || (arguments[3].value.kind && !as_model_shapes(ev, arguments[3], &options.shapes)))
        return NO_VALUE;
    // A path is relative to the file that spells it, which need not be the one that loads it.
    const Node *literal = arguments[0].value.literal;
    return value_of(VALUE_NETWORK,
                    load_model(ev, path_beside(ev, literal), options, arguments[0].span));
}

// The expressions that the function gives at inputs that stand for any numbers.
static bool trace_outputs(Evaluator *ev, const Goal *goal, size_t inputs, GPtrArray *outputs) {
    g_autofree Value *point = g_new(Value, inputs);
    for (size_t i = 0; i < inputs; i++)
        point[i] = value_of(VALUE_TRACE, expression_input(ev->expressions, i));
    const List *results = goal_apply(ev, goal, point, inputs);
    for (size_t i = 0; results && i < results->count; i++) {
        const Expression *output =
            as_trace(ev, operand_inside(results->items[i], goal->function.span));
        if (!output)
            return false;
        g_ptr_array_add(outputs, (gpointer)output);
    }
    return results && (outputs->len > 0 ||
                       fail_here(ev, goal->function.span, "this function gives no outputs"));
}

static const char *approx_key(Evaluator *ev, const GPtrArray *outputs, Domain domain,
                              const Formula *eps) {
    g_autoptr(GString) key = g_string_new("approx");
    g_string_append_printf(key, " %u %zu", eps->id, domain.count);
    for (size_t i = 0; i < 2 * domain.count; i++)
        g_string_append_printf(key, " %u", domain.ends[i]->id);
    for (guint i = 0; i < outputs->len; i++)
        g_string_append_printf(key, " %zu", ((const Expression *)outputs->pdata[i])->id);
    return arena_printf(ev->arena, "%s", key->str);
}

typedef struct {
    ApproxResult result;
    const Box *reach;
} Approximation;

// The box with its ends rounded outward to f32, so that an end typed in that format lies inside.
// A side that would grow by much stays as it is, lest the network grow with it.
static const Box *widen_to_f32(Arena *arena, const Box *box) {
    Interval *sides = arena_copy(arena, box->sides, box->count, sizeof *sides);
    for (size_t i = 0; i < box->count; i++) {
        double low = rational_to_float(sides[i].low, FLOAT_F32, MPFR_RNDD);
        double high = rational_to_float(sides[i].high, FLOAT_F32, MPFR_RNDU);
        double width = rational_nearest(sides[i].high) - rational_nearest(sides[i].low);
        if (!(high - low < MOST_WIDENING * width))
            continue;
        fmpq *ends = arena_rationals(arena, 2);
        rational_set_double(&ends[0], low);
        rational_set_double(&ends[1], high);
        sides[i] = interval_closed(&ends[0], &ends[1]);
    }
    const Box *wider = arena_copy(arena, &(Box){box->count, sides}, 1, sizeof(Box));
    return box_within(wider, box) ? box : wider;
}

// On the widened box if the formula allows, and else on the box as given.
static bool build_widened(Evaluator *ev, ApproxRequest request, Approximation *built,
                          GError **error) {
    const Box *given = request.domain;
    built->reach = request.domain = widen_to_f32(ev->arena, given);
    if (request.domain != given && approx_build(ev->graphs, &request, &built->result, NULL))
        return true;
    *built = (Approximation){0};
    request.domain = given;
    return approx_build(ev->graphs, &request, &built->result, error);
}

static const Approximation *approximate(Evaluator *ev, const Call *call, const GPtrArray *outputs,
                                        Domain domain, const Formula *eps) {
    const char *key = approx_key(ev, outputs, domain, eps);
    Approximation *built = g_hash_table_lookup(ev->externals, key);
    if (built)
        return built;
    built = ARENA_NEW(ev->arena, Approximation, 1);
    g_autoptr(GError) error = NULL;
    fmpq *tolerance = arena_rationals(ev->arena, 1);
    ApproxRequest request = {(const Expression *const *)outputs->pdata, outputs->len,
                             domain_box(ev, domain, domain.count, &error), tolerance};
    if (!request.domain || !round_toward(ev, tolerance, eps, MPFR_RNDD, &error) ||
        !build_widened(ev, request, built, &error)) {
        const Node *blame = built->result.blame ? built->result.blame : call->node;
        fail_with(ev, blame->span, error);
        return NULL;
    }
    g_hash_table_insert(ev->externals, (gpointer)key, built);
    return built;
}

Value run_approx(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    if (ev->auditing)
        return value_failed(ev, call->node->span, FAILURE_TOO_COSTLY);
    const Operand *arguments = call->arguments;
    Domain domain;
    Goal *goal = goal_new(ev, arguments[0]);
    const Formula *eps = goal ? as_tolerance(ev, arguments[2]) : NULL;
    if (!eps || !as_domain(ev, arguments[1], &domain) ||
        !are_closed(ev, domain.ends, 2 * domain.count, arguments[1].span) ||
        !require_closed(ev, arguments[2].span, eps))
        return NO_VALUE;
    if (domain.shared)
        domain = domain_spread(ev, domain, goal_arity(goal));
    g_autoptr(GPtrArray) outputs = g_ptr_array_new();
    const Approximation *built = trace_outputs(ev, goal, domain.count, outputs)
                                     ? approximate(ev, call, outputs, domain, eps)
                                     : NULL;
    if (!built)
        return NO_VALUE;
    Promise promise = {.name = "approx",
                       .domain = domain,
                       .goal = goal,
                       .standing = STANDING_PROVED,
                       .within = formula_number(ev->algebra, built->result.within),
                       .reach = built->reach};
    return value_of(VALUE_NETWORK,
                    promise_label(ev, term_graph(ev->terms, built->result.graph), promise));
}

static List *realize(Evaluator *ev, const Term *network, Operand point, Span span) {
    size_t count = 0;
    const Formula **numbers = list_numbers(ev, as_list(ev, point), point.span, &count);
    if (!numbers || !are_closed(ev, numbers, count, point.span))
        return NULL;
    if (!value_is_closed(value_of(VALUE_NETWORK, network))) {
        fail_needing(ev, span,
                     network->variables->count ? network->variables->items[0] : network->depth);
        return NULL;
    }
    const Graph *graph = instantiate_term(ev, network, span);
    if (!graph)
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GError) error = NULL;
    fmpq *x = arena_rationals(scratch, count);
    fmpq *y = arena_rationals(scratch, graph->outputs);
    for (size_t i = 0; i < count; i++) {
        const Formula *input = as_rational(ev, numbers[i], span);
        if (!input)
            return NULL;
        fmpq_set(x + i, input->number);
    }
    if (!graph_evaluate(graph, y, x, NULL, &error)) {
        fail_with(ev, span, error);
        return NULL;
    }
    Value *items = ARENA_NEW(scratch, Value, graph->outputs);
    for (size_t i = 0; i < graph->outputs; i++)
        items[i] = value_of(VALUE_NUMBER, formula_number(ev->algebra, y + i));
    return list_of(ev, items, graph->outputs);
}

Value run_realize(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    if (ev->auditing)
        return value_failed(ev, call->node->span, FAILURE_TOO_COSTLY);
    Operand point = call->arguments[1];
    const Term *network = as_network(ev, call->arguments[0]);
    List *inputs = network ? as_list(ev, point) : NULL;
    const Formula *length = inputs ? list_length(ev, inputs, point.span) : NULL;
    if (!length ||
        !DEMAND(ev, formula_equal(ev->algebra, length, network->inputs), point.span,
                length->kind == FORMULA_VARIABLE || network->inputs->kind == FORMULA_VARIABLE,
                "the network takes %s, but this point has %s",
                count_text(ev, network->inputs, "input"), count_text(ev, length, "number")))
        return NO_VALUE;
    List *outputs = realize(ev, network, point, call->node->span);
    if (!outputs && failed_for_parameter(ev))
        outputs = list_unknown(ev, opaque_formula(ev, SORT_OBJECT, node_text(ev, call->node)),
                               network->outputs);
    return value_of(VALUE_LIST, outputs);
}
