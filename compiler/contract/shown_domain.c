// The rounding bound is proved on the domain rounded outward, but a claim stops at its own ends. An
// end is shown rounded outward only where the claim is known to reach that far, and else inward.
#include "contract/shown_domain.h"

#include <math.h>

#include "graph/evaluate.h"
#include "numeric/floats.h"

enum { END_BITS = 512, END_STEPS = 1 << 24 };

// By ball arithmetic. False also where it can't be told, or the target is undefined.
static bool claim_holds_at(const Prepared *prepared, const fmpq *x) {
    const Claim *claim = prepared->contract.claim;
    size_t count = prepared->graph->outputs;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GError) error = NULL;
    fmpq *y = arena_rationals(scratch, count);
    arb_ptr targets = _arb_vec_init((slong)count + 2), value = targets + count, within = value + 1;
    EvaluateOptions options = {.bits = END_BITS, .max_steps = END_STEPS};
    bool holds = graph_evaluate(prepared->graph, y, x, &options, &error) &&
                 claim->target(claim->data, targets, x, END_BITS, &error);
    arb_set_fmpq(within, claim->within, END_BITS);
    for (size_t j = 0; holds && j < count; j++) {
        arb_set_fmpq(value, &y[j], END_BITS);
        if (prepared->graph->smooth) {
            double size = fabs(rational_nearest(&y[j]));
            arb_add_error_2exp_si(value, ilogb(CLAMP(size, 1, G_MAXDOUBLE)) - END_BITS / 2);
        }
        arb_sub(value, value, &targets[j], END_BITS);
        arb_abs(value, value);
        holds = arb_le(value, within);
    }
    _arb_vec_clear(targets, (slong)count + 2);
    return holds;
}

static const Box *claim_domain(const Prepared *prepared) {
    if (prepared->contract.claim->reach)
        return prepared->contract.claim->reach;
    const Graph *graph = prepared->graph;
    while (!graph->label->claim || graph->label->claim->data != prepared->contract.claim->data)
        graph = graph->parts[0];
    return graph->label->domain;
}

// With one input, rounding an end outward adds a single point, and that one can be checked.
static const double *shown_ends(Arena *arena, const Prepared *prepared, bool upper) {
    const Plan *plan = prepared->plan;
    const Box *domain = prepared->contract.domain, *claimed = claim_domain(prepared);
    double *ends = arena_copy(arena, upper ? plan->high : plan->low, domain->count, sizeof(double));
    g_auto(Rational) end = RATIONAL_ZERO;
    for (size_t i = 0; i < domain->count; i++) {
        rational_set_double(end, ends[i]);
        bool beyond = upper ? fmpq_cmp(end, claimed->sides[i].high) > 0
                            : fmpq_cmp(end, claimed->sides[i].low) < 0;
        if (beyond && !(domain->count == 1 && claim_holds_at(prepared, end)))
            ends[i] = upper ? rational_to_float(domain->sides[i].high, plan->io, MPFR_RNDD)
                            : rational_to_float(domain->sides[i].low, plan->io, MPFR_RNDU);
    }
    return ends;
}

ShownDomain shown_domain(Arena *arena, const Prepared *prepared) {
    if (!prepared->contract.claim || prepared->contract.claim_is_global)
        return (ShownDomain){prepared->plan->low, prepared->plan->high};
    return (ShownDomain){shown_ends(arena, prepared, false), shown_ends(arena, prepared, true)};
}
