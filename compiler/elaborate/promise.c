// A label's formulas are its network's dimensions, its tolerance, the ends of its intervals, and
// the indexes of the generators around it; instantiation hands them back as numbers.
#include "elaborate/promise.h"

#include "elaborate/call.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/hypotheses.h"
#include "elaborate/keeps.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "support/error.h"
#include "symbolic/print.h"
#include "symbolic/valuation.h"

enum { SLOT_INPUTS, SLOT_OUTPUTS, SLOT_WITHIN, SLOT_ENDS };
enum { ROUNDING_BITS = 320 };

typedef struct {
    Evaluator *ev;
    Promise promise;
} LabelData;

static bool add_interval(Evaluator *ev, Value interval, Span span, GPtrArray *ends) {
    size_t count = 0;
    const Formula **pair =
        list_numbers(ev, as_list(ev, operand_inside(interval, span)), span, &count);
    if (!pair ||
        (count != 2 && !fail_here(ev, span, "an interval is a list of its two ends, [a, b]")))
        return false;
    formulas_add(ends, pair[0]);
    formulas_add(ends, pair[1]);
    return DEMAND(ev, formula_at_most(ev->algebra, pair[0], pair[1]), span, true,
                  "the interval [%s, %s] is empty", number_text(ev, pair[0]),
                  number_text(ev, pair[1]));
}

bool as_domain(Evaluator *ev, Operand operand, Domain *domain) {
    *domain = (Domain){.node = operand.node};
    List *list = as_list(ev, operand);
    list = list ? list_written(ev, list, operand.span) : NULL;
    if (!list)
        return false;
    g_autoptr(GPtrArray) ends = g_ptr_array_new();
    domain->shared = list->count == 0 || list->items[0].kind != VALUE_LIST;
    if (domain->shared && !add_interval(ev, value_of(VALUE_LIST, list), operand.span, ends))
        return false;
    for (size_t i = 0; !domain->shared && i < list->count; i++)
        if (!add_interval(ev, list->items[i], operand.span, ends))
            return false;
    domain->count = ends->len / 2;
    domain->ends = arena_copy(ev->arena, (const void *)ends->pdata, ends->len, sizeof(gpointer));
    return true;
}

const Formula *as_tolerance(Evaluator *ev, Operand operand) {
    const Formula *eps = as_number(ev, operand);
    bool sound =
        eps &&
        DEMAND(ev, formula_at_most(ev->algebra, formula_integer(ev->algebra, 0), eps), operand.span,
               true, "a tolerance can't be negative, and this is %s", number_text(ev, eps));
    return sound ? eps : NULL;
}

Domain domain_spread(Evaluator *ev, Domain domain, size_t inputs) {
    const Formula **ends = ARENA_NEW(ev->arena, const Formula *, 2 * inputs);
    for (size_t i = 0; i < 2 * inputs; i++)
        ends[i] = domain.ends[i % 2];
    return (Domain){inputs, ends, false, domain.node};
}

bool round_toward(Evaluator *ev, fmpq *result, const Formula *number, mpfr_rnd_t direction,
                  GError **error) {
    if (number->kind == FORMULA_NUMBER) {
        fmpq_set(result, number->number);
        return true;
    }
    g_autoptr(Valuation) valuation = valuation_new(ev->algebra);
    arb_t ball;
    arf_t end;
    arb_init(ball);
    arf_init(end);
    bool enclosed = valuation_ball(valuation, ball, number, ROUNDING_BITS, error) &&
                    (arb_is_finite(ball) ||
                     FAIL(error, ERROR_LIMIT, "%s can't be enclosed", number_text(ev, number)));
    if (enclosed) {
        (direction == MPFR_RNDD ? arb_get_lbound_arf : arb_get_ubound_arf)(end, ball,
                                                                           ROUNDING_BITS);
        arf_get_fmpq(result, end);
    }
    arb_clear(ball);
    arf_clear(end);
    return enclosed;
}

static const Box *rounded_box(Evaluator *ev, Domain domain, size_t inputs, mpfr_rnd_t of_low,
                              mpfr_rnd_t of_high, GError **error) {
    fmpq *low = arena_rationals(ev->arena, inputs);
    fmpq *high = arena_rationals(ev->arena, inputs);
    for (size_t i = 0; i < inputs; i++) {
        if (i >= domain.count) {
            fmpq_set(low + i, low);
            fmpq_set(high + i, high);
        } else if (!round_toward(ev, low + i, domain.ends[2 * i], of_low, error) ||
                   !round_toward(ev, high + i, domain.ends[2 * i + 1], of_high, error)) {
            return NULL;
        }
    }
    return box_between(ev->arena, inputs, low, high);
}

const Box *domain_box(Evaluator *ev, Domain domain, size_t inputs, GError **error) {
    return rounded_box(ev, domain, inputs, MPFR_RNDD, MPFR_RNDU, error);
}

const char *intervals_text(Evaluator *ev, Domain domain) {
    if (domain.count == 0)
        return domain.node ? span_text(ev->arena, domain.node->span) : NULL;
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < domain.count; i++)
        g_string_append_printf(text, "%s[%s, %s]", i ? ", " : "",
                               formula_text(ev->algebra, domain.ends[2 * i]),
                               formula_text(ev->algebra, domain.ends[2 * i + 1]));
    return arena_printf(ev->arena, domain.count == 1 ? "%s" : "[%s]", text->str);
}

// Making the label has shown that these numbers can be rounded.
static ClaimStatement state_claim(void *data) {
    const BoundGoal *bound = data;
    Evaluator *ev = bound->ev;
    ClaimStatement statement = goal_statement(bound);
    fmpq *within = arena_rationals(ev->arena, 1);
    round_toward(ev, within, bound->within, MPFR_RNDD, NULL);
    statement.within = exact_max(within, EXACT_ZERO);
    if (bound->sides > 0)
        statement.inner = rounded_box(ev, (Domain){.count = bound->sides, .ends = bound->ends},
                                      bound->inputs, MPFR_RNDU, MPFR_RNDD, NULL);
    return statement;
}

static const Claim *make_claim(Evaluator *ev, const Promise *promise, const Formula *const *values,
                               GError **error) {
    fmpq *within = arena_rationals(ev->arena, 1);
    if (!round_toward(ev, within, values[SLOT_WITHIN], MPFR_RNDU, error))
        return NULL;
    BoundGoal *bound = ARENA_NEW(ev->arena, BoundGoal, 1);
    *bound = (BoundGoal){.ev = ev,
                         .goal = promise->goal,
                         .within = values[SLOT_WITHIN],
                         .sides = promise->domain.count};
    bound->ends =
        arena_copy(ev->arena, (const void *)(values + SLOT_ENDS), 2 * bound->sides, sizeof *values);
    bound->inputs = fmpz_get_ui(fmpq_numref(values[SLOT_INPUTS]->number));
    bound->outputs = fmpz_get_ui(fmpq_numref(values[SLOT_OUTPUTS]->number));
    if (promise->indexes) {
        bound->index_count = promise->indexes->len;
        bound->indexes = (const Formula *const *)promise->indexes->pdata;
        bound->values =
            arena_copy(ev->arena, (const void *)(values + SLOT_ENDS + 2 * promise->domain.count),
                       bound->index_count, sizeof *values);
    }
    Claim claim = {promise->standing, within,        goal_text(ev, promise->goal),
                   goal_enclose,      state_claim,   bound,
                   promise->assumes,  promise->reach};
    return arena_copy(ev->arena, &claim, 1, sizeof claim);
}

static const Label *make_label(void *data, const Formula *const *values, GError **error) {
    Evaluator *ev = ((const LabelData *)data)->ev;
    const Promise *promise = &((const LabelData *)data)->promise;
    Label *label = ARENA_NEW(ev->arena, Label, 1);
    label->name = promise->name;
    if (promise->domain.count > 0) {
        Domain closed = {.count = promise->domain.count, .ends = values + SLOT_ENDS};
        label->domain =
            domain_box(ev, closed, fmpz_get_ui(fmpq_numref(values[SLOT_INPUTS]->number)), error);
        if (!label->domain)
            return NULL;
    }
    label->claim = promise->goal ? make_claim(ev, promise, values, error) : NULL;
    return promise->goal && !label->claim ? NULL : label;
}

const Term *promise_label(Evaluator *ev, const Term *network, Promise promise) {
    if (promise.goal && !promise.indexes && !value_is_closed(promise.goal->function.value)) {
        GPtrArray *indexes = arena_pointer_array(ev->arena);
        collect_indexes(ev, indexes);
        promise.indexes = indexes;
    }
    g_autoptr(GPtrArray) formulas = g_ptr_array_new();
    formulas_add(formulas, network->inputs);
    formulas_add(formulas, network->outputs);
    formulas_add(formulas, (promise.goal ? promise.within : network->outputs));
    for (size_t i = 0; i < 2 * promise.domain.count; i++)
        formulas_add(formulas, promise.domain.ends[i]);
    if (promise.indexes)
        g_ptr_array_extend(formulas, (GPtrArray *)promise.indexes, NULL, NULL);
    LabelData *data = arena_copy(ev->arena, &(LabelData){ev, promise}, 1, sizeof *data);
    return term_label(ev->terms, network, make_label, data, (const Formula *const *)formulas->pdata,
                      formulas->len);
}

Promise promise_of(Evaluator *ev, const Term *network) {
    if (network->kind == TERM_LABEL && network->label->make == make_label)
        return ((const LabelData *)network->label->data)->promise;
    const Box *box = network->kind == TERM_GRAPH && network->graph->kind == GRAPH_LABEL
                         ? network->graph->label->domain
                         : NULL;
    if (!box)
        return (Promise){0};
    const Formula **ends = ARENA_NEW(ev->arena, const Formula *, 2 * box->count);
    for (size_t i = 0; i < box->count; i++) {
        ends[2 * i] = formula_number(ev->algebra, box->sides[i].low);
        ends[2 * i + 1] = formula_number(ev->algebra, box->sides[i].high);
    }
    return (Promise){.domain = {.count = box->count, .ends = ends}};
}

static const Node *find_clause(const Node *definition, NodeKind kind) {
    const Node *clauses = definition->children[PART_CLAUSES];
    for (size_t i = 0; i < clauses->count; i++)
        if (clauses->children[i]->kind == kind)
            return clauses->children[i];
    return NULL;
}

bool has_promise(const Node *definition) {
    return find_clause(definition, NODE_ON) || find_clause(definition, NODE_CLAIM) ||
           find_clause(definition, NODE_KEEPS);
}

static bool read_domain(Evaluator *ev, const Node *node, const Scope *scope, const Term *network,
                        Domain *domain) {
    if (!as_domain(ev, evaluate_operand(ev, node, scope), domain))
        return failed_for_parameter(ev);
    const Formula *count = formula_integer(ev->algebra, (slong)domain->count);
    return domain->shared ||
           DEMAND(ev, formula_equal(ev->algebra, count, network->inputs), node->span, false,
                  "the domain has %s, but the network has %s", count_text(ev, count, "interval"),
                  count_text(ev, network->inputs, "input"));
}

static bool read_claim(Evaluator *ev, const Node *clause, const Scope *scope, const Term *network,
                       Promise *promise) {
    bool lemma = clause->span.source->builtin;
    promise->assumes = NULL;
    promise->standing = lemma ? STANDING_LEMMA : STANDING_CLAIMED;
    promise->goal = goal_new(ev, evaluate_operand(ev, clause->children[0], scope));
    if (!promise->goal || (!lemma && !goal_check(ev, promise->goal, network)))
        return false;
    promise->within = as_tolerance(ev, evaluate_operand(ev, clause->children[2], scope));
    return promise->within &&
           (!lemma || hypotheses_settle(ev, clause->children[0], scope, promise));
}

static const Term *read_kept(Evaluator *ev, const Node *node, const Scope *scope,
                             const Term *network, Promise *promise) {
    const Term *kept = as_network(ev, evaluate_operand(ev, node, scope));
    if (!kept)
        return NULL;
    *promise = promise_of(ev, kept);
    promise->reach = NULL; // the two need only agree on the domain
    // A user's word that the two functions are the same is only sampled.
    if (!node->span.source->builtin && kept != network)
        promise->standing = STANDING_CLAIMED;
    const Formula *alike =
        formula_and(ev->algebra, formula_equal(ev->algebra, kept->inputs, network->inputs),
                    formula_equal(ev->algebra, kept->outputs, network->outputs));
    return DEMAND(ev, alike, node->span, false, "a network that is %s can't keep one that is %s",
                  shape_text(ev, network), shape_text(ev, kept))
               ? kept
               : NULL;
}

static bool lies_within(Evaluator *ev, Domain inner, Domain outer) {
    if (inner.count == 0 || outer.count == 0)
        return !outer.count && !outer.node;
    for (size_t i = 0; i < MAX(inner.count, outer.count); i++) {
        const Formula *const *a = inner.ends + 2 * (i % inner.count);
        const Formula *const *b = outer.ends + 2 * (i % outer.count);
        const Formula *inside = formula_and(ev->algebra, formula_at_most(ev->algebra, b[0], a[0]),
                                            formula_at_most(ev->algebra, a[1], b[1]));
        if (guards_decide(ev, inside)->kind != FORMULA_TRUE)
            return false;
    }
    return true;
}

// Gives the network that is kept, or else `network` itself.
static const Term *read_promise(Evaluator *ev, const Node *definition, const Scope *scope,
                                const Term *network, Promise *promise) {
    const Node *on = find_clause(definition, NODE_ON);
    const Node *claim = find_clause(definition, NODE_CLAIM);
    const Node *keeps = find_clause(definition, NODE_KEEPS);
    scope = scope_of_result(ev, scope, value_of(VALUE_NETWORK, network));

    *promise = claim || keeps ? (Promise){0} : promise_of(ev, network);
    const Term *kept = keeps ? read_kept(ev, keeps->children[0], scope, network, promise) : network;
    promise->name = definition->name;
    if (!kept || (claim && !read_claim(ev, claim, scope, network, promise)))
        return NULL;
    const Node *domain = on ? on->children[0] : claim ? claim->children[1] : NULL;
    Domain inherited = promise->domain;
    if (domain && !read_domain(ev, domain, scope, network, &promise->domain))
        return NULL;
    // An inherited claim says nothing of points outside its own domain.
    if (domain && !claim && !lies_within(ev, promise->domain, inherited))
        promise->goal = NULL;
    return kept;
}

static bool needs_label(Promise promise) {
    return promise.goal || promise.domain.count > 0;
}

const Term *promise_attach(Evaluator *ev, const Node *definition, const Scope *scope,
                           const Term *network) {
    if (!has_promise(definition))
        return network;
    Promise promise;
    const Term *kept = read_promise(ev, definition, scope, network, &promise);
    const Node *keeps = find_clause(definition, NODE_KEEPS);
    if (!kept || (keeps && !keeps->span.source->builtin &&
                  !keeps_holds(ev, keeps, network, kept, promise.domain)))
        return NULL;
    return needs_label(promise) ? promise_label(ev, network, promise) : network;
}

const Term *promise_read_back(Evaluator *ev, const Node *definition, const Scope *scope,
                              const Term *result, Promise *promise, const Term **kept) {
    *kept = read_promise(ev, definition, scope, result, promise);
    if (!*kept)
        return NULL;
    return needs_label(*promise) && result->kind == TERM_LABEL ? result->parts[0] : result;
}
