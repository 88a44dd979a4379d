// Reads clauses of the form `params <= ...`. The library's are taken as proved, as its tests show.
#include "elaborate/ensured.h"

#include "elaborate/big_o.h"
#include "elaborate/builtins.h"
#include "elaborate/call.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"

static const Formula *bound_of_clause(Evaluator *ev, const Guarantee *guarantee,
                                      const Scope *scope) {
    Trial trial = trial_begin(ev);
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
    Value bound = evaluate_node(ev, guarantee->condition->children[1], scope);
    attempt_end(ev, attempt);
    trial_end(ev, trial);
    failure_take(ev);
    return bound.kind == VALUE_NUMBER && !big_o_waits(guarantee, bound.formula) ? bound.formula
                                                                                : NULL;
}

const Formula *const *ensured_bounds(Evaluator *ev, const OpenFamily *family) {
    const Formula **bounds = ARENA_NEW(ev->arena, const Formula *, MEASURE_COUNT);
    const Scope *scope = scope_of_result(ev, family->scope, family->value);
    for (size_t i = 0; i < family->definition->guarantee_count; i++) {
        const Guarantee *guarantee = &family->definition->guarantees[i];
        const Node *clause = guarantee->condition;
        Measurement left;
        if ((clause_is_proved(guarantee->standing) || clause->span.source->builtin) &&
            clause->kind == NODE_CHAIN && clause->count == 2 &&
            (clause->children[1]->joiner == OPERATOR_AT_MOST ||
             clause->children[1]->joiner == OPERATOR_LESS) &&
            measures_this_network(clause->children[0], scope, &left) &&
            left.measure < MEASURE_COUNT && !bounds[left.measure])
            bounds[left.measure] = bound_of_clause(ev, guarantee, scope);
    }
    return bounds;
}
