// nnc plot
#include "report/plot.h"
#include "cli/cli.h"

typedef struct {
    const char *inputs, *component, *at, *samples, *sweep, *measure, *function;
    gboolean layers;
} TypedPlot;

static Status draw_function(Cli *cli, const TypedPlot *typed, GString *svg) {
    FunctionPlot plot = {.name = cli->name, .output = 1, .at = typed->at};
    g_auto(GStrv) inputs = g_strsplit(typed->inputs ? typed->inputs : "", ",", 2);
    for (size_t i = 0; inputs[i]; i++)
        if (!cli_parse_count(cli, "--inputs", g_strstrip(inputs[i]), G_MAXINT32, &plot.inputs[i]))
            return STATUS_USAGE;
    if (typed->inputs && plot.inputs[0] == plot.inputs[1])
        return cli_usage_error(cli, "--inputs takes one input, or two that differ");
    if (!cli_parse_count(cli, "--component", typed->component, G_MAXINT32, &plot.output) ||
        !cli_parse_count(cli, "--samples", typed->samples, G_MAXINT32, &plot.samples))
        return STATUS_USAGE;
    return plot_function(cli->job, &cli->target, &plot, svg) ? STATUS_OK : STATUS_FAULT;
}

static Status draw_cost(Cli *cli, const TypedPlot *typed, GString *svg) {
    CostPlot plot = {.name = cli->name, .sweep = typed->sweep, .measure = MEASURE_DEPTH};
    const char *measure = typed->measure ? typed->measure : "params";
    while (plot.measure < MEASURE_COUNT && !g_str_equal(measure_name(plot.measure), measure))
        plot.measure++;
    if (plot.measure == MEASURE_COUNT)
        return cli_usage_error(
            cli, "--measure takes params, depth, width, neurons, nonzeros or size, not '%s'",
            measure);
    if (typed->function && plot.measure != MEASURE_PARAMS)
        return cli_usage_error(cli, "the lower bounds of --function are on params, not %s",
                               measure);
    g_autoptr(GError) error = NULL;
    plot.function = typed->function ? hard_function_named(typed->function, &error) : NULL;
    if (error)
        return cli_usage_error(cli, "%s", error->message);
    return plot_cost(cli->job, &cli->target, &plot, svg) ? STATUS_OK : STATUS_FAULT;
}

static Status draw(Cli *cli, const TypedPlot *typed, GString *svg) {
    bool sliced = typed->inputs || typed->component || typed->at || typed->samples;
    if (!typed->sweep && (typed->measure || typed->function))
        return cli_usage_error(cli, "--measure and --function need --sweep, as in --sweep d=2..32");
    if (sliced + (typed->sweep != NULL) + typed->layers > 1)
        return cli_usage_error(cli, "choose one picture: --layers, --sweep, or the function "
                                    "(with --inputs, --component, --at and --samples)");
    if (!cli->target.text && !typed->function)
        return cli_usage_error(cli, "no target: give a file or -e");
    if (typed->sweep)
        return draw_cost(cli, typed, svg);
    if (!typed->layers)
        return draw_function(cli, typed, svg);
    return plot_layers(cli->job, &cli->target, cli->name, svg) ? STATUS_OK : STATUS_FAULT;
}

Status command_plot(Cli *cli) {
    TypedPlot typed = {0};
    const GOptionEntry options[] = {
        {"inputs", 0, 0, G_OPTION_ARG_FILENAME, &typed.inputs,
         "Vary these inputs, from 1: one gives a curve, two a heat map", "I[,J]"},
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &typed.at, "Hold the other inputs at this point",
         "X1,X2,..."},
        {"component", 0, 0, G_OPTION_ARG_FILENAME, &typed.component, "Draw this output, from 1",
         "K"},
        {"samples", 0, 0, G_OPTION_ARG_FILENAME, &typed.samples, "Points along each axis", "N"},
        {"layers", 0, 0, G_OPTION_ARG_NONE, &typed.layers, "Draw the layers", NULL},
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &typed.sweep,
         "Draw a cost as a parameter takes these values", "NAME=LIST"},
        {"measure", 0, 0, G_OPTION_ARG_FILENAME, &typed.measure, "That cost (default params)", "M"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME, &typed.function,
         "Add the lower bounds for product, sine-product or sine-sum", "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_OPTIONAL_TARGET | CLI_OUTPUT, options))
        return STATUS_USAGE;
    g_autofree char *path = g_ascii_strdown(cli->output ? cli->output : "", -1);
    if (!g_str_has_suffix(path, ".svg") && !g_str_equal(path, "-"))
        return cli_usage_error(cli, "give -o a file that ends in .svg, or - for standard output");
    g_autoptr(GString) svg = g_string_new("");
    g_autoptr(GError) error = NULL;
    Status status = draw(cli, &typed, svg);
    if (status == STATUS_OK &&
        !outputs_write(cli->job->outputs, cli->output, svg->str, svg->len, &error))
        return cli_fail(cli, error);
    return status;
}
