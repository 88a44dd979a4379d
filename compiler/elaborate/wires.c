// The inputs, the unknowns and the targets of a run, and what is known of them.
//
// An error is made for one position. Under a sum over positions it is a multiple of an unknown
// function of the index, which is within [-1, 1] everywhere.
#include "elaborate/wires.h"

#include "elaborate/lists.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"

enum {
    MOST_STEPS = 40000,
    MOST_DEPTH = 600,
    MOST_FORMULA_BYTES = 4000,
    PROOF_STEPS = 100,
    FEW_POSITIONS = 32
};

void *wires_fail(WireRun *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!run->obstacle)
        run->obstacle = arena_printf(run->ev->arena, "%s", text);
    return NULL;
}

bool wires_enter(WireRun *run) {
    if (++run->steps > MOST_STEPS || run->depth == MOST_DEPTH)
        return wires_fail(run, "following the network takes too many steps") != NULL;
    run->depth++;
    return true;
}

Wires *wires_new(WireRun *run, Wires wires) {
    return arena_copy(run->ev->arena, &wires, 1, sizeof wires);
}

const Formula *wires_at(WireRun *run, Wires *wires, const Formula *position) {
    if (!wires)
        return NULL;
    if (!wires->values)
        wires->values = arena_hash_table(run->ev->arena, NULL, NULL);
    const Formula *value = g_hash_table_lookup(wires->values, position);
    if (value)
        return value;
    if (!wires_enter(run))
        return NULL;
    value = wires->make(run, wires, position);
    run->depth--;
    if (value &&
        (value->kind == FORMULA_UNDEFINED ||
         formula_text_length(run->ev->algebra, value, MOST_FORMULA_BYTES) == MOST_FORMULA_BYTES))
        return wires_fail(run, "the network's formula grows too long");
    if (value)
        g_hash_table_insert(wires->values, (gpointer)position, (gpointer)value);
    return value;
}

static const Formula *new_unknown(WireRun *run, const char *name, Sort sort) {
    const Formula *unknown = formula_variable(run->ev->algebra, name, sort);
    run->unknowns = variables_union(run->ev->algebra, run->unknowns, unknown->variables);
    return unknown;
}

bool wires_vary(const WireRun *run, const Formula *formula) {
    for (size_t i = 0; i < formula->variables->count; i++)
        if (variables_contain(run->unknowns, formula->variables->items[i]))
            return true;
    return false;
}

static void confine(WireRun *run, const Formula *low, const Formula *unknown, const Formula *high) {
    Algebra *algebra = run->ev->algebra;
    run->facts = formula_and(algebra, run->facts, formula_between(algebra, low, unknown, high));
    const Formula *size = formula_binary(algebra, FORMULA_MAX, formula_negate(algebra, low), high);
    if (formula_negate(algebra, low) == high)
        size = high;
    g_hash_table_insert(run->sizes, (gpointer)unknown,
                        (gpointer)formula_simplify(algebra, size, run->assumptions));
}

void wires_open_index(WireRun *run, const Formula *index) {
    if (run->indices)
        formulas_add(run->indices, index);
    else
        run->binders++;
}

void wires_close_index(WireRun *run) {
    if (run->indices)
        g_ptr_array_remove_index(run->indices, run->indices->len - 1);
    else
        run->binders--;
}

static const Formula *indexed_error(WireRun *run, const Formula *low, const Formula *high) {
    Algebra *algebra = run->ev->algebra;
    const Formula *one = formula_integer(algebra, 1);
    const Formula *name = new_unknown(run, "error", SORT_OBJECT);
    const Formula *unit = formula_call(
        algebra, SORT_REAL, name, (const Formula *const *)run->indices->pdata, run->indices->len);
    confine(run, formula_negate(algebra, one), unit, one);
    g_hash_table_insert(run->sizes, (gpointer)name, (gpointer)one);
    const Formula *swing = formula_multiply(algebra, formula_subtract(algebra, high, low), unit);
    return formula_divide(algebra, formula_add(algebra, formula_add(algebra, low, high), swing),
                          formula_integer(algebra, 2));
}

const Formula *wires_error(WireRun *run, const Formula *low, const Formula *high) {
    if (run->binders > 0)
        return wires_fail(run, "errors are summed or multiplied over a range that is not fixed");
    if (low == high)
        return low;
    if (run->indices && run->indices->len > 0)
        return indexed_error(run, low, high);
    const Formula *error = new_unknown(run, "error", SORT_REAL);
    formulas_add(run->errors, error);
    confine(run, low, error, high);
    return error;
}

GPtrArray *wires_positions(WireRun *run, const Formula *count) {
    Algebra *algebra = run->ev->algebra;
    GPtrArray *positions = arena_pointer_array(run->ev->arena);
    slong known = 0;
    if (formula_get_integer(count, &known) && known <= FEW_POSITIONS) {
        for (slong i = 1; i <= known; i++)
            formulas_add(positions, formula_integer(algebra, i));
        return positions;
    }
    const Formula *any = new_unknown(run, "i", SORT_NAT);
    run->facts = formula_and(algebra, run->facts,
                             formula_between(algebra, formula_integer(algebra, 1), any, count));
    formulas_add(positions, any);
    return positions;
}

static const Formula *listed_value(WireRun *run, Wires *wires, const Formula *position) {
    Value item = list_at(run->ev, wires->list, position, NO_SPAN);
    return item.kind == VALUE_NUMBER ? item.formula
                                     : wires_fail(run, "a value is read at a free position");
}

Wires *wires_of_list(WireRun *run, const Formula *const *values, size_t count) {
    g_autofree Value *items = g_new0(Value, count);
    for (size_t i = 0; i < count; i++)
        items[i] = value_of(VALUE_NUMBER, values[i]);
    return wires_new(run, (Wires){listed_value, formula_integer(run->ev->algebra, (slong)count),
                                  .list = list_of(run->ev, items, count)});
}

static const Formula *input_value(WireRun *run, Wires *wires, const Formula *position) {
    Algebra *algebra = run->ev->algebra;
    const Formula *value = formula_binary(algebra, FORMULA_INDEX, wires->formula, position);
    if (wires->domain.count != 1)
        return value;
    confine(run, wires->domain.ends[0], value, wires->domain.ends[1]);
    g_hash_table_insert(run->sizes, (gpointer)wires->formula,
                        g_hash_table_lookup(run->sizes, value));
    return value;
}

Wires *wires_inputs(WireRun *run, const Formula *count, Domain domain) {
    slong known = 0;
    if (!formula_get_integer(count, &known) || known > FEW_POSITIONS)
        return wires_new(run, (Wires){input_value, count, .domain = domain,
                                      .formula = new_unknown(run, "x", SORT_OBJECT)});
    const Formula *inputs[FEW_POSITIONS] = {0};
    for (slong i = 0; i < known; i++) {
        inputs[i] = new_unknown(
            run, known == 1 ? "x" : arena_printf(run->ev->arena, "x[%ld]", (long)i + 1), SORT_REAL);
        slong side = domain.count > 1 ? i : 0;
        if (domain.count == 1 || (slong)domain.count == known)
            confine(run, domain.ends[2 * side], inputs[i], domain.ends[2 * side + 1]);
    }
    return wires_of_list(run, inputs, (size_t)known);
}

const Formula *wires_bind(WireRun *run, const WireBinding *bindings, const Formula *formula) {
    for (; bindings; bindings = bindings->outer)
        formula = formula_replace(run->ev->algebra, formula, bindings->index, bindings->value);
    return formula;
}

bool wires_prove(WireRun *run, const Formula *goal) {
    Algebra *algebra = run->ev->algebra;
    const Formula *known = wires_vary(run, goal)
                               ? formula_and(algebra, run->assumptions, run->facts)
                               : run->assumptions;
    run->steps += formula_is_closed(goal) ? 0 : PROOF_STEPS;
    return run->steps <= MOST_STEPS && formula_prove(algebra, goal, known, NULL) == VERDICT_PROVED;
}

bool wires_same(WireRun *run, const Formula *a, const Formula *b) {
    Algebra *algebra = run->ev->algebra;
    return a && b &&
           (a == b || formula_is_zero(formula_simplify(algebra, formula_subtract(algebra, a, b),
                                                       run->assumptions)));
}

// The evaluator's view of the inputs of a target.
typedef struct {
    List list;
    WireRun *run;
    Wires *wires;
    const WireBinding *bindings;
    uint32_t made; // a variable that is newer is an index of the target's own
} WireList;

static Value wire_item(Evaluator *ev, const List *list, const Formula *position) {
    const WireList *view = (const WireList *)list;
    position = wires_bind(view->run, view->bindings, position); // each has an error of its own
    const Variables *free = position->variables;
    size_t opened = 0;
    for (; opened < free->count && free->items[free->count - 1 - opened]->id > view->made; opened++)
        wires_open_index(view->run, free->items[free->count - 1 - opened]);
    Context inner = ev->context;
    ev->context = view->run->context;
    const Formula *value = wires_at(view->run, view->wires, position);
    ev->context = inner;
    while (opened-- > 0)
        wires_close_index(view->run);
    return value ? value_of(VALUE_NUMBER, value) : value_failed(ev, NO_SPAN, FAILURE_HUSHED);
}

static Value apply_goal(WireRun *run, const Wires *target) {
    Evaluator *ev = run->ev;
    Wires *input = target->input;
    WireList *view = ARENA_NEW(ev->arena, WireList, 1);
    *view =
        (WireList){*list_indexed(ev, "i", formula_integer(ev->algebra, 1), input->count, wire_item),
                   run, input, target->bindings, formula_variable(ev->algebra, "i", SORT_NAT)->id};
    List *list = &view->list;
    slong count = 0;
    if (formula_get_integer(input->count, &count) && count <= FEW_POSITIONS)
        list = list_written(ev, list, NO_SPAN);
    return list ? goal_apply_to_list(ev, target->goal, list) : NO_VALUE;
}

// What the evaluator learns on the way is about the target's domain, and is forgotten.
static const Formula *target_value(WireRun *run, Wires *wires, const Formula *position) {
    Evaluator *ev = run->ev;
    Context outer = ev->context;
    trial_begin(ev);
    ev->context.needs = wires->needs;
    Value value = apply_goal(run, wires);
    if (value.kind == VALUE_LIST) {
        const Formula *length = list_length(ev, value.list, NO_SPAN);
        bool fits =
            length && wires_same(run, wires_bind(run, wires->bindings, length), wires->count);
        value = fits ? list_at(ev, value.list, position, NO_SPAN) : NO_VALUE;
    } else if (!formula_is_one(wires->count)) {
        value = NO_VALUE;
    }
    ev->context = outer;
    failure_take(ev);
    if (value.kind != VALUE_NUMBER && !value_kind_is_open(value))
        return wires_fail(run, "a target has no formula in the inputs");
    return wires_bind(run, wires->bindings, value.formula);
}

Wires *wires_target(WireRun *run, const Goal *goal, const Formula *outputs,
                    const WireBinding *bindings, Wires *input) {
    return wires_new(run, (Wires){target_value, outputs, .input = input, .bindings = bindings,
                                  .goal = goal, .needs = arena_pointer_array(run->ev->arena)});
}

static const Formula *claimed_value(WireRun *run, Wires *wires, const Formula *position) {
    Algebra *algebra = run->ev->algebra;
    const Formula *target = wires_at(run, wires->input, position);
    const Formula *error =
        target ? wires_error(run, formula_negate(algebra, wires->formula), wires->formula) : NULL;
    return error ? formula_add(algebra, target, error) : NULL;
}

static bool stay_in_domain(WireRun *run, Domain domain, const WireBinding *bindings, Wires *input) {
    if (domain.count == 0)
        return !domain.node;
    const GPtrArray *positions = wires_positions(run, input->count);
    if (domain.count > 1 && positions->len != domain.count)
        return false;
    for (guint i = 0; i < positions->len; i++) {
        const Formula *const *ends = domain.ends + (domain.count > 1 ? 2 * i : 0);
        const Formula *value = wires_at(run, input, positions->pdata[i]);
        if (!value || !wires_prove_between(run, wires_bind(run, bindings, ends[0]), value,
                                           wires_bind(run, bindings, ends[1])))
            return false;
    }
    return true;
}

Wires *wires_by_claim(WireRun *run, const Term *labelled, const WireBinding *bindings,
                      Wires *input) {
    const Promise *hypothesis = labelled->kind == TERM_OPAQUE && run->hypotheses
                                    ? g_hash_table_lookup(run->hypotheses, labelled->formulas[0])
                                    : NULL;
    Promise promise = hypothesis ? *hypothesis : promise_of(run->ev, labelled);
    if (!run->uses_claims || !promise.goal || run->binders > 0)
        return NULL;
    if (promise.standing != STANDING_PROVED && labelled->variables->count == 0 &&
        run->prover(run->data, labelled))
        promise.standing = STANDING_PROVED;
    if (promise.standing != STANDING_PROVED && !run->trusts)
        return NULL;
    if (!stay_in_domain(run, promise.domain, bindings, input)) {
        if (!run->strayed)
            run->strayed =
                arena_printf(run->ev->arena, "the inputs of '%s' are not shown to stay in %s",
                             promise.name, intervals_text(run->ev, promise.domain));
        return NULL;
    }
    if (promise.standing != STANDING_PROVED)
        g_array_append_vals(run->debts, &(WireDebt){labelled, bindings, run->assumptions}, 1);
    if (promise.standing < run->standing) {
        run->standing = promise.standing;
        run->rests_on = promise.name;
    }
    run->used_claims = true;
    const Formula *outputs = wires_bind(run, bindings, labelled->outputs);
    return wires_new(run,
                     (Wires){claimed_value, outputs,
                             .input = wires_target(run, promise.goal, outputs, bindings, input),
                             .formula = wires_bind(run, bindings, promise.within)});
}

static bool are_same_wires(WireRun *run, Wires *a, Wires *b) {
    const GPtrArray *positions = wires_positions(run, a->count);
    for (guint i = 0; a != b && i < positions->len; i++)
        if (!wires_same(run, wires_at(run, a, positions->pdata[i]),
                        wires_at(run, b, positions->pdata[i])))
            return false;
    return true;
}

// One network at equal inputs has equal outputs, and nothing else is known of them.
Wires *wires_by_name(WireRun *run, const Term *term, const WireBinding *bindings, Wires *input) {
    if (run->binders > 0 || run->uses_claims || (run->indices && run->indices->len > 0))
        return wires_fail(run, "a part has no claim, and no formula");
    for (guint i = 0; i < run->applications->len; i++) {
        Wires *earlier = run->applications->pdata[i];
        if (earlier->term == term && earlier->bindings == bindings &&
            are_same_wires(run, earlier->input, input))
            return earlier;
    }
    Wires *outputs = wires_new(run, (Wires){input_value, wires_bind(run, bindings, term->outputs),
                                            .input = input, .term = term, .bindings = bindings,
                                            .formula = new_unknown(run, "y", SORT_OBJECT)});
    if (outputs)
        g_ptr_array_add(run->applications, outputs);
    return outputs;
}
