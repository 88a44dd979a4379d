// The table of built-ins, and the small ones themselves.
#include "elaborate/builtins.h"

#include <string.h>

#include "elaborate/activation.h"
#include "elaborate/arithmetic.h"
#include "elaborate/big_o.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/external.h"
#include "elaborate/fold.h"
#include "elaborate/lists.h"
#include "elaborate/module.h"
#include "elaborate/networks.h"
#include "elaborate/obligation.h"

static Value run_constant(Evaluator *ev, const Call *call G_GNUC_UNUSED, int kind) {
    return kind == FORMULA_PI
               ? value_of(VALUE_NUMBER, formula_pi(ev->algebra))
               : value_of(VALUE_BOOL, formula_bool(ev->algebra, kind == FORMULA_TRUE));
}

static Value run_arithmetic(Evaluator *ev, const Call *call, int operation) {
    Value result = apply_scalar(ev, operation, call->arguments, call->count, call->node);
    if (operation == SCALAR_TANH && call->arguments[0].value.kind == VALUE_NETWORK)
        add_note(ev, NO_SPAN, "the activation is 'tanh_layer(d)'");
    return result;
}

static bool has_plain_arguments(Evaluator *ev, const Call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (call->arguments[i].name)
            return fail_here(ev, call->arguments[i].span, "'%s' takes no named arguments",
                             call->name);
    return call->count > 0 || fail_here(ev, call->node->span, "'%s' needs an argument", call->name);
}

static Value run_fold(Evaluator *ev, const Call *call, int fold) {
    if (!has_plain_arguments(ev, call))
        return NO_VALUE;
    ValueKind first = call->arguments[0].value.kind;
    if (call->count == 1 && (first == VALUE_LIST || value_kind_is_open(call->arguments[0].value)))
        return fold_list(ev, fold, call->arguments[0], call->node->span);
    return fold_operands(ev, fold, call->arguments, call->count, call->node->span);
}

static Value run_length(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    List *list = as_list(ev, call->arguments[0]);
    return value_of(VALUE_NUMBER, list ? list_length(ev, list, call->node->span) : NULL);
}

static Value run_is_list(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    if (value_kind_is_open(call->arguments[0].value))
        return value_of(
            VALUE_BOOL,
            opaque_call(ev, SORT_BOOL, formula_symbol(ev->algebra, "is_list"), call->arguments, 1));
    return value_of(VALUE_BOOL,
                    formula_bool(ev->algebra, call->arguments[0].value.kind == VALUE_LIST));
}

// The rational that a number becomes as a weight, for claims that must hold exactly.
static Value run_weight(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    Span span = call->node->span;
    const Formula *number = as_number(ev, call->arguments[0]);
    if (!number || !is_enumerable(ev, number))
        return value_of(VALUE_NUMBER, number);
    return value_of(VALUE_NUMBER, as_rational(ev, require_closed(ev, span, number), span));
}

static Value apply_formula(Evaluator *ev, FormulaKind kind, const GPtrArray *operands, Span span) {
    const Formula *const *formulas = (const Formula *const *)operands->pdata;
    const Formula *result = formula_apply(ev->algebra, kind, formulas, operands->len);
    return value_of(VALUE_NUMBER, require_defined(ev, result, formulas, operands->len, span));
}

static bool add_operand(GPtrArray *operands, const Formula *formula) {
    if (formula)
        formulas_add(operands, formula);
    return formula != NULL;
}

static Value run_rational(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    if (!add_operand(operands, as_number(ev, call->arguments[0])) ||
        !add_operand(operands, as_whole(ev, call->arguments[1], "the number of bits")))
        return NO_VALUE;
    rely_on(ev, formula_at_most(ev->algebra, formula_integer(ev->algebra, 0), operands->pdata[1]));
    return apply_formula(ev, FORMULA_RATIONAL, operands, call->node->span);
}

static bool add_seed_and_key(Evaluator *ev, const Call *call, GPtrArray *operands) {
    Operand key = call->arguments[1];
    List *list =
        add_operand(operands, as_whole(ev, call->arguments[0], "a seed")) ? as_list(ev, key) : NULL;
    list = list ? list_written(ev, list, key.span) : NULL;
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_operand(operands, as_whole(ev, operand_inside(list->items[i], key.span),
                                            "an item of a key")))
            return false;
    return list != NULL;
}

static Value run_uniform(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    if (add_seed_and_key(ev, call, operands))
        return apply_formula(ev, FORMULA_UNIFORM, operands, call->node->span);
    return value_of(VALUE_NUMBER,
                    failed_for_parameter(ev) ? opaque_formula(ev, SORT_REAL, "uniform") : NULL);
}

// The list's `formula` is a FORMULA_LIST of the time, a place for the coordinate, seed and key.
static Value brownian_item(Evaluator *ev, const List *list, const Formula *coordinate) {
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    for (size_t i = 0; i < list->formula->count; i++)
        add_operand(operands, i == 1 ? coordinate : list->formula->args[i]);
    return apply_formula(ev, FORMULA_BROWNIAN, operands, list->node->span);
}

static Value run_brownian(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    const Formula *zero = formula_integer(ev->algebra, 0);
    const Formula *d = as_whole(ev, call->arguments[2], "a dimension");
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    if (!d || !add_operand(operands, as_number(ev, call->arguments[3])) ||
        !DEMAND(ev, formula_at_most(ev->algebra, zero, d), call->arguments[2].span, true,
                "a dimension can't be negative"))
        return NO_VALUE;
    ev->context.doubted |= !formula_is_closed(operands->pdata[0]); // not every time has a value
    add_operand(operands, zero);
    if (!add_seed_and_key(ev, call, operands))
        return value_of(VALUE_LIST,
                        failed_for_parameter(ev)
                            ? list_unknown(ev, opaque_formula(ev, SORT_OBJECT, "brownian"), d)
                            : NULL);
    List *list = list_indexed(ev, "j", formula_integer(ev->algebra, 1), d, brownian_item);
    list->formula = formula_apply(ev->algebra, FORMULA_LIST,
                                  (const Formula *const *)operands->pdata, operands->len);
    list->node = call->node;
    return value_of(VALUE_LIST, list);
}

static Value run_affine(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    return value_of(VALUE_NETWORK, network_affine(ev, call->arguments[0], call->arguments[1]));
}

static Value run_layer(Evaluator *ev, const Call *call, int active) {
    const Formula *d = as_whole(ev, call->arguments[0], "a dimension");
    if (!d) {
        if (call->arguments[0].value.kind == VALUE_NETWORK)
            add_note(ev, NO_SPAN, "to apply it to a network's outputs, write '%s(outputs(f)) @ f'",
                     call->name);
        return NO_VALUE;
    }
    g_autoptr(GArray) obligations = obligations_new();
    const Term *term =
        !active ? term_eye(ev->terms, d, obligations)
                : term_activation(ev->terms, activation_named(call->name), d, obligations);
    return value_of(VALUE_NETWORK, network_checked(ev, term, obligations, call->arguments,
                                                   "a dimension", call->arguments[0].span));
}

static Value run_structure(Evaluator *ev, const Call *call, int kind) {
    const Term *part = as_network(ev, call->arguments[0]);
    Operand last = call->arguments[call->count - 1];
    const Formula *count = part && kind != TERM_DAMP ? as_whole(ev, last, "a count") : NULL;
    if (!part || (kind != TERM_DAMP && !count))
        return NO_VALUE;
    ev->context.doubted |= kind == TERM_DAMP && part->opaque; // it may have smooth neurons
    g_autoptr(GArray) obligations = obligations_new();
    const Term *term = kind == TERM_DAMP     ? term_damp(ev->terms, part, obligations)
                       : kind == TERM_REPEAT ? term_repeat(ev->terms, part, count, obligations)
                                             : term_copies(ev->terms, part, count, obligations);
    return value_of(VALUE_NETWORK, network_checked(ev, term, obligations, call->arguments,
                                                   "the count", last.span));
}

static Value layer_item(Evaluator *ev, const List *list, const Formula *position) {
    const Formula *width = term_layer(ev->terms, list->sources[0].term, position, guards_known(ev));
    if (width->opaque && is_enumerable(ev, position) && !formula_is_closed(position))
        return value_needing(ev, NO_SPAN, position);
    return value_of(VALUE_NUMBER, require_defined(ev, width, &position, 1, NO_SPAN));
}

static bool afford_weights(Evaluator *ev, const Term *network, Span span) {
    slong params = 0;
    if (!formula_get_integer(term_measure(ev->terms, network, MEASURE_PARAMS, guards_known(ev)),
                             &params))
        params = G_MAXINT;
    return spend_steps(ev, span, MIN((size_t)params / 4, ev->step_ceiling - ev->steps + 1));
}

Value measure_network(Evaluator *ev, Measurement measurement, Span span) {
    const Term *network = measurement.network;
    if (!network)
        return value_failed(ev, span, FAILURE_NO_NETWORK);
    bool weighs = measurement.measure == MEASURE_SIZE || measurement.measure == MEASURE_NONZEROS;
    if (weighs && ev->frugal && !afford_weights(ev, network, span))
        return NO_VALUE;
    if (weighs && ev->auditing) {
        // The library's networks are too many to weigh at each use.
        if (span.source && span.source->builtin)
            return value_failed(ev, span, FAILURE_TOO_COSTLY);
        Estimate cheap = term_estimate(ev->terms, network, measurement.measure, guards_known(ev));
        return cheap.exact ? value_of(VALUE_NUMBER, cheap.value)
                           : value_failed(ev, span, FAILURE_TOO_COSTLY);
    }
    if (measurement.measure == MEASURE_LAYERS) {
        List *layers = list_indexed(ev, "k", formula_integer(ev->algebra, 1),
                                    formula_offset(ev->algebra, network->depth, 1), layer_item);
        layers->sources[0] = value_of(VALUE_NETWORK, network);
        return value_of(VALUE_LIST, layers);
    }
    const Formula *result = term_measure(ev->terms, network, measurement.measure, guards_known(ev));
    bool exact = !result->opaque && result->kind != FORMULA_UNDEFINED;
    const Variables *free = network->variables;
    if (!exact && free->count > 0 && is_enumerable(ev, free->items[0]))
        return value_needing(ev, span, free->items[0]);
    return value_of(VALUE_NUMBER, require_defined(ev, result, free->items, free->count, span));
}

static Value run_measure(Evaluator *ev, const Call *call, int which) {
    const Term *network = as_network(ev, call->arguments[0]);
    return network ? measure_network(ev, (Measurement){network, which}, call->node->span)
                   : NO_VALUE;
}

#define CONSTANT(name, kind) {name, run_constant, kind, 0, {NULL}, false}
#define FIXED(name, run, variant, required, ...)                                                   \
    {name, run, variant, required, {__VA_ARGS__}, false}
#define OF_NUMBER(name, operation) FIXED(name, run_arithmetic, SCALAR_##operation, 1, "x")
#define FOLDING(name, fold) {name, run_fold, FOLD_##fold, 1, {"..."}, true}
#define MEASURING(name, which) FIXED(name, run_measure, MEASURE_##which, 1, "f")

static const Builtin builtins[] = {
    CONSTANT("pi", FORMULA_PI),
    CONSTANT("true", FORMULA_TRUE),
    CONSTANT("false", FORMULA_FALSE),
    OF_NUMBER("abs", ABS),
    OF_NUMBER("floor", FLOOR),
    OF_NUMBER("ceil", CEIL),
    OF_NUMBER("sqrt", SQRT),
#define FUNCTION(NAME, name, ...) OF_NUMBER(name, NAME),
    SCALAR_FUNCTIONS(FUNCTION)
#undef FUNCTION
        FIXED("mod", run_arithmetic, SCALAR_MOD, 2, "a", "b"),
    FIXED("rational", run_rational, 0, 2, "x", "bits"),
    FIXED("uniform", run_uniform, 0, 2, "seed", "key"),
    FIXED("brownian", run_brownian, 0, 4, "seed", "key", "d", "t"),
    FIXED("O", big_o_run, 0, 1, "rate"),
    FIXED("length", run_length, 0, 1, "xs"),
    FIXED("is_list", run_is_list, 0, 1, "x"),
    FIXED("_weight", run_weight, 0, 1, "x"),
    FOLDING("sum", SUM),
    FOLDING("prod", PRODUCT),
    FOLDING("min", MIN),
    FOLDING("max", MAX),
    FOLDING("all", ALL),
    FOLDING("any", ANY),
    FOLDING("compose", COMPOSE),
    FOLDING("parallel", PARALLEL),
    FOLDING("merge", MERGE),
    FIXED("affine", run_affine, 0, 1, "W", "b"),
    FIXED("eye", run_layer, false, 1, "d"),
    FIXED("relu", run_layer, true, 1, "d"),
    FIXED("sigmoid", run_layer, true, 1, "d"),
    FIXED("tanh_layer", run_layer, true, 1, "d"),
    FIXED("softmax", run_layer, true, 1, "d"),
    FIXED("activation", run_activation, 0, 2, "function", "d"),
    FIXED("repeat", run_structure, TERM_REPEAT, 2, "f", "n"),
    FIXED("copies", run_structure, TERM_COPIES, 2, "f", "n"),
    FIXED("damp", run_structure, TERM_DAMP, 1, "f"),
    FIXED("load", run_load, 0, 1, "file", "output", "raw", "shapes"),
    FIXED("approx", run_approx, 0, 3, "function", "domain", "eps"),
    FIXED("realize", run_realize, 0, 2, "f", "x"),
    MEASURING("inputs", INPUTS),
    MEASURING("outputs", OUTPUTS),
    MEASURING("depth", DEPTH),
    MEASURING("width", WIDTH),
    MEASURING("params", PARAMS),
    MEASURING("neurons", NEURONS),
    MEASURING("nonzeros", NONZEROS),
    MEASURING("size", SIZE),
    MEASURING("layers", LAYERS),
};

const Builtin *builtin_find(const char *name, bool in_library) {
    for (size_t i = 0; i < G_N_ELEMENTS(builtins) && (in_library || !is_private(name)); i++)
        if (name[0] == builtins[i].name[0] && strcmp(name, builtins[i].name) == 0)
            return &builtins[i];
    return NULL;
}

const Function *builtin_function(Evaluator *ev, const Builtin *builtin) {
    if (!ev->builtins)
        ev->builtins = ARENA_NEW(ev->arena, Function, G_N_ELEMENTS(builtins));
    Function *function = &ev->builtins[builtin - builtins];
    *function = (Function){.builtin = builtin, .closed = true};
    return function;
}

size_t builtin_arity(const Builtin *builtin) {
    size_t count = 0;
    while (count < BUILTIN_MAX_PARAMETERS && builtin->parameters[count])
        count++;
    return count;
}

const char *builtin_parameters_text(Arena *arena, const Builtin *builtin) {
    const char *text = builtin->parameters[0];
    for (size_t i = 1; i < builtin_arity(builtin); i++)
        text = arena_printf(arena, "%s, %s", text, builtin->parameters[i]);
    return arena_printf(arena, "(%s)", text ? text : "");
}

const Builtin *builtin_next_public(const Builtin *last) {
    for (const Builtin *next = last ? last + 1 : builtins; next < builtins + G_N_ELEMENTS(builtins);
         next++)
        if (!is_private(next->name) && next->run != big_o_run)
            return next;
    return NULL;
}

void builtins_offer_names(Spelling *spelling) {
    for (const Builtin *each = builtin_next_public(NULL); each; each = builtin_next_public(each))
        spelling_offer(spelling, each->name);
}

static bool names_measure(const Node *name, const Scope *scope, Measure *which) {
    const Builtin *builtin = name->kind == NODE_NAME ? builtin_find(name->name, false) : NULL;
    if (!builtin || builtin->run != run_measure || scope_find(scope, name->name))
        return false;
    *which = builtin->variant;
    return true;
}

bool measures_this_network(const Node *name, const Scope *scope, Measurement *measurement) {
    const Scope *result = scope_find(scope, THIS_NETWORK);
    measurement->network =
        result && result->value.kind == VALUE_NETWORK ? result->value.term : NULL;
    return result && names_measure(name, scope, &measurement->measure);
}

bool measures_weights(Evaluator *ev, const Node *node, const Scope *scope,
                      Measurement *measurement) {
    bool called =
        node->kind == NODE_CALL && node->count == 2 && node->children[1]->kind != NODE_NAMED;
    if (!(called ? names_measure(node->children[0], scope, &measurement->measure)
                 : measures_this_network(node, scope, measurement)) ||
        (measurement->measure != MEASURE_SIZE && measurement->measure != MEASURE_NONZEROS))
        return false;
    if (!called)
        return measurement->network != NULL;
    Value network = module_find(ev, scope->module, node->children[0]->name, NULL)
                        ? NO_VALUE
                        : evaluate_node(ev, node->children[1], scope);
    measurement->network = network.term;
    return network.kind == VALUE_NETWORK;
}
