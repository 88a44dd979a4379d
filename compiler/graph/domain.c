// Follows each input forward for as long as it is only scaled and shifted. A part with a domain
// that it meets on the way narrows that input's interval.
#include "graph/domain.h"

#include "graph/walk.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"

enum {
    MOST_TRACED = 1 << 22, // wires, in a graph that shares its parts; the rest is not followed
    WHOLE_DIGITS = 12,
    MOST_INTERVALS_SHOWN = 8,
    MOST_COORDINATES_SHOWN = 1024,
};

// scale * input + shift; a NULL scale is any other function of the inputs.
typedef struct {
    size_t input;
    const fmpq *scale, *shift;
} ScaledInput;

typedef struct {
    Arena *scratch;
    fmpq *low, *high;
    bool *bounded;
    size_t traced;
} DomainTracer;

static void narrow(DomainTracer *tracer, ScaledInput wire, Interval side) {
    g_auto(Rational) from = RATIONAL_ZERO;
    g_auto(Rational) to = RATIONAL_ZERO;
    bool flips = fmpq_sgn(wire.scale) < 0;
    fmpq_sub(from, flips ? side.high : side.low, wire.shift);
    fmpq_div(from, from, wire.scale);
    fmpq_sub(to, flips ? side.low : side.high, wire.shift);
    fmpq_div(to, to, wire.scale);
    size_t i = wire.input;
    if (!tracer->bounded[i] || fmpq_cmp(from, &tracer->low[i]) > 0)
        fmpq_set(&tracer->low[i], from);
    if (!tracer->bounded[i] || fmpq_cmp(to, &tracer->high[i]) < 0)
        fmpq_set(&tracer->high[i], to);
    tracer->bounded[i] = true;
}

// A NULL bias is zero.
static ScaledInput mapped(DomainTracer *tracer, ScaledInput wire, const fmpq *weight,
                          const fmpq *bias) {
    if (!wire.scale || fmpq_is_zero(weight))
        return (ScaledInput){0};
    fmpq *numbers = arena_rationals(tracer->scratch, 2);
    fmpq_mul(&numbers[0], wire.scale, weight);
    fmpq_mul(&numbers[1], wire.shift, weight);
    if (bias)
        fmpq_add(&numbers[1], &numbers[1], bias);
    return (ScaledInput){wire.input, &numbers[0], &numbers[1]};
}

static void trace_affine(DomainTracer *tracer, const Affine *map, const ScaledInput *in,
                         ScaledInput *out) {
    for (size_t row = 0; row < map->rows; row++) {
        size_t start = map->row_start[row];
        if (map->row_start[row + 1] == start + 1)
            out[row] = mapped(tracer, in[map->column[start]], &map->weight[start], &map->bias[row]);
    }
}

// `out` comes zeroed.
static bool trace(void *data, const Graph *graph, const void *inputs, void *outputs) {
    DomainTracer *tracer = data;
    const ScaledInput *in = inputs;
    ScaledInput *out = outputs;
    bool any = false;
    for (size_t i = 0; i < graph->inputs && !any; i++)
        any = in[i].scale != NULL;
    if (!any || tracer->traced > MOST_TRACED)
        return true;
    tracer->traced += graph->kind == GRAPH_LABEL ? 0 : graph->outputs;

    if (graph->kind == GRAPH_AFFINE) {
        trace_affine(tracer, graph->affine, in, out);
    } else if (graph->kind == GRAPH_LABEL && graph->label->domain) {
        const Box *domain = graph->label->domain;
        for (size_t i = 0; i < graph->inputs; i++)
            if (in[i].scale)
                narrow(tracer, in[i], domain->sides[i]);
    } else if (graph->kind == GRAPH_SUM || graph->kind == GRAPH_SCALE ||
               graph->kind == GRAPH_DAMP || graph->kind == GRAPH_REPEAT) {
        for (size_t i = 0; i < graph->part_count; i++) {
            g_autofree ScaledInput *inner = g_new0(ScaledInput, graph->outputs);
            trace(tracer, graph->parts[i], in, inner);
            for (size_t j = 0; graph->kind == GRAPH_SCALE && j < graph->outputs; j++)
                out[j] = mapped(tracer, inner[j], graph->factor, NULL);
        }
    } else {
        graph_walk_parts(graph, sizeof *in, trace, tracer, in, out);
    }
    return true;
}

static const Label *own_label(const Graph *graph) {
    for (; graph->kind == GRAPH_LABEL; graph = graph->parts[0])
        if (graph->label->domain)
            return graph->label;
    return NULL;
}

// Sets `defaults` for the inputs that no part bounds.
static const Box *inherit(Arena *arena, const Graph *graph, bool *defaults) {
    size_t count = graph->inputs;
    g_autoptr(Arena) scratch = arena_new();
    DomainTracer tracer = {scratch, arena_rationals(arena, count), arena_rationals(arena, count),
                           ARENA_NEW(scratch, bool, count), 0};
    fmpq *identity = arena_rationals(scratch, 2);
    fmpq_one(&identity[0]);
    ScaledInput *in = ARENA_NEW(scratch, ScaledInput, count);
    for (size_t i = 0; i < count; i++)
        in[i] = (ScaledInput){i, &identity[0], &identity[1]};
    if (graph->labelled)
        trace(&tracer, graph, in, ARENA_NEW(scratch, ScaledInput, graph->outputs));

    for (size_t i = 0; i < count; i++) {
        defaults[i] = !tracer.bounded[i] || fmpq_cmp(&tracer.low[i], &tracer.high[i]) > 0;
        if (defaults[i]) {
            fmpq_set_si(&tracer.low[i], -1, 1);
            fmpq_one(&tracer.high[i]);
        }
    }
    return box_between(arena, count, tracer.low, tracer.high);
}

const Box *domain_settle(Arena *arena, const Graph *graph, const char **source) {
    const Label *own = own_label(graph);
    if (own) {
        *source = g_strcmp0(own->name, DOMAIN_OPTION_LABEL) == 0 ? "from --domain" : "its own";
        return own->domain;
    }
    bool *defaults = ARENA_NEW(arena, bool, graph->inputs);
    const Box *domain = inherit(arena, graph, defaults);
    size_t inherited = 0;
    for (size_t i = 0; i < domain->count; i++)
        inherited += !defaults[i];
    *source = inherited == 0 ? "the default"
              : inherited == domain->count
                  ? "from the parts that read its input"
                  : "from the parts that read its input, and else the default";
    return domain;
}

const bool *domain_defaults(Arena *arena, const Graph *graph) {
    bool *defaults = ARENA_NEW(arena, bool, graph->inputs);
    if (!own_label(graph))
        inherit(arena, graph, defaults);
    return defaults;
}

// A short decimal is shown whole.
static void append_end(GString *text, const fmpq *end, int digits, mpfr_rnd_t direction) {
    g_autoptr(GString) longer = g_string_new(NULL);
    g_auto(Rational) shown = RATIONAL_ZERO;
    for (int tried = digits; tried <= WHOLE_DIGITS; tried += digits) {
        decimal_append_rational(g_string_truncate(longer, 0), end, tried, direction);
        if (decimal_parse_exact(shown, longer->str, longer->len) && fmpq_equal(shown, end)) {
            g_string_append(text, longer->str);
            return;
        }
    }
    decimal_append_rational(text, end, digits, direction);
}

// A narrow interval far from zero takes more digits.
static void append_interval(GString *text, const fmpq *low, const fmpq *high) {
    double from = rational_nearest(low);
    double to = rational_nearest(high);
    int digits = to - from < 1e-3 * MAX(-from, to) ? 17 : 6;
    g_string_append_c(text, '[');
    append_end(text, low, digits, MPFR_RNDU);
    g_string_append(text, ", ");
    append_end(text, high, digits, MPFR_RNDD);
    g_string_append_c(text, ']');
}

const char *domain_text(Arena *arena, const Box *domain) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0, shown = 0; i < domain->count; shown++) {
        g_string_append(text, shown ? " x " : "");
        if (shown == MOST_INTERVALS_SHOWN) {
            g_string_append(text, "...");
            break;
        }
        size_t run = 1;
        while (i + run < domain->count &&
               fmpq_equal(domain->sides[i].low, domain->sides[i + run].low) &&
               fmpq_equal(domain->sides[i].high, domain->sides[i + run].high))
            run++;
        append_interval(text, domain->sides[i].low, domain->sides[i].high);
        if (run > 1)
            g_string_append_printf(text, "^%zu", run);
        i += run;
    }
    return arena_printf(arena, "%s", text->str);
}

const char *domain_point_text(Arena *arena, const fmpq *x, size_t count) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, MOST_COORDINATES_SHOWN); i++) {
        char number[DECIMAL_BYTES];
        decimal_format(number, rational_nearest(&x[i]), FLOAT_F64);
        g_string_append_printf(text, "%s%s", i ? ", " : "", number);
    }
    return arena_printf(arena, "(%s%s)", text->str, count > MOST_COORDINATES_SHOWN ? ", ..." : "");
}

const char *domain_point_source(Arena *arena, const fmpq *x, size_t count) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        char *number = fmpq_get_str(NULL, 10, x + i);
        g_string_append_printf(text, "%s%s", i ? ", " : "", number);
        flint_free(number);
    }
    return arena_printf(arena, "[%s]", text->str);
}
