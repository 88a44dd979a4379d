// The body gives each quantity in terms of those of its calls. The quantities are taken in an order
// in which each needs only earlier ones. For each, candidates come from the clauses and from the
// guesser, and one is kept if the body meets it whenever the calls do; since some parameter falls,
// that is a proof. A recurrence with one call is else unrolled. What has no exact form gets a
// bound.
#include "elaborate/induction.h"

#include "elaborate/builtins.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "symbolic/prove.h"
#include "symbolic/recurrence.h"
#include "symbolic/stepwise.h"
#include "symbolic/work.h"
#include "term/layerwise.h"

enum {
    TABULATED_LEVELS = 4, // that a strengthened hypothesis gives exactly
    COMPARED_LEVELS = 12, // at which a candidate is tried before any proof
};

typedef struct {
    Evaluator *ev;
    const OpenFamily *family;
    Definition *definition;
    Recurrence recurrence; // of the quantity in hand; it has no counter if none is whole
    RecurrenceTable *table;
    Quantity quantity;
    bool exact;          // else the step is only a bound, or only a bound is sought
    const Formula *body; // the step before the calls are looked up
} Induction;

// The other side of a clause `measure == …`, or unless `exact` of `measure <= …`; else NULL.
static const Formula *stated_value(Evaluator *ev, const OpenFamily *family, const Node *condition,
                                   Quantity quantity, bool exact) {
    const Node *chain = node_unwrap(condition);
    if (chain->kind != NODE_CHAIN || chain->count != 2)
        return NULL;
    Operator op = chain->children[1]->joiner;
    const Scope *scope = scope_of_result(ev, family->scope, family->value);
    for (size_t side = 0; side < 2; side++) {
        Measurement measurement;
        bool bounds = side == 0 ? op == OPERATOR_AT_MOST : op == OPERATOR_AT_LEAST;
        if (!(exact ? op == OPERATOR_EQUAL : bounds) ||
            !measures_this_network(chain->children[side], scope, &measurement) ||
            (Quantity)measurement.measure != quantity)
            continue;
        Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
        Trial trial = trial_begin(ev);
        Value value = evaluate_node(ev, chain->children[!side], scope);
        bool defined = trial_end(ev, trial);
        attempt_end(ev, attempt);
        return defined && value.kind == VALUE_NUMBER ? summary_apply(ev, value.formula) : NULL;
    }
    return NULL;
}

static Estimate body_estimate(Evaluator *ev, const Term *term, Quantity quantity, bool layerwise) {
    const Formula *known = ev->context.assumptions;
    if (quantity >= MEASURE_COUNT) {
        const Formula *position =
            quantity == QUANTITY_FIRST ? formula_integer(ev->algebra, 2) : term->depth;
        return (Estimate){layerwise ? NULL : term_layer(ev->terms, term, position, known), true};
    }
    return (layerwise ? term_estimate_layerwise : term_estimate)(ev->terms, term, (Measure)quantity,
                                                                 known);
}

// Whether a summary may hold it.
static bool is_admissible(const Induction *induction, const Formula *formula) {
    const Recurrence *recurrence = &induction->recurrence;
    if (!formula || summary_is_lacking(induction->ev, formula))
        return false;
    size_t formals = 0;
    for (size_t i = 0; i < recurrence->count; i++)
        formals += formula_depends_on(formula, recurrence->formals[i]);
    return formals == formula->variables->count;
}

static const Formula **entry_of(const Induction *induction) {
    Summary *summary = induction->definition->summary;
    return (induction->exact ? summary->exact : summary->upper) + induction->quantity;
}

// A candidate that fails at a small level is not worth a proof.
static bool is_plausible(const Induction *induction, const Formula *candidate) {
    Algebra *algebra = induction->ev->algebra;
    for (slong level = 0; induction->table && level < COMPARED_LEVELS; level++) {
        const Formula *value = recurrence_value(induction->table, level);
        const Formula *claimed = recurrence_at_level(induction->table, candidate, level);
        if (value &&
            (induction->exact ? formula_equal : formula_at_most)(algebra, value, claimed)->kind ==
                FORMULA_FALSE)
            return false;
    }
    return true;
}

// Keeps the candidate if the induction step holds.
static bool try_candidate(const Induction *induction, const Formula *candidate) {
    Evaluator *ev = induction->ev;
    if (!is_admissible(induction, candidate) || !is_plausible(induction, candidate))
        return false;
    const Formula **entry = entry_of(induction), *before = *entry;
    *entry = candidate;
    const Formula *step = summary_apply(ev, induction->body);
    const Formula *goal =
        (induction->exact ? formula_equal : formula_at_most)(ev->algebra, step, candidate);
    WorkLoan loan = work_lend(ev->algebra, BUDGET_INDUCTION_WORK);
    bool proved =
        formula_prove_stepwise(ev->algebra, goal, ev->context.assumptions, !induction->exact);
    work_repay(ev->algebra, loan);
    *entry = !proved  ? before
             : before ? formula_binary(ev->algebra, FORMULA_MIN, before, candidate)
                      : candidate;
    return proved;
}

// A true bound may not carry its own induction, for want of room at the first levels or for what
// each step adds. A tighter one then may: exact at those levels, and after them less a constant.
static bool try_strengthened(const Induction *induction, const Formula *bound) {
    Algebra *algebra = induction->ev->algebra;
    RecurrenceTable *table = induction->table;
    slong first = table && is_admissible(induction, bound) ? recurrence_first_level(table) : -1;
    if (first < 0)
        return false;
    const Formula *value = recurrence_value(table, first + TABULATED_LEVELS), *slack = NULL;
    for (slong level = first + TABULATED_LEVELS; value && level < 2 * COMPARED_LEVELS;
         value = recurrence_value(table, ++level)) {
        const Formula *room = formula_unary(
            algebra, FORMULA_FLOOR,
            formula_subtract(algebra, recurrence_at_level(table, bound, level), value));
        slack = slack ? formula_binary(algebra, FORMULA_MIN, slack, room) : room;
        if (slack->kind != FORMULA_NUMBER)
            break;
    }
    bool roomy = slack && slack->kind == FORMULA_NUMBER && fmpq_sgn(slack->number) > 0;
    return try_candidate(induction,
                         recurrence_from_level(table, first + TABULATED_LEVELS, bound)) ||
           (roomy && try_candidate(induction,
                                   recurrence_from_level(table, first + TABULATED_LEVELS,
                                                         formula_subtract(algebra, bound, slack))));
}

static void try_clauses(const Induction *induction) {
    const Definition *definition = induction->definition;
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        const Guarantee *guarantee = &definition->guarantees[i];
        const Formula *value =
            guarantee->standing == CLAUSE_REFUTED || (induction->exact && *entry_of(induction))
                ? NULL
                : stated_value(induction->ev, induction->family, guarantee->condition,
                               induction->quantity, induction->exact);
        if (!is_admissible(induction, value))
            continue;
        const Formula **entry = entry_of(induction);
        if (clause_is_proved(guarantee->standing))
            *entry =
                *entry ? formula_binary(induction->ev->algebra, FORMULA_MIN, *entry, value) : value;
        else if (!try_candidate(induction, value) && !induction->exact)
            try_strengthened(induction, value);
    }
}

// Writes the step with calls of one function in place of this quantity of the recursive calls.
// False if it needs something else that is unknown.
static bool set_up_recurrence(Induction *induction) {
    Evaluator *ev = induction->ev;
    Recurrence *recurrence = &induction->recurrence;
    const Formula **entry = induction->definition->summary->exact + induction->quantity;
    // A measure is never negative. A bound lets the step be compared with the function's values.
    *entry = formula_call(ev->algebra, induction->quantity == MEASURE_SIZE ? SORT_REAL : SORT_NAT,
                          recurrence->head, recurrence->formals, recurrence->count);
    const Formula *step = summary_apply(ev, induction->body);
    *entry = NULL;
    recurrence->step = induction->exact
                           ? formula_simplify(ev->algebra, step, recurrence->assumptions)
                           : formula_majorant(ev->algebra, step, recurrence->assumptions);
    bool closed = !summary_is_lacking(ev, recurrence->step);
    induction->table =
        closed && recurrence->counter ? recurrence_table_new(ev->algebra, recurrence) : NULL;
    return closed;
}

static void solve_recurrence(const Induction *induction) {
    Algebra *algebra = induction->ev->algebra;
    const Recurrence *recurrence = &induction->recurrence;
    const Formula *solution = recurrence->step;
    if (recurrence_occurs(algebra, recurrence, solution)) {
        if (!induction->table ||
            try_candidate(induction, recurrence_guess(algebra, recurrence, induction->table)))
            return;
        solution = recurrence_unroll(algebra, recurrence, !induction->exact);
    }
    const Formula **entry = entry_of(induction);
    if (is_admissible(induction, solution)) {
        solution = formula_simplify(algebra, solution, recurrence->assumptions);
        *entry = *entry ? formula_binary(algebra, FORMULA_MIN, *entry, solution) : solution;
        return;
    }
    const Formula *bound = induction->exact || *entry
                               ? NULL
                               : recurrence_guess_bound(algebra, recurrence, induction->table);
    for (int tries = 0; bound && tries < 3 && !try_candidate(induction, bound); tries++)
        bound = formula_multiply(algebra, formula_integer(algebra, 4), bound);
}

// Side by side, calls make the exact formula of the body long and of no use.
static bool prefers_layerwise(Evaluator *ev, const Term *term) {
    const Formula *neurons = body_estimate(ev, term, MEASURE_NEURONS, true).value;
    return neurons && neurons->binders > 0 && summary_is_lacking(ev, neurons);
}

// A bound on the width is the width if a layer at either end is proved to reach it.
static void sharpen_width(const Induction *induction) {
    static const Quantity LAYERS[] = {MEASURE_INPUTS, MEASURE_OUTPUTS, QUANTITY_FIRST,
                                      QUANTITY_LAST};
    Evaluator *ev = induction->ev;
    Summary *summary = induction->definition->summary;
    const Formula *bound = summary->upper[MEASURE_WIDTH],
                  *reached = formula_integer(ev->algebra, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(LAYERS); i++)
        if (summary->exact[LAYERS[i]])
            reached = formula_binary(ev->algebra, FORMULA_MAX, reached, summary->exact[LAYERS[i]]);
    if (bound && !bound->binders &&
        formula_prove_stepwise(ev->algebra, formula_at_most(ev->algebra, bound, reached),
                               ev->context.assumptions, false))
        summary->exact[MEASURE_WIDTH] = guards_simplify(ev, bound);
}

static void solve_quantity(Induction *induction, Quantity quantity) {
    Evaluator *ev = induction->ev;
    const Term *term = induction->family->value.term;
    const Summary *summary = induction->definition->summary;
    bool lined_up = quantity <= MEASURE_DEPTH || !prefers_layerwise(ev, term);
    bool closed = false;
    induction->quantity = quantity;
    // Exactly or as a bound, and each from the profile or layer by layer.
    for (int way = 0; way < 4 && !summary->exact[quantity]; way++) {
        bool layerwise = way % 2;
        Estimate body = layerwise || lined_up || quantity == MEASURE_SIZE
                            ? body_estimate(ev, term, quantity, layerwise)
                            : (Estimate){0};
        induction->exact = way < 2;
        induction->body = body.value;
        if (!body.value || (induction->exact && !body.exact) ||
            (way == 3 && closed && summary->upper[quantity]))
            continue;
        closed = set_up_recurrence(induction);
        if (induction->exact)
            try_clauses(induction);
        if (closed && !summary->exact[quantity])
            solve_recurrence(induction);
        if (!induction->exact)
            try_clauses(induction);
    }
    if (quantity == MEASURE_WIDTH && !summary->exact[quantity])
        sharpen_width(induction);
}

// Starts the summary over in the variables of a new opening of the family.
static void restate_summary(Evaluator *ev, Definition *definition, const Formula *call) {
    Summary summary = {.call = call};
    for (Quantity i = 0; definition->summary && i < QUANTITY_COUNT; i++) {
        summary.exact[i] = summary_at(ev, definition, definition->summary->exact[i], call);
        summary.upper[i] = summary_at(ev, definition, definition->summary->upper[i], call);
    }
    definition->summary = arena_copy(ev->arena, &summary, 1, sizeof summary);
}

// Solves the wanted ones, in an order in which each needs only those before it.
static void solve_quantities(Evaluator *ev, Definition *definition, Quantities wanted) {
    static const Quantity ORDER[QUANTITY_COUNT] = {
        MEASURE_INPUTS,  MEASURE_OUTPUTS, MEASURE_DEPTH,  QUANTITY_FIRST,   QUANTITY_LAST,
        MEASURE_NEURONS, MEASURE_WIDTH,   MEASURE_PARAMS, MEASURE_NONZEROS, MEASURE_SIZE};
    if (!wanted)
        return;
    OpenFamily family = family_open(ev, definition, NULL);
    ev->context.warns = false;
    Induction induction = {ev, &family, .definition = definition};
    Recurrence *recurrence = &induction.recurrence;
    bool descends = family.value.kind == VALUE_NETWORK && ev->context.descents->len > 0 &&
                    recursion_descends(ev, family.scope, &recurrence->counter, &recurrence->origin);
    const Formula *call = descends ? summary_call(ev, definition, family.scope, NULL) : NULL;
    if (call && call->kind == FORMULA_CALL) {
        restate_summary(ev, definition, call);
        const GPtrArray *formals = summary_formals(ev, definition, call);
        recurrence->head = formula_new_symbol(ev->algebra, "recurrence");
        recurrence->count = formals->len;
        recurrence->formals = (const Formula *const *)formals->pdata;
        recurrence->assumptions = ev->context.assumptions;
        for (size_t i = 0; i < QUANTITY_COUNT; i++) {
            WorkLoan loan = work_lend(ev->algebra, BUDGET_INDUCTION_WORK);
            if (wanted & 1U << ORDER[i])
                solve_quantity(&induction, ORDER[i]);
            work_repay(ev->algebra, loan);
        }
    }
    family_close(ev, &family);
}

// Evaluates the clauses, only to find the recursive definitions that they call.
static void meet_clauses(Evaluator *ev, const OpenFamily *family) {
    if (!family->value.kind)
        return;
    guint descents = ev->context.descents->len;
    const Formula *name = formula_variable(ev->algebra, "result", SORT_OBJECT);
    const Scope *scope = scope_of_result(
        ev, family->scope, value_of(VALUE_NETWORK, term_opaque(ev->terms, name, NULL, NULL, NULL)));
    for (size_t i = 0; i < family->definition->guarantee_count; i++) {
        const Guarantee *guarantee = &family->definition->guarantees[i];
        Trial trial = trial_begin(ev);
        if (guarantee->standing == CLAUSE_OPEN)
            evaluate_node(ev, guarantee->condition, scope);
        trial_end(ev, trial);
    }
    g_array_set_size(ev->context.descents, descents);
}

// The shape and the depth go into the terms of the calls, so the body is evaluated again for the
// rest. What these evaluations would report, the check of the definition has reported.
bool induction_solve(Evaluator *ev, Definition *definition, Quantities wanted) {
    const Quantities ends = (1U << (MEASURE_DEPTH + 1)) - 1;
    wanted |= ends;
    Quantities fresh = wanted & ~definition->solved;
    if (!fresh || definition->broken || (definition->visited && !definition->meets_recursion))
        return definition->meets_recursion;
    definition->solved |= fresh;
    g_autoptr(GError) ignored = NULL;
    GError **refusal = ev->refusal;
    ev->refusal = &ignored;
    size_t steps = ev->steps;
    OpenFamily family = family_open(ev, definition, NULL);
    meet_clauses(ev, &family);
    g_autoptr(GPtrArray) callees = g_ptr_array_copy(ev->context.callees, NULL, NULL);
    bool recursive = ev->context.descents->len > 0;
    family_close(ev, &family);
    definition->meets_recursion |= callees->len > 0;
    for (guint i = 0; i < callees->len; i++)
        induction_solve(ev, callees->pdata[i], wanted);
    if (recursive) {
        solve_quantities(ev, definition, fresh & ends);
        solve_quantities(ev, definition, fresh & ~ends);
    }
    failure_take(ev);
    ev->steps = steps;
    ev->refusal = refusal;
    return definition->meets_recursion;
}

static Quantities named_in(const Node *node) {
    static const Quantities EDGES = 1U << QUANTITY_FIRST | 1U << QUANTITY_LAST;
    static const Quantities SHAPE =
        EDGES | 1U << MEASURE_NEURONS | 1U << MEASURE_WIDTH | 1U << MEASURE_PARAMS;
    static const Quantities NEEDS[MEASURE_COUNT] = {[MEASURE_WIDTH] = EDGES,
                                                    [MEASURE_PARAMS] = SHAPE,
                                                    [MEASURE_NONZEROS] = SHAPE,
                                                    [MEASURE_SIZE] = 1U << MEASURE_WIDTH};
    Quantities named = 0;
    for (Measure i = 0; node && node->kind == NODE_NAME && i < MEASURE_COUNT; i++)
        named |= g_str_equal(node->name, measure_name(i)) ? 1U << i | NEEDS[i] : 0;
    if (node && node->kind == NODE_NAME && g_str_equal(node->name, "layers"))
        named = EDGES | 1U << MEASURE_WIDTH;
    for (size_t i = 0; node && i < node->count; i++)
        named |= named_in(node->children[i]);
    return named;
}

Quantities induction_needs(const Definition *definition) {
    Quantities needed = 0;
    for (size_t i = 0; i < definition->guarantee_count; i++)
        if (definition->guarantees[i].standing == CLAUSE_OPEN)
            needed |= named_in(definition->guarantees[i].condition);
    return needed;
}

static Estimate stated_estimate(Evaluator *ev, const OpenFamily *family, Measure measure,
                                bool exact) {
    for (size_t i = 0; i < family->definition->guarantee_count; i++) {
        const Guarantee *guarantee = &family->definition->guarantees[i];
        const Formula *value = clause_is_proved(guarantee->standing)
                                   ? stated_value(ev, family, guarantee->condition, measure, exact)
                                   : NULL;
        if (value && !summary_is_lacking(ev, value))
            return (Estimate){value, exact};
    }
    return (Estimate){0};
}

// The ways to estimate a measure, the shortest first.
typedef enum { BY_SUMMARY, BY_WIDTH, BY_LAYERS, BY_PROFILE, ESTIMATE_WAYS } EstimateWay;

// No map is larger than the widest layer makes it.
static Estimate estimate_by_width(Evaluator *ev, const OpenFamily *family, Measure measure) {
    if (measure != MEASURE_PARAMS && measure != MEASURE_NEURONS && measure != MEASURE_NONZEROS)
        return (Estimate){0};
    const Formula *width = stated_estimate(ev, family, MEASURE_WIDTH, false).value;
    const Term *member = recursion_solved_member(ev, family);
    if (!width && member)
        width = body_estimate(ev, member, MEASURE_WIDTH, false).value;
    if (!width)
        return (Estimate){0};
    const Formula *factors[] = {(member ? member : family->value.term)->depth, width,
                                formula_offset(ev->algebra, width, 1)};
    return (Estimate){
        formula_apply(ev->algebra, FORMULA_MULTIPLY, factors, measure == MEASURE_NEURONS ? 2 : 3),
        false};
}

static Estimate estimate_by(Evaluator *ev, const OpenFamily *family, Measure measure,
                            EstimateWay way) {
    const Term *term = way == BY_SUMMARY ? recursion_solved_member(ev, family) : family->value.term;
    if (!term || (way == BY_PROFILE && measure > MEASURE_DEPTH && prefers_layerwise(ev, term)))
        return (Estimate){0};
    Estimate estimate = way == BY_WIDTH ? estimate_by_width(ev, family, measure)
                                        : body_estimate(ev, term, measure, way == BY_LAYERS);
    if (estimate.value)
        estimate.value = guards_simplify(ev, summary_apply(ev, estimate.value));
    return estimate;
}

Estimate induction_estimate(Evaluator *ev, const OpenFamily *family, Measure measure) {
    Estimate exact = stated_estimate(ev, family, measure, true);
    Estimate bound = stated_estimate(ev, family, measure, false), loose = {0};
    for (EstimateWay way = 0; !exact.value && way < ESTIMATE_WAYS; way++) {
        Estimate estimate = estimate_by(ev, family, measure, way);
        if (estimate.value && estimate.exact && !summary_is_lacking(ev, estimate.value))
            exact = estimate;
        const Formula *most = estimate.value && !exact.value && !bound.value
                                  ? formula_majorant(ev->algebra, estimate.value, guards_known(ev))
                                  : NULL;
        Estimate *kept = way == BY_WIDTH || way == BY_LAYERS ? &loose : &bound;
        if (most && !kept->value && !summary_is_lacking(ev, most))
            kept->value = most;
    }
    return exact.value ? exact : bound.value ? bound : loose;
}

bool induction_proves_bound(Evaluator *ev, const OpenFamily *family, const Node *condition) {
    for (Measure measure = 0; family->value.kind == VALUE_NETWORK && measure < MEASURE_COUNT;
         measure++) {
        const Formula *bound = stated_value(ev, family, condition, measure, false);
        for (EstimateWay way = 0; bound && way < ESTIMATE_WAYS; way++) {
            const Formula *value = estimate_by(ev, family, measure, way).value;
            if (value &&
                !(way <= BY_WIDTH &&
                  summary_is_lacking(
                      ev, formula_majorant(ev->algebra, value, ev->context.assumptions))) &&
                formula_prove_stepwise(ev->algebra, formula_at_most(ev->algebra, value, bound),
                                       ev->context.assumptions, true))
                return true;
        }
    }
    return false;
}
