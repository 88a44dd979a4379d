// A measure of a family that meets a recursion can be had in several ways: from its own summary,
// from a bound on its width, operator by operator, or from the profile. Each has the summaries of
// the calls put in.
#include "elaborate/estimate.h"

#include "elaborate/builtins.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/obligation.h"
#include "elaborate/recursion.h"
#include "symbolic/prove.h"
#include "symbolic/stepwise.h"
#include "term/layerwise.h"

const Formula *estimate_stated(Evaluator *ev, const OpenFamily *family, const Node *condition,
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

Estimate estimate_of_term(Evaluator *ev, const Term *term, Quantity quantity, bool layerwise) {
    const Formula *known = ev->context.assumptions;
    if (quantity >= QUANTITY_TRAITS)
        return layerwise ? (Estimate){0}
                         : end_estimate(ev->terms, term, quantity - QUANTITY_TRAITS, known);
    if (quantity >= MEASURE_COUNT) {
        const Formula *position =
            quantity == QUANTITY_FIRST ? formula_integer(ev->algebra, 2) : term->depth;
        return (Estimate){layerwise ? NULL : term_layer(ev->terms, term, position, known), true};
    }
    return (layerwise ? term_estimate_layerwise : term_estimate)(ev->terms, term, (Measure)quantity,
                                                                 known);
}

bool estimate_prefers_layerwise(Evaluator *ev, const Term *term) {
    const Formula *neurons = estimate_of_term(ev, term, MEASURE_NEURONS, true).value;
    return neurons && neurons->binders > 0 && summary_is_lacking(ev, neurons);
}

static Estimate estimate_by_clause(Evaluator *ev, const OpenFamily *family, Measure measure,
                                   bool exact) {
    for (size_t i = 0; i < family->definition->guarantee_count; i++) {
        const Guarantee *guarantee = &family->definition->guarantees[i];
        const Formula *value =
            clause_is_proved(guarantee->standing)
                ? estimate_stated(ev, family, guarantee->condition, measure, exact)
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
    const Formula *width = estimate_by_clause(ev, family, MEASURE_WIDTH, false).value;
    const Term *member = recursion_solved_member(ev, family);
    if (!width && member)
        width = estimate_of_term(ev, member, MEASURE_WIDTH, false).value;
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
    if (!term ||
        (way == BY_PROFILE && measure > MEASURE_DEPTH && estimate_prefers_layerwise(ev, term)))
        return (Estimate){0};
    Estimate estimate = way == BY_WIDTH ? estimate_by_width(ev, family, measure)
                                        : estimate_of_term(ev, term, measure, way == BY_LAYERS);
    if (estimate.value)
        estimate.value = guards_simplify(ev, summary_apply(ev, estimate.value));
    return estimate;
}

Estimate estimate_best(Evaluator *ev, const OpenFamily *family, Measure measure) {
    Estimate exact = estimate_by_clause(ev, family, measure, true);
    Estimate bound = estimate_by_clause(ev, family, measure, false), loose = {0};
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

bool estimate_proves_bound(Evaluator *ev, const OpenFamily *family, const Node *condition) {
    for (Measure measure = 0; family->value.kind == VALUE_NETWORK && measure < MEASURE_COUNT;
         measure++) {
        const Formula *bound = estimate_stated(ev, family, condition, measure, false);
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

bool estimate_proves_params(Evaluator *ev, const OpenFamily *family, const Node *condition) {
    const Formula *known = ev->context.assumptions;
    const Formula *most = family->value.kind == VALUE_NETWORK && family->value.term->opaque
                              ? term_params_by_copies(ev->terms, family->value.term, known)
                              : NULL;
    const Formula *bound =
        most ? estimate_stated(ev, family, condition, MEASURE_PARAMS, false) : NULL;
    return bound && formula_decide(ev->algebra, formula_at_most(ev->algebra, most, bound), known,
                                   NULL, NULL) == VERDICT_PROVED;
}
