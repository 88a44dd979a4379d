#include "elaborate/keeps.h"

#include "elaborate/verdict.h"
#include "graph/domain.h"
#include "graph/evaluate.h"
#include "graph/sample.h"
#include "numeric/decimal.h"
#include "term/instantiate.h"

enum {
    POINTS = 16,
    REACH = 4,            // of each input, where there is no domain
    MOST_BYTES = 1 << 24, // of each network
    MOST_STEPS = 1 << 22, // for one point
    SHOWN_DIGITS = 17,
};

// True, since nothing was found against the clause.
static bool leave_untested(Evaluator *ev, Span span, const char *why) {
    if (!ev->context.family && !ev->context.sample)
        add_warning(
            ev, span,
            arena_printf(ev->arena, "this 'keeps' is open, and was not even tested: %s", why));
    return true;
}

static bool refute(Evaluator *ev, const Node *clause, const char *point, const char *message) {
    verdict_record(ev, clause, CLAUSE_REFUTED, point, message);
    return fail_here(ev, clause->children[0]->span, "%s", message);
}

bool keeps_holds(Evaluator *ev, const Node *clause, const Term *network, const Term *kept,
                 Domain domain) {
    Span span = clause->children[0]->span;
    // A member that nnc chose is decided by whoever chose it.
    if (network == kept || (ev->context.sample && ev->calls == 0))
        return true;
    bool closed = value_is_closed(value_of(VALUE_NETWORK, network)) &&
                  value_is_closed(value_of(VALUE_NETWORK, kept));
    for (size_t i = 0; i < 2 * domain.count; i++)
        closed &= formula_is_closed(domain.ends[i]);
    if (!closed)
        return leave_untested(ev, span, "the networks depend on the index of a generator");
    const Graph *ours = term_instantiate_within(ev->terms, network, MOST_BYTES, NULL);
    const Graph *theirs = ours ? term_instantiate_within(ev->terms, kept, MOST_BYTES, NULL) : NULL;
    if (!theirs || MAX(ours->inputs, ours->outputs) > MOST_STEPS)
        return leave_untested(ev, span, "the networks are too large to build at once");

    g_autoptr(Arena) scratch = arena_new();
    const fmpq low = {-REACH, 1}, high = {REACH, 1};
    const Box *box = domain.count ? domain_box(ev, domain, ours->inputs, NULL) : NULL;
    box = box ? box : box_uniform(scratch, ours->inputs, interval_closed(&low, &high));
    Sampler *sampler = sampler_new(scratch, box, FLOAT_F64, 1);
    fmpq *x = arena_rationals(scratch, ours->inputs);
    fmpq *y = arena_rationals(scratch, ours->outputs), *z = arena_rationals(scratch, ours->outputs);
    const EvaluateOptions options = {.max_steps = MOST_STEPS};
    for (int point = 0; point < POINTS; point++) {
        sampler_draw_on_grid(sampler, x);
        if (!graph_evaluate(ours, y, x, &options, NULL) ||
            !graph_evaluate(theirs, z, x, &options, NULL))
            return leave_untested(ev, span, "the networks are too large to evaluate exactly");
        for (size_t i = 0; i < ours->outputs; i++)
            if (!graph_values_agree(y + i, z + i))
                return refute(
                    ev, clause, domain_point_source(ev->arena, x, ours->inputs),
                    arena_printf(
                        ev->arena,
                        "the network does not keep this one: at %s its output %zu is %s, not %s",
                        domain_point_text(scratch, x, ours->inputs), i + 1,
                        decimal_text(scratch, y + i, SHOWN_DIGITS, MPFR_RNDN),
                        decimal_text(scratch, z + i, SHOWN_DIGITS, MPFR_RNDN)));
    }
    return true;
}
