// Samples a network along a line or over a plane of its domain, and compares it with its target.
#include "report/plot.h"

#include <math.h>

#include "driver/effort.h"
#include "driver/limits.h"
#include "formats/svg/svg.h"
#include "graph/domain.h"
#include "graph/evaluate.h"
#include "numeric/decimal.h"

// The numbers of steps are prime, so that the samples don't all fall on a network's dyadic knots,
// where its error is 0.
enum { CURVE_SAMPLES = 3000, MAP_SIDE = 192, TARGET_BITS = 128, NAMED_INPUTS = 6 };

typedef struct {
    Job *job;
    const Graph *graph;
    const Prepared *prepared;
    size_t axes, input[2], output, side;
    double low[2], high[2];
    double *point; // holds the other inputs
    double *value, *target, *error;
} Slice;

static size_t sample_count(const Slice *slice) {
    return slice->axes == 1 ? slice->side : slice->side * slice->side;
}

static double coordinate(const Slice *slice, size_t axis, size_t step) {
    double part = (double)step / (double)(slice->side - 1);
    return CLAMP((1 - part) * slice->low[axis] + part * slice->high[axis], slice->low[axis],
                 fmax(slice->low[axis], slice->high[axis]));
}

// A map's rows run from the top.
static void move_to(Slice *slice, size_t sample) {
    slice->point[slice->input[0]] = coordinate(slice, 0, sample % slice->side);
    if (slice->axes == 2)
        slice->point[slice->input[1]] =
            coordinate(slice, 1, slice->side - 1 - sample / slice->side);
}

static bool choose_axes(Slice *slice, const FunctionPlot *plot, GError **error) {
    const Graph *graph = slice->graph;
    if (MAX(plot->inputs[0], plot->inputs[1]) > graph->inputs)
        return FAIL(error, ERROR_INPUT, "--inputs names input %zu, but the network has %zu",
                    MAX(plot->inputs[0], plot->inputs[1]), graph->inputs);
    if (plot->output > graph->outputs)
        return FAIL(error, ERROR_INPUT, "--component names output %zu, but the network has %zu",
                    plot->output, graph->outputs);
    bool chosen = plot->inputs[0] > 0;
    slice->axes = chosen ? 1 + (plot->inputs[1] > 0) : MIN(graph->inputs, 2);
    slice->side = plot->samples ? plot->samples : slice->axes == 1 ? CURVE_SAMPLES : MAP_SIDE;
    if (slice->side < 2 || sample_count(slice) > LIMIT_PLOT_POINTS)
        return FAIL(error, ERROR_INPUT, "--samples must be at least 2, and make at most %d points",
                    LIMIT_PLOT_POINTS);
    double affordable = LIMIT_PLOT_EFFORT / effort_of_point(slice->prepared->program);
    if ((double)sample_count(slice) > affordable)
        return FAIL(
            error, ERROR_LIMIT,
            "a picture of so slow a network is past the limit; give --samples %.0f or fewer",
            floor(slice->axes == 1 ? affordable : sqrt(affordable)));
    slice->output = plot->output - 1;
    const Box *domain = slice->prepared->contract.domain;
    for (size_t axis = 0; axis < slice->axes; axis++) {
        size_t input = slice->input[axis] = chosen ? plot->inputs[axis] - 1 : axis;
        slice->low[axis] = rational_to_float(domain->sides[input].low, FLOAT_F64, MPFR_RNDU);
        slice->high[axis] = rational_to_float(domain->sides[input].high, FLOAT_F64, MPFR_RNDD);
    }
    return true;
}

// The default is three quarters along each interval: the middle is often 0, where a product is
// flat.
static bool choose_point(Slice *slice, const char *at, GError **error) {
    const Plan *plan = slice->prepared->plan;
    size_t count = slice->graph->inputs;
    slice->point = ARENA_NEW(slice->job->arena, double, count);
    g_auto(GStrv) fields = at ? g_strsplit(at, ",", 0) : NULL;
    if (at && g_strv_length(fields) != count)
        return FAIL(error, ERROR_INPUT, "--at gives %u numbers, but the network has %zu inputs",
                    g_strv_length(fields), count);
    for (size_t i = 0; i < count; i++) {
        const char *field = at ? g_strstrip(fields[i]) : NULL;
        slice->point[i] = plan->low[i] / 4 + plan->high[i] * 0.75;
        if (field && !(decimal_parse(&slice->point[i], field, strlen(field), FLOAT_F64) &&
                       isfinite(slice->point[i])))
            return FAIL(error, ERROR_INPUT, "--at takes finite numbers, not '%s'", field);
    }
    return true;
}

static bool sample_network(Slice *slice, const struct nn_info *native, GError **error) {
    enum { BATCH = 64 };
    Arena *arena = slice->job->arena;
    size_t count = sample_count(slice);
    double *x = ARENA_NEW(arena, double, BATCH * native->inputs);
    double *y = ARENA_NEW(arena, double, BATCH * native->outputs);
    slice->value = ARENA_NEW(arena, double, count);
    for (size_t first = 0; first < count; first += BATCH) {
        size_t rows = MIN(BATCH, count - first);
        for (size_t row = 0; row < rows; row++) {
            move_to(slice, first + row);
            memcpy(x + row * native->inputs, slice->point, native->inputs * sizeof *x);
        }
        if (native->batch(rows, x, y) != 0)
            return FAIL(error, ERROR_SYSTEM, "out of memory");
        for (size_t row = 0; row < rows; row++)
            slice->value[first + row] = y[row * native->outputs + slice->output];
    }
    return true;
}

// Whether doubles are too coarse to show the error, which must then come from exact values.
static bool needs_exact_values(const Slice *slice) {
    double largest = 0;
    for (size_t i = 0; i < sample_count(slice); i++)
        largest = fmax(largest, fabs(slice->value[i]));
    double within =
        rational_to_float(slice->prepared->contract.claim->within, FLOAT_F64, MPFR_RNDU);
    return within > 0 && within < largest * 0x1p-44;
}

static bool sample_target(Slice *slice, GError **error) {
    Arena *arena = slice->job->arena;
    const Claim *claim = slice->prepared->contract.claim;
    size_t inputs = slice->graph->inputs, outputs = slice->graph->outputs;
    slice->target = ARENA_NEW(arena, double, sample_count(slice));
    slice->error = ARENA_NEW(arena, double, sample_count(slice));
    fmpq *x = arena_rationals(arena, inputs), *y = arena_rationals(arena, outputs);
    bool exact = needs_exact_values(slice), sampled = true;
    slong bits = TARGET_BITS + (exact ? (slong)fmpq_height_bits(claim->within) : 0);
    arb_ptr truth = _arb_vec_init(outputs + 1), wanted = truth + slice->output,
            got = truth + outputs;
    for (size_t i = 0; i < sample_count(slice) && sampled; i++) {
        move_to(slice, i);
        for (size_t j = 0; j < inputs; j++)
            rational_set_double(&x[j], slice->point[j]);
        // Where the target has no value, as past an end that was rounded, the line has a gap.
        if (!claim->target(claim->data, truth, x, bits, NULL))
            arb_indeterminate(wanted);
        arb_set_d(got, slice->value[i]);
        sampled = !exact || graph_evaluate(slice->graph, y, x, NULL, error);
        if (exact)
            arb_set_fmpq(got, &y[slice->output], bits);
        arb_sub(got, got, wanted, bits);
        slice->target[i] = arf_get_d(arb_midref(wanted), ARF_RND_NEAR);
        slice->error[i] = arf_get_d(arb_midref(got), ARF_RND_NEAR);
    }
    _arb_vec_clear(truth, outputs + 1);
    return sampled;
}

static const char *input_label(const Slice *slice, size_t input) {
    return slice->graph->inputs == 1 ? "x" : arena_printf(slice->job->arena, "x%zu", input + 1);
}

static void append_held_inputs(GString *text, const Slice *slice) {
    size_t shown = 0;
    for (size_t i = 0; i < slice->graph->inputs; i++) {
        if (i == slice->input[0] || (slice->axes == 2 && i == slice->input[1]))
            continue;
        if (shown == NAMED_INPUTS) {
            g_string_append(text, ", …");
            return;
        }
        char number[DECIMAL_BYTES];
        g_ascii_formatd(number, sizeof number, "%.4g", slice->point[i]);
        g_string_append_printf(text, "%s%s = %s", shown++ ? ", " : "; at ", input_label(slice, i),
                               number);
    }
}

static const char *subtitle(const Slice *slice) {
    Arena *arena = slice->job->arena;
    const Claim *claim = slice->prepared->contract.claim;
    g_autoptr(GString) text = g_string_new("");
    if (claim && fmpq_is_zero(claim->within)) {
        g_string_append_printf(text, "equal to its target (%s)", standing_text(claim->standing));
    } else if (claim) {
        g_string_append_printf(text, "within %s of its target (%s)",
                               decimal_text(arena, claim->within, 3, MPFR_RNDU),
                               standing_text(claim->standing));
    } else {
        g_string_append_printf(text, "on %s", domain_text(arena, slice->prepared->contract.domain));
    }
    if (slice->graph->outputs > 1)
        g_string_append_printf(text, "; output %zu of %zu", slice->output + 1,
                               slice->graph->outputs);
    append_held_inputs(text, slice);
    return arena_printf(arena, "%s", text->str);
}

static void draw_curve(const Slice *slice, SvgHeading heading, GString *svg) {
    const Claim *claim = slice->prepared->contract.claim;
    double *x = ARENA_NEW(slice->job->arena, double, slice->side);
    for (size_t i = 0; i < slice->side; i++)
        x[i] = coordinate(slice, 0, i);
    double band = claim ? rational_to_float(claim->within, FLOAT_F64, MPFR_RNDU) : 0;
    const char *difference =
        band > 0 ? "network − target; the band is the bound" : "the rounding of the compiled code";
    const Series lines[] = {
        {claim ? claim->text : NULL, SERIES_UNDERLAY, 1, slice->side, x, slice->target},
        {claim ? "network" : NULL, SERIES_LINE, 0, slice->side, x, slice->value},
        {difference, SERIES_LINE, 2, slice->side, x, slice->error},
    };
    const char *x_label = input_label(slice, slice->input[0]);
    const Chart charts[] = {
        {x_label, "value", .height = claim ? 220 : 300, claim ? 2 : 1, claim ? lines : lines + 1},
        {x_label, "error", .band = band, 110, 1, lines + 2},
    };
    svg_charts(svg, heading, charts, claim ? 2 : 1);
}

static void draw_maps(const Slice *slice, SvgHeading heading, GString *svg) {
    HeatMap maps[2] = {{"network", input_label(slice, slice->input[0]),
                        input_label(slice, slice->input[1]), slice->low[0], slice->high[0],
                        slice->low[1], slice->high[1], slice->side, slice->value}};
    maps[1] = maps[0];
    maps[1].label = "network − target";
    maps[1].values = slice->error;
    svg_heat_maps(svg, heading, maps, slice->error ? 2 : 1);
}

bool plot_function(Job *job, const Target *target, const FunctionPlot *plot, GString *svg) {
    const NamedNetwork *network = job_network(job, target, NULL);
    if (!network)
        return false;
    PrepareOptions options = {.io_given = true, .io = FLOAT_F64};
    Slice slice = {job, network->graph, .prepared = job_prepare(job, network, &options)};
    const struct nn_info *native = slice.prepared ? job_load(job, network, slice.prepared) : NULL;
    if (!native)
        return false;
    g_autoptr(GError) error = NULL;
    if (!choose_axes(&slice, plot, &error) || !choose_point(&slice, plot->at, &error) ||
        !sample_network(&slice, native, &error) ||
        (slice.prepared->contract.claim && !sample_target(&slice, &error)))
        return job_fail(job, error);
    SvgHeading heading = {plot_title(target, plot->name, network->name), subtitle(&slice)};
    (slice.axes == 1 ? draw_curve : draw_maps)(&slice, heading, svg);
    return true;
}
