// The body gives each quantity in terms of those of its calls. The quantities are taken in an order
// in which each needs only earlier ones. For each, candidates come from the clauses and from the
// guesser, and one is kept if the body meets it whenever the calls do; since some parameter falls,
// that is a proof. A recurrence with one call is else unrolled. What has no exact form gets a
// bound.
#include "elaborate/induction.h"

#include "elaborate/big_o.h"
#include "elaborate/estimate.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "symbolic/prove.h"
#include "symbolic/recurrence.h"
#include "symbolic/stepwise.h"
#include "symbolic/work.h"

enum {
    TABULATED_LEVELS = 4, // that a strengthened hypothesis gives exactly
    COMPARED_LEVELS = 12, // at which a candidate is tried before any proof
    BOUND_TRAITS = ((1U << END_COUNTS) - 1) * (1 + (1U << END_FIELDS)) << QUANTITY_TRAITS,
    TRAITS = BOUND_TRAITS | BOUND_TRAITS << END_COUNTS,
};

typedef struct {
    Evaluator *ev;
    const OpenFamily *family;
    Definition *definition;
    Recurrence recurrence; // of the quantity in hand; it has no counter if none is whole
    RecurrenceTable *table;
    Quantity quantity;
    bool exact;          // else the step is only a bound, or only a bound is sought
    bool below;          // and that bound is a lower one
    const Formula *body; // the step before the calls are looked up
} Induction;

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
    return (induction->exact   ? summary->exact
            : induction->below ? summary->lower
                               : summary->upper) +
           induction->quantity;
}

// That the candidate is the value, or bounds it on the side that is sought.
static const Formula *covers(const Induction *induction, const Formula *candidate,
                             const Formula *value) {
    Algebra *algebra = induction->ev->algebra;
    return induction->below
               ? formula_at_most(algebra, candidate, value)
               : (induction->exact ? formula_equal : formula_at_most)(algebra, value, candidate);
}

// A candidate that fails at a small level is not worth a proof.
static bool is_plausible(const Induction *induction, const Formula *candidate) {
    for (slong level = 0; induction->table && level < COMPARED_LEVELS; level++) {
        const Formula *value = recurrence_value(induction->table, level);
        const Formula *claimed = recurrence_at_level(induction->table, candidate, level);
        if (value && covers(induction, claimed, value)->kind == FORMULA_FALSE)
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
    const Formula *goal = covers(induction, candidate, summary_apply(ev, induction->body));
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

// A rate O(g) is tried with a small constant, and then with a large one.
static bool try_rate(const Induction *induction, Guarantee *guarantee, const Formula *rate) {
    static const slong CONSTANTS[] = {16, 4096};
    Evaluator *ev = induction->ev;
    for (size_t i = 0; i < G_N_ELEMENTS(CONSTANTS); i++) {
        const Formula *constant = formula_integer(ev->algebra, CONSTANTS[i]);
        const Formula *bound =
            guards_simplify(ev, formula_replace(ev->algebra, rate, guarantee->constant, constant));
        if (try_candidate(induction, bound)) {
            guarantee->serves = constant;
            guarantee->reason = arena_printf(ev->arena, "with the constant %ld", CONSTANTS[i]);
            return true;
        }
    }
    return false;
}

static void try_clause(const Induction *induction, Guarantee *guarantee, const Formula *value) {
    const Formula **entry = entry_of(induction);
    bool is_rate = big_o_waits(guarantee, value);
    if (clause_is_proved(guarantee->standing)) {
        if (is_admissible(induction, value))
            *entry =
                *entry ? formula_binary(induction->ev->algebra, FORMULA_MIN, *entry, value) : value;
    } else if (is_rate ? !induction->exact && try_rate(induction, guarantee, value)
                       : try_candidate(induction, value)) {
        guarantee->standing = CLAUSE_PROVED_BY_INDUCTION;
        guarantee->assumed = true;
        guarantee->reason = is_rate ? guarantee->reason : NULL;
    } else if (!is_rate && !induction->exact) {
        try_strengthened(induction, value);
    }
}

static void try_clauses(const Induction *induction) {
    const Definition *definition = induction->definition;
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        const Formula *value =
            guarantee->standing == CLAUSE_REFUTED || (induction->exact && *entry_of(induction))
                ? NULL
                : estimate_stated(induction->ev, induction->family, guarantee->condition,
                                  induction->quantity, induction->exact);
        if (value)
            try_clause(induction, guarantee, value);
    }
}

// Writes the step with calls of one function in place of this quantity of the recursive calls.
// False if it needs something else that is unknown.
static bool set_up_recurrence(Induction *induction) {
    Evaluator *ev = induction->ev;
    Recurrence *recurrence = &induction->recurrence;
    const Formula **entry = induction->definition->summary->exact + induction->quantity;
    // A measure is never negative. A bound lets the step be compared with the function's values.
    int trait = induction->quantity - QUANTITY_TRAITS;
    bool real =
        induction->quantity == MEASURE_SIZE || (trait >= 0 && trait % END_FIELDS < END_COUNTS);
    *entry = formula_call(ev->algebra, real ? SORT_REAL : SORT_NAT, recurrence->head,
                          recurrence->formals, recurrence->count);
    const Formula *step = summary_apply(ev, induction->body);
    *entry = NULL;
    recurrence->step =
        (induction->exact   ? formula_simplify
         : induction->below ? formula_minorant
                            : formula_majorant)(ev->algebra, step, recurrence->assumptions);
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
    const Formula *bound = induction->exact || induction->below || *entry
                               ? NULL
                               : recurrence_guess_bound(algebra, recurrence, induction->table);
    for (int tries = 0; bound && tries < 3 && !try_candidate(induction, bound); tries++)
        bound = formula_multiply(algebra, formula_integer(algebra, 4), bound);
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

// A bound may be easier to prove by induction than from an exact sum with no closed form.
static void try_clauses_beside_sum(Induction *induction) {
    const Formula **exact = induction->definition->summary->exact + induction->quantity;
    const Formula *sum = *exact;
    *exact = NULL;
    induction->exact = false;
    induction->table = NULL;
    try_clauses(induction);
    *exact = sum;
}

static void solve_quantity(Induction *induction, Quantity quantity) {
    Evaluator *ev = induction->ev;
    const Term *term = induction->family->value.term;
    const Summary *summary = induction->definition->summary;
    bool lined_up = quantity <= MEASURE_DEPTH || quantity >= QUANTITY_TRAITS ||
                    !estimate_prefers_layerwise(ev, term);
    bool closed = false;
    induction->quantity = quantity;
    // Exactly or as a bound, and each from the profile or layer by layer.
    for (int way = 0; way < 4 && !summary->exact[quantity]; way++) {
        bool layerwise = way % 2;
        Estimate body = layerwise || lined_up || quantity == MEASURE_SIZE
                            ? estimate_of_term(ev, term, quantity, layerwise)
                            : (Estimate){0};
        induction->exact = way < 2;
        induction->body = body.value;
        if (!body.value || (induction->exact && !body.exact) ||
            (way == 3 && closed && summary->upper[quantity]) ||
            (quantity >= QUANTITY_TRAITS && body.value->binders &&
             summary_is_lacking(ev, body.value)))
            continue;
        closed = set_up_recurrence(induction);
        if (induction->exact)
            try_clauses(induction);
        if (closed && !summary->exact[quantity])
            solve_recurrence(induction);
        if (!induction->exact)
            try_clauses(induction);
    }
    if (summary->exact[quantity] && summary->exact[quantity]->binders > 0 && induction->body)
        try_clauses_beside_sum(induction);
    if (quantity == MEASURE_WIDTH && !summary->exact[quantity])
        sharpen_width(induction);
}

// It serves to refute a rate.
static void solve_fewest_nonzeros(Induction *induction) {
    Evaluator *ev = induction->ev;
    if (induction->definition->summary->exact[MEASURE_NONZEROS])
        return;
    induction->quantity = MEASURE_NONZEROS;
    induction->exact = false;
    induction->below = true;
    induction->body = term_bracket(ev->terms, induction->family->value.term, MEASURE_NONZEROS,
                                   ev->context.assumptions)
                          .low;
    if (set_up_recurrence(induction))
        solve_recurrence(induction);
}

// A trait may need others, of either map. So those that found nothing are tried again, while some
// are being solved.
static void solve_traits(Induction *induction, Quantities wanted) {
    const Summary *summary = induction->definition->summary;
    for (Quantities before = 0; wanted != before;) {
        before = wanted;
        for (Quantity i = QUANTITY_COUNT; i-- > QUANTITY_TRAITS;) {
            WorkLoan loan = work_lend(induction->ev->algebra, BUDGET_INDUCTION_WORK);
            if (wanted & 1U << i)
                solve_quantity(induction, i);
            work_repay(induction->ev->algebra, loan);
            if (summary->exact[i] || summary->upper[i] || induction->table)
                wanted &= ~(1U << i);
        }
    }
}

// Starts the summary over in the variables of a new opening of the family.
static void restate_summary(Evaluator *ev, Definition *definition, const Formula *call) {
    Summary summary = {.call = call};
    for (Quantity i = 0; definition->summary && i < QUANTITY_COUNT; i++) {
        summary.exact[i] = summary_at(ev, definition, definition->summary->exact[i], call);
        summary.upper[i] = summary_at(ev, definition, definition->summary->upper[i], call);
        summary.lower[i] = summary_at(ev, definition, definition->summary->lower[i], call);
    }
    definition->summary = arena_copy(ev->arena, &summary, 1, sizeof summary);
}

// Solves the wanted ones, in an order in which each needs only those before it.
static void solve_quantities(Evaluator *ev, Definition *definition, Quantities wanted) {
    static const Quantity ORDER[QUANTITY_TRAITS] = {
        MEASURE_INPUTS,  MEASURE_OUTPUTS, MEASURE_DEPTH,  QUANTITY_FIRST,   QUANTITY_LAST,
        MEASURE_NEURONS, MEASURE_WIDTH,   MEASURE_PARAMS, MEASURE_NONZEROS, MEASURE_SIZE};
    if (!wanted)
        return;
    if (definition->summary)
        definition->summary->solving_traits = wanted & TRAITS;
    OpenFamily family = family_open(ev, definition, NULL);
    if (definition->summary)
        definition->summary->solving_traits = false;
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
        for (size_t i = 0; i < G_N_ELEMENTS(ORDER); i++) {
            WorkLoan loan = work_lend(ev->algebra, BUDGET_INDUCTION_WORK);
            if (wanted & 1U << ORDER[i])
                solve_quantity(&induction, ORDER[i]);
            work_repay(ev->algebra, loan);
        }
        solve_traits(&induction, wanted & TRAITS);
        WorkLoan loan = work_lend(ev->algebra, BUDGET_INDUCTION_WORK);
        if (wanted & QUANTITIES_FEWEST)
            solve_fewest_nonzeros(&induction);
        work_repay(ev->algebra, loan);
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

// The shape, the depth and the traits go into the terms of the calls, so the body is evaluated
// again for the rest. What these evaluations would report, the check of the definition has
// reported.
bool induction_solve(Evaluator *ev, Definition *definition, Quantities wanted) {
    const Quantities ends = (1U << (MEASURE_DEPTH + 1)) - 1;
    const Quantities weights = 1U << MEASURE_NONZEROS | 1U << MEASURE_SIZE | QUANTITIES_FEWEST;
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
        solve_quantities(ev, definition, fresh & ~ends & ~weights);
        solve_quantities(ev, definition, fresh & weights);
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
    static const Quantities NEEDS[MEASURE_COUNT] = {
        [MEASURE_WIDTH] = EDGES,
        [MEASURE_PARAMS] = SHAPE,
        [MEASURE_NONZEROS] = SHAPE | QUANTITIES_FEWEST | BOUND_TRAITS << END_COUNTS,
        [MEASURE_SIZE] = 1U << MEASURE_WIDTH | BOUND_TRAITS};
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
