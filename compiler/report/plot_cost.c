// Pictures of what a network costs: its layers, and a measure as one parameter is swept.
#include "report/plot.h"

#include <math.h>

#include "formats/svg/svg.h"
#include "graph/limits.h"
#include "report/sweep.h"
#include "term/instantiate.h"

static bool fits_wiring(const Architecture *architecture) {
    double layers = 0;
    for (size_t i = 0; i < architecture->run_count; i++) {
        if (fmpq_cmp_si(architecture->runs[i].width, SVG_WIRING_WIDTH) > 0)
            return false;
        layers += fmpq_get_d(architecture->runs[i].count);
    }
    return layers <= SVG_WIRING_DEPTH + 1;
}

static bool draw_wiring(Job *job, const Term *term, SvgHeading heading, GString *svg) {
    g_autoptr(GError) error = NULL;
    const Graph *graph = term_instantiate(elaborator_terms(job->elaborator), term, &error);
    const Layers *layers =
        graph ? graph_layers(job->arena, graph, LAYERS_MAX_ENTRIES, &error) : NULL;
    if (!layers)
        return job_fail(job, error);
    svg_wiring(svg, heading, layers);
    return true;
}

bool plot_layers(Job *job, const Target *target, const char *name, GString *svg) {
    static const Measure shown[] = {MEASURE_DEPTH, MEASURE_WIDTH, MEASURE_NEURONS, MEASURE_PARAMS};
    const Architecture *architecture = architecture_of(job, target);
    g_autoptr(GString) subtitle = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
        const fmpq *value =
            architecture ? architecture_measure(job, architecture->term, shown[i]) : NULL;
        if (!value)
            return false;
        g_string_append_printf(subtitle, "%s%s %s", i ? ", " : "", measure_name(shown[i]),
                               figure_text(job->arena, value, MPFR_RNDN));
    }
    SvgHeading heading = {plot_title(target, name, architecture->name), subtitle->str};
    if (fits_wiring(architecture))
        return draw_wiring(job, architecture->term, heading, svg);
    WidthRun *runs = ARENA_NEW(job->arena, WidthRun, architecture->run_count);
    for (size_t i = 0; i < architecture->run_count; i++)
        runs[i] = (WidthRun){rational_to_float(architecture->runs[i].width, FLOAT_F64, MPFR_RNDZ),
                             rational_to_float(architecture->runs[i].count, FLOAT_F64, MPFR_RNDZ)};
    svg_profile(svg, heading, runs, architecture->run_count);
    return true;
}

// The lower bounds that are drawn: for 1 to SHALLOW hidden layers, and at the network's own depth.
enum { SHALLOW = 3, BOUNDS = SHALLOW + 1, LINES = 1 + BOUNDS };

typedef struct {
    Job *job;
    const Target *target;
    const CostPlot *plot;
    const char *network;
    SweepValues x;
    double *y[LINES];       // base-10 logarithms
    const Problem *problem; // the last one
} Sweep;

// It takes numbers far past the range of doubles. NaN for NULL or a number that is not positive.
static double decimal_log(const fmpq *value) {
    if (!value || fmpq_sgn(value) <= 0)
        return NAN;
    return (fmpz_dlog(fmpq_numref(value)) - fmpz_dlog(fmpq_denref(value))) / G_LN10;
}

// Beside a target, the function gets only those of the bindings that it takes.
static const Problem *problem_at(const Sweep *sweep, NumberBinding swept) {
    const HardFunction *function = sweep->plot->function;
    g_autoptr(GPtrArray) bindings = g_ptr_array_new();
    for (const char *const *given = sweep->target->bindings; given && *given; given++)
        if (!sweep->target->text || hard_function_takes(function, *given))
            g_ptr_array_add(bindings, (void *)*given);
    g_ptr_array_add(bindings, NULL);
    return problem_new(sweep->job, function, (const char *const *)bindings->pdata, swept);
}

static const Term *network_at(Sweep *sweep, NumberBinding swept) {
    if (sweep->problem && !sweep->target->text) {
        sweep->network = sweep->problem->function->formula;
        return problem_term(sweep->problem);
    }
    Target target = *sweep->target;
    target.swept = swept;
    const Family *member = architecture_member(sweep->job, &target);
    sweep->network = member ? member->name : NULL;
    return member ? member->term : NULL;
}

// A bound on params * max(size, 1) becomes one on the params of networks of this one's size.
static bool measure_bounds(Sweep *sweep, size_t index, const Term *term) {
    const fmpq *own = architecture_hidden_layers(sweep->job, term);
    const fmpq *size = sweep->plot->function->counts_size
                           ? architecture_measure(sweep->job, term, MEASURE_SIZE)
                           : &(fmpq){1, 1};
    for (slong i = 0; i < BOUNDS; i++) {
        LowerBound bound;
        if (!own || !size ||
            !problem_bound(sweep->problem, i < SHALLOW ? &(fmpq){i + 1, 1} : own, &bound))
            return false;
        double best = fmax(decimal_log(bound.paper), decimal_log(bound.sharp));
        sweep->y[1 + i][index] = isnan(best) ? NAN : fmax(0, best - fmax(0, decimal_log(size)));
    }
    return true;
}

static bool measure_at(Sweep *sweep, size_t index) {
    const HardFunction *function = sweep->plot->function;
    NumberBinding swept = sweep_binding(&sweep->x, index);
    if (function) {
        sweep->problem = problem_at(sweep, swept);
        if (!sweep->problem)
            return false;
        for (size_t i = 0; i < sweep->problem->failed->len; i++)
            diagnostics_warning(sweep->job->diagnostics, NO_SPAN,
                                "%s is left out where its hypothesis %s fails", function->source,
                                (const char *)sweep->problem->failed->pdata[i]);
    }
    const Term *term = network_at(sweep, swept);
    const fmpq *value = term ? architecture_measure(sweep->job, term, sweep->plot->measure) : NULL;
    if (!value)
        return false;
    sweep->y[0][index] = decimal_log(value);
    return !function || measure_bounds(sweep, index, term);
}

// Whether the values are spread more evenly by ratio than by difference.
static bool is_geometric(const Sweep *sweep) {
    double first = decimal_log(&sweep->x.values[0]);
    double last = decimal_log(&sweep->x.values[sweep->x.count - 1]);
    return last - first >= 2 && decimal_log(&sweep->x.values[sweep->x.count / 2]) < last - log10(5);
}

static const char *sweep_subtitle(const Sweep *sweep) {
    const HardFunction *function = sweep->plot->function;
    g_autoptr(GString) text = g_string_new("");
    if (function)
        g_string_printf(text, "dashed: the fewest that any ReLU network%s needs; ",
                        function->counts_size ? " of its size" : "");
    const char *const *bindings =
        function ? (const char *const *)sweep->problem->parameters->pdata : sweep->target->bindings;
    size_t count = function   ? sweep->problem->parameters->len
                   : bindings ? g_strv_length((char **)bindings)
                              : 0;
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", bindings[i]);
    if (text->len == 0)
        g_string_printf(text, "%s as %s varies", measure_name(sweep->plot->measure),
                        sweep->x.parameter);
    return arena_printf(sweep->job->arena, "%s", text->str);
}

static void draw_sweep(const Sweep *sweep, GString *svg) {
    static const char *const labels[BOUNDS] = {"1 hidden layer", "2 hidden layers",
                                               "3 hidden layers", "its own depth"};
    const HardFunction *function = sweep->plot->function;
    Chart chart = {sweep->x.parameter,  measure_name(sweep->plot->measure),
                   is_geometric(sweep), .whole_x = true,
                   .height = 320,       function ? LINES : 1};
    double *x = ARENA_NEW(sweep->job->arena, double, sweep->x.count), *y = sweep->y[0];
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < sweep->x.count; i++) {
        const fmpq *value = &sweep->x.values[i];
        x[i] = chart.log_x ? decimal_log(value) : rational_to_float(value, FLOAT_F64, MPFR_RNDZ);
        chart.whole_x &= fmpz_is_one(fmpq_denref(value));
        least = fmin(least, y[i]);
        most = fmax(most, y[i]);
    }
    chart.log_y = function || most - least > 2 || most > DBL_MAX_10_EXP - 1;
    for (size_t i = 0; !chart.log_y && i < sweep->x.count; i++)
        y[i] = isnan(y[i]) ? 0 : pow(10, y[i]);
    const char *built = sweep->target->text ? "network" : "library";
    Series lines[LINES] = {{function ? built : NULL, SERIES_MARKED, 0, sweep->x.count, x, y}};
    static const unsigned colours[BOUNDS] = {1, 4, 3, 5};
    for (size_t i = 0; i < BOUNDS; i++)
        lines[1 + i] =
            (Series){labels[i], SERIES_DASHED, colours[i], sweep->x.count, x, sweep->y[1 + i]};
    chart.series = lines;
    const char *title = sweep->target->text || sweep->plot->name
                            ? plot_title(sweep->target, sweep->plot->name, sweep->network)
                            : sweep->network;
    svg_charts(svg, (SvgHeading){title, sweep_subtitle(sweep)}, &chart, 1);
}

bool plot_cost(Job *job, const Target *target, const CostPlot *plot, GString *svg) {
    Sweep sweep = {.job = job, .target = target, .plot = plot};
    if (!sweep_read(job, plot->sweep, &sweep.x))
        return false;
    for (size_t line = 0; line < LINES; line++)
        sweep.y[line] = ARENA_NEW(job->arena, double, sweep.x.count);
    for (size_t i = 0; i < sweep.x.count; i++)
        if (!measure_at(&sweep, i))
            return false;
    draw_sweep(&sweep, svg);
    return true;
}
