// A measure of a call is an unknown such as width(tower(n - 1)). The call names its definition and
// lists its arguments, so it can be looked up wherever it has got to, inside a sum over levels too.
#include "elaborate/summary.h"

#include "elaborate/builtins.h"
#include "elaborate/coerce.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "symbolic/rewrite.h"

// Files may define the same name, so a symbol belongs to one definition. Where the name alone
// would mislead a reader, it is shown with the file's.
static const Formula *symbol_of(Evaluator *ev, Definition *definition) {
    if (definition->symbol)
        return definition->symbol;
    const Node *node = definition->node;
    size_t meanings = builtin_find(node->name, false) != NULL;
    for (guint i = 0; i < ev->modules->len; i++)
        meanings += g_hash_table_contains(((Module *)ev->modules->pdata[i])->names, node->name);
    definition->symbol = formula_new_symbol(
        ev->algebra, meanings > 1
                         ? arena_printf(ev->arena, "%s:%s", node->span.source->name, node->name)
                         : node->name);
    g_hash_table_insert(ev->callees, (gpointer)definition->symbol, definition);
    return definition->symbol;
}

static const Formula *length_of(Evaluator *ev, List *list) {
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
    Trial trial = trial_begin(ev);
    const Formula *length = list_length(ev, list, NO_SPAN);
    trial_end(ev, trial);
    attempt_end(ev, attempt);
    return length ? length : opaque_formula(ev, SORT_NAT, "length");
}

// A network that is built on the spot gets a new name, which is remembered unless the network
// differs from one index of a generator to the next.
static void remember_network(Evaluator *ev, const Formula *object, const Term *term) {
    for (size_t i = 0; i < term->variables->count; i++)
        if (is_index(ev, term->variables->items[i]))
            return;
    if (term->kind != TERM_OPAQUE)
        g_hash_table_insert(ev->named_networks,
                            (gpointer)(object->kind == FORMULA_CALL ? object->args[0] : object),
                            (gpointer)term);
}

static Type parameter_type(const Definition *definition, size_t place) {
    return type_of(definition->function.parameters->children[place]->children[0]);
}

const Formula *summary_call(Evaluator *ev, Definition *definition, const Scope *scope,
                            const Operand *arguments) {
    size_t count = parameter_count(&definition->function);
    g_autofree Operand *bound = g_new0(Operand, count);
    for (size_t i = 0; i < count; i++) {
        bound[i].value =
            scope_find(scope, definition->function.parameters->children[i]->name)->value;
        bound[i].node = arguments ? arguments[i].node : NULL;
    }
    bool network = definition->node->kind == NODE_NET;
    const Formula *call =
        opaque_call(ev, network ? SORT_OBJECT : SORT_REAL, symbol_of(ev, definition), bound, count);
    if (!network || call->kind != FORMULA_CALL)
        return call;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        formulas_add(all, call->args[i + 1]);
    for (size_t i = 0; i < count; i++) {
        Value value = bound[i].value;
        if (parameter_type(definition, i) == TYPE_LIST)
            formulas_add(all, length_of(ev, value.list));
        if (parameter_type(definition, i) != TYPE_NET)
            continue;
        remember_network(ev, call->args[i + 1], value.term);
        formulas_add(all, value.term->inputs);
        formulas_add(all, value.term->outputs);
        formulas_add(all, value.term->depth);
    }
    return formula_call(ev->algebra, SORT_OBJECT, call->args[0], (const Formula *const *)all->pdata,
                        all->len);
}

// Adds each formal of `free`, and what it is in `call`. The items of a list, the results of a
// function and a parameter without a type are not followed from one call to another.
static void pair_formals(const Definition *definition, const Formula *free, const Formula *call,
                         GPtrArray *formals, GPtrArray *values) {
    for (size_t i = 1; i < free->count; i++) {
        Type type = i <= parameter_count(&definition->function) ? parameter_type(definition, i - 1)
                                                                : TYPE_NAT;
        if (free->args[i]->kind != FORMULA_VARIABLE || (type > TYPE_BOOL && type != TYPE_NET) ||
            g_ptr_array_find(formals, free->args[i], NULL))
            continue;
        formulas_add(formals, free->args[i]);
        formulas_add(values, call->args[i]);
    }
}

GPtrArray *summary_formals(Evaluator *ev, const Definition *definition, const Formula *call) {
    GPtrArray *formals = arena_pointer_array(ev->arena);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    pair_formals(definition, call, call, formals, values);
    return formals;
}

const Formula *summary_at(Evaluator *ev, const Definition *definition, const Formula *formula,
                          const Formula *call) {
    if (!formula || call->kind != FORMULA_CALL)
        return NULL;
    g_autoptr(GPtrArray) formals = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    pair_formals(definition, definition->summary->call, call, formals, values);
    return formula_substitute(ev->algebra, formula, (const Formula *const *)formals->pdata,
                              (const Formula *const *)values->pdata, formals->len);
}

// A measure of a network that is known by name, or one of its layers.
typedef struct {
    const Formula *object;
    Quantity quantity;       // QUANTITY_COUNT for a layer that is not known to be first or last
    const Formula *position; // of a layer
} Mention;

static Mention read_mention(Evaluator *ev, const Formula *unknown) {
    bool layer = unknown->kind == FORMULA_INDEX;
    const Formula *call = layer ? unknown->args[0] : unknown;
    if (call->kind != FORMULA_CALL || call->count != 2)
        return (Mention){0};
    if (layer && call->args[0] == formula_symbol(ev->algebra, "layers"))
        return (Mention){call->args[1], QUANTITY_COUNT, unknown->args[1]};
    for (Measure measure = 0; !layer && measure < MEASURE_COUNT; measure++)
        if (call->args[0] == formula_symbol(ev->algebra, measure_name(measure)))
            return (Mention){call->args[1], measure, NULL};
    for (int trait = 0; !layer && call->args[1]->sort == SORT_OBJECT && trait < END_TRAITS; trait++)
        if (call->args[0] == end_symbol(ev->algebra, trait))
            return (Mention){call->args[1], QUANTITY_TRAITS + trait, NULL};
    return (Mention){0};
}

static bool is_same(Evaluator *ev, const Formula *a, const Formula *b) {
    return b && guards_simplify(ev, formula_equal(ev->algebra, a, b))->kind == FORMULA_TRUE;
}

static const Formula *of_call(Evaluator *ev, const Definition *callee, Mention mention,
                              const Formula *part) {
    const Summary *summary = callee->summary;
    const Formula *call = mention.object;
    if (mention.position && is_same(ev, mention.position, formula_integer(ev->algebra, 2)))
        mention.quantity = QUANTITY_FIRST;
    else if (mention.position &&
             is_same(ev, mention.position,
                     summary_at(ev, callee, summary->exact[MEASURE_DEPTH], call)))
        mention.quantity = QUANTITY_LAST;
    if (mention.quantity == QUANTITY_COUNT)
        return NULL;
    if (summary->exact[mention.quantity])
        return summary_apply(ev, summary_at(ev, callee, summary->exact[mention.quantity], call));
    const Formula *low = summary_at(ev, callee, summary->lower[mention.quantity], call);
    const Formula *high = summary_at(ev, callee, summary->upper[mention.quantity], call);
    if ((!low && !high) || part->kind != FORMULA_BOUNDED)
        return NULL;
    bool positive = mention.quantity <= MEASURE_PARAMS || mention.position;
    const Formula *bounded[] = {
        part->args[0], low ? summary_apply(ev, low) : formula_integer(ev->algebra, positive),
        high ? summary_apply(ev, high) : NULL};
    return formula_apply(ev->algebra, FORMULA_BOUNDED, bounded, high ? 3 : 2);
}

static const Formula *look_up(void *data, const Formula *part) {
    Evaluator *ev = data;
    if (!part->opaque)
        return part;
    Mention mention = read_mention(ev, part->kind == FORMULA_BOUNDED ? part->args[0] : part);
    if (!mention.object || mention.object->sort != SORT_OBJECT)
        return NULL;
    const Formula *head = mention.object->count > 0 ? mention.object->args[0] : mention.object;
    const Definition *callee = g_hash_table_lookup(ev->callees, head);
    const Term *term = g_hash_table_lookup(ev->named_networks, head);
    const Formula *truth = formula_bool(ev->algebra, true);
    if (term && mention.position)
        return summary_apply(ev, term_layer(ev->terms, term, mention.position, truth));
    if (term)
        return summary_apply(ev, term_measure(ev->terms, term, (Measure)mention.quantity, truth));
    const Formula *known = callee && callee->summary ? of_call(ev, callee, mention, part) : NULL;
    return known || part->kind == FORMULA_BOUNDED ? known : part;
}

const Formula *summary_apply(Evaluator *ev, const Formula *formula) {
    return formula_rewrite(ev->algebra, formula, look_up, ev);
}

static const Formula *notice_call(void *data, const Formula *part) {
    bool *found = data;
    *found |= part->kind == FORMULA_CALL && part->sort == SORT_OBJECT;
    return *found || !part->opaque ? part : NULL;
}

bool summary_is_lacking(Evaluator *ev, const Formula *formula) {
    bool found = formula->kind == FORMULA_UNDEFINED;
    formula_rewrite(ev->algebra, formula, notice_call, &found);
    return found;
}
