#include "elaborate/keeps.h"

#include "graph/evaluate.h"
#include "numeric/decimal.h"
#include "term/instantiate.h"

enum {
    POINTS = 16,
    GRID = 1021,          // a prime, so that points avoid the knots of constructions
    REACH = 4,            // of each input, where there is no domain
    MOST_BYTES = 1 << 24, // of each network
    MOST_STEPS = 1 << 22, // for one point
    AGREEMENT_BITS = 100, // irrational weights and smooth activations are rounded
    SHOWN_COORDINATES = 8,
    SHOWN_DIGITS = 17,
};

static void draw_point(GRand *random, const Box *box, fmpq *x, size_t count) {
    g_auto(Rational) width = RATIONAL_ZERO;
    for (size_t i = 0; i < count; i++) {
        fmpq_set_si(x + i, g_rand_int_range(random, 0, GRID + 1), GRID);
        if (box) {
            fmpq_sub(width, box->sides[i].high, box->sides[i].low);
            fmpq_mul(x + i, x + i, width);
            fmpq_add(x + i, x + i, box->sides[i].low);
        } else {
            fmpq_mul_si(x + i, x + i, (slong)2 * REACH);
            fmpq_sub_si(x + i, x + i, REACH);
        }
    }
}

static bool agree(const fmpq *a, const fmpq *b) {
    g_auto(Rational) gap = RATIONAL_ZERO;
    fmpq_sub(gap, a, b);
    slong scale = fmpq_is_zero(b) ? 0 : MAX(0, rational_floor_log2(b));
    return fmpq_is_zero(gap) || rational_floor_log2(gap) < scale - AGREEMENT_BITS;
}

static const char *numbers_text(Arena *arena, const fmpq *numbers, size_t count) {
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < MIN(count, SHOWN_COORDINATES); i++) {
        g_string_append(text, i ? ", " : "");
        decimal_append_rational(text, numbers + i, SHOWN_DIGITS, MPFR_RNDN);
    }
    return arena_printf(arena, "%s%s", text->str, count > SHOWN_COORDINATES ? ", ..." : "");
}

// True, since nothing was found against the clause.
static bool leave_untested(Evaluator *ev, Span span, const char *why) {
    if (!ev->context.family && !ev->context.sample)
        add_warning(
            ev, span,
            arena_printf(ev->arena, "this 'keeps' is open, and was not even tested: %s", why));
    return true;
}

bool keeps_holds(Evaluator *ev, Span span, const Term *network, const Term *kept, Domain domain) {
    if (network == kept)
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
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const Box *box = domain.count ? domain_box(ev, domain, ours->inputs, NULL) : NULL;
    fmpq *x = arena_rationals(scratch, ours->inputs);
    fmpq *y = arena_rationals(scratch, ours->outputs), *z = arena_rationals(scratch, ours->outputs);
    const EvaluateOptions options = {.max_steps = MOST_STEPS};
    for (int point = 0; point < POINTS; point++) {
        draw_point(random, box, x, ours->inputs);
        if (!graph_evaluate(ours, y, x, &options, NULL) ||
            !graph_evaluate(theirs, z, x, &options, NULL))
            return leave_untested(ev, span, "the networks are too large to evaluate exactly");
        for (size_t i = 0; i < ours->outputs; i++)
            if (!agree(y + i, z + i))
                return fail_here(
                    ev, span,
                    "the network does not keep this one: at [%s] its output %zu is %s, not %s",
                    numbers_text(scratch, x, ours->inputs), i + 1, numbers_text(scratch, y + i, 1),
                    numbers_text(scratch, z + i, 1));
    }
    return true;
}
