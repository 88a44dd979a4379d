#include "report/plot_request.h"

static bool read_cost_plot(const PlotRequest *request, CostPlot *plot, GError **error) {
    *plot = (CostPlot){request->slice.name, request->sweep, MEASURE_DEPTH, NULL};
    const char *measure = request->measure ? request->measure : "params";
    while (plot->measure < MEASURE_COUNT && !g_str_equal(measure_name(plot->measure), measure))
        plot->measure++;
    if (plot->measure == MEASURE_COUNT)
        return FAIL(error, ERROR_INPUT,
                    "--measure takes params, depth, width, neurons, nonzeros or size, not '%s'",
                    measure);
    if (!request->function)
        return true;
    if (plot->measure != MEASURE_PARAMS)
        return FAIL(error, ERROR_INPUT, "the lower bounds of --function are on params, not %s",
                    measure);
    plot->function = hard_function_named(request->function, error);
    return plot->function != NULL;
}

bool plot_request_check(const PlotRequest *request, const Target *target, GError **error) {
    const FunctionPlot *slice = &request->slice;
    bool varied = slice->inputs[0] || slice->inputs[1];
    bool sliced = varied || slice->output || slice->at || slice->samples;
    if (!request->sweep && (request->measure || request->function))
        return FAIL(error, ERROR_INPUT,
                    "--measure and --function need --sweep, as in --sweep d=2..32");
    if (sliced + (request->sweep != NULL) + request->layers > 1)
        return FAIL(error, ERROR_INPUT,
                    "choose one picture: --layers, --sweep, or the function "
                    "(with --inputs, --component, --at and --samples)");
    if (!target->text && !request->function)
        return FAIL(error, ERROR_INPUT, "no target: give a file or -e");
    if (varied && (!slice->inputs[0] || slice->inputs[0] == slice->inputs[1]))
        return FAIL(error, ERROR_INPUT, "--inputs takes one input, or two that differ");
    CostPlot plot;
    return !request->sweep || read_cost_plot(request, &plot, error);
}

bool plot_request_draw(Job *job, const Target *target, const PlotRequest *request, GString *svg) {
    CostPlot cost;
    if (request->sweep)
        return read_cost_plot(request, &cost, NULL) && plot_cost(job, target, &cost, svg);
    if (request->layers)
        return plot_layers(job, target, request->slice.name, svg);
    FunctionPlot slice = request->slice;
    slice.output = MAX(slice.output, 1);
    return plot_function(job, target, &slice, svg);
}
