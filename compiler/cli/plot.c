// nnc plot
#include "cli/cli.h"
#include "report/plot_request.h"

typedef struct {
    const char *inputs, *component, *at, *samples, *sweep, *measure, *function;
    gboolean layers;
} TypedPlot;

static bool read_slice(Cli *cli, const TypedPlot *typed, FunctionPlot *plot) {
    *plot = (FunctionPlot){.name = cli->name, .at = typed->at};
    g_auto(GStrv) inputs = g_strsplit(typed->inputs ? typed->inputs : "", ",", 2);
    if (!inputs[0] && !cli_parse_count(cli, "--inputs", typed->inputs, G_MAXINT32, plot->inputs))
        return false;
    for (size_t i = 0; inputs[i]; i++)
        if (!cli_parse_count(cli, "--inputs", g_strstrip(inputs[i]), G_MAXINT32, &plot->inputs[i]))
            return false;
    return cli_parse_count(cli, "--component", typed->component, G_MAXINT32, &plot->output) &&
           cli_parse_count(cli, "--samples", typed->samples, G_MAXINT32, &plot->samples);
}

static Status draw(Cli *cli, const TypedPlot *typed, GString *svg) {
    PlotRequest request = {.layers = typed->layers, typed->sweep, typed->measure, typed->function};
    if (!read_slice(cli, typed, &request.slice))
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    if (!plot_request_check(&request, &cli->target, &error))
        return cli_usage_error(cli, "%s", error->message);
    return plot_request_draw(cli->job, &cli->target, &request, svg) ? STATUS_OK : STATUS_FAULT;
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
