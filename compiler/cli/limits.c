// nnc limits
#include <jansson.h>

#include "cli/cli.h"
#include "report/capacity.h"
#include "report/cost_report.h"
#include "report/lower_bounds.h"

// Corollaries 5.6 and 6.3 of Petrova and Wojtaszczyk for depth, and 5.8 and 6.7 for width, where
// the 1-Lipschitz functions of d inputs have entropy numbers of order n^(-1/d).
typedef struct {
    const char *key, *growth, *lipschitz_error, *entropy;
} Rate;

static const Rate rates[] = {
    {"deep", "depth L, at a fixed width", "L^(-2/d)", "n^(-a/2)"},
    {"shallow", "width W, at one hidden layer", "(W log W)^(-1/d)", "(n / log n)^(-a)"},
};

// Upper bounds are shown rounded up, and lower bounds down.
static mpfr_rnd_t safe_side(const char *relation) {
    return relation[0] == '>' ? MPFR_RNDD : MPFR_RNDU;
}

static json_t *json_figure(Arena *arena, const char *relation, const fmpq *value) {
    if (!value)
        return json_null();
    return json_pack("{ss so ss}", "relation", relation, "value",
                     json_of_rational(value, safe_side(relation)), "text",
                     figure_text(arena, value, safe_side(relation)));
}

static void print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}

static json_t *describe_capacity(Arena *arena, const char *name, const Capacity *capacity) {
    json_t *layers = json_array(), *growth = json_object();
    for (size_t i = 0; i < capacity->architecture->run_count; i++) {
        const NumberedRun *run = &capacity->architecture->runs[i];
        json_array_append_new(layers, json_pack("[ss]", figure_text(arena, run->width, MPFR_RNDN),
                                                figure_text(arena, run->count, MPFR_RNDN)));
    }
    for (const Rate *rate = rates; rate < rates + G_N_ELEMENTS(rates); rate++)
        json_object_set_new(growth, rate->key,
                            json_pack("{ss ss ss}", "growth", rate->growth, "lipschitz_error",
                                      rate->lipschitz_error, "entropy", rate->entropy));
    return json_pack("{ss so so so so so so so so so so so}", "name", name, "layers", layers,
                     "params", json_figure(arena, "=", capacity->params), "eps",
                     json_of_rational(capacity->eps, MPFR_RNDN), "weight_bound",
                     json_of_rational(capacity->weight_bound, MPFR_RNDN), "input_bound",
                     json_of_rational(capacity->input_bound, MPFR_RNDN), "pieces",
                     json_figure(arena, "<=", capacity->pieces), "sensitivity",
                     json_figure(arena, "<=", capacity->sensitivity), "weight_bits",
                     json_figure(arena, "<=", capacity->weight_bits), "covering_bits",
                     json_figure(arena, "<=", capacity->covering_bits), "lipschitz_gap",
                     json_figure(arena, ">=", capacity->lipschitz_gap), "rates", growth);
}

static void print_figure(Arena *arena, const char *name, const char *relation, const fmpq *value,
                         const char *meaning) {
    printf("  %-13s %s %-11s %s\n", name, relation, figure_text(arena, value, safe_side(relation)),
           meaning);
}

static void print_capacity(Arena *arena, const char *name, const Capacity *capacity) {
    const char *eps = figure_text(arena, capacity->eps, MPFR_RNDN);
    const char *w = figure_text(arena, capacity->weight_bound, MPFR_RNDN);
    const char *reach = figure_text(arena, capacity->input_bound, MPFR_RNDN);
    const char *inputs = figure_text(arena, capacity->architecture->runs[0].width, MPFR_RNDN);
    printf("%s: layers %s\n  for any %s parameters in [-%s, %s], and inputs in [-%s, %s]\n", name,
           architecture_text(arena, capacity->architecture),
           figure_text(arena, capacity->params, MPFR_RNDN), w, w, reach, reach);
    if (capacity->pieces)
        print_figure(arena, "pieces", "<=", capacity->pieces, "linear pieces along any line");
    else
        puts("  pieces        no bound: it needs every neuron to be a ReLU");
    print_figure(arena, "sensitivity", "<=", capacity->sensitivity,
                 "change in an output for each unit that every parameter moves");
    print_figure(arena, "weight bits", "<=", capacity->weight_bits,
                 arena_printf(arena, "for each parameter keep the outputs within %s", eps));
    print_figure(arena, "covering bits", "<=", capacity->covering_bits,
                 arena_printf(arena, "log2 of the balls of radius %s that cover them all", eps));
    print_figure(arena, "worst error", ">=", capacity->lipschitz_gap,
                 arena_printf(arena, "on some 1-Lipschitz function on [0, 1]^%s", inputs));
}

static void print_rates(void) {
    puts("\nRates for d inputs and bounded weights, whose constants are unknown:");
    for (const Rate *rate = rates; rate < rates + G_N_ELEMENTS(rates); rate++)
        printf("  in the %s\n"
               "    the worst error on 1-Lipschitz functions falls no faster than %s\n"
               "    a class that is met with the exponent -a has entropy numbers O(%s)\n",
               rate->growth, rate->lipschitz_error, rate->entropy);
}

static Status report_capacities(Cli *cli, const CapacityOptions *options) {
    Arena *arena = cli->job->arena;
    const GArray *capacities = capacities_of(cli->job, &cli->target, options);
    if (!capacities)
        return STATUS_FAULT;
    if (cli->name && capacities->len > 1)
        return cli_usage_error(cli, "--name takes one network, but %u are exported",
                               capacities->len);
    json_t *objects = cli->json ? json_array() : NULL;
    for (size_t i = 0; i < capacities->len; i++) {
        const Capacity *capacity = &g_array_index(capacities, Capacity, i);
        const char *name = cli->name ? cli->name : capacity->architecture->name;
        if (objects) {
            json_array_append_new(objects, describe_capacity(arena, name, capacity));
        } else {
            fputs(i > 0 ? "\n" : "", stdout);
            print_capacity(arena, name, capacity);
        }
    }
    if (objects)
        print_json(objects);
    else
        print_rates();
    return STATUS_OK;
}

static json_t *json_strings(const GPtrArray *strings) {
    json_t *array = json_array();
    for (size_t i = 0; i < strings->len; i++)
        json_array_append_new(array, json_string(strings->pdata[i]));
    return array;
}

static json_t *describe_problem(const Problem *problem, const GArray *rows,
                                const LibraryNetwork *network) {
    Arena *arena = problem->job->arena;
    const HardFunction *function = problem->function;
    json_t *bounds = json_array(), *library = json_null();
    for (size_t i = 0; i < rows->len; i++) {
        const LowerBound *row = &g_array_index(rows, LowerBound, i);
        json_array_append_new(bounds, json_pack("{so so so}", "hidden_layers",
                                                json_of_rational(row->hidden, MPFR_RNDN), "paper",
                                                json_figure(arena, ">=", row->paper), "sharper",
                                                json_figure(arena, ">=", row->sharp)));
    }
    if (!network->obstacle)
        library = json_pack("{ss so so so}", "network", function->network, "hidden_layers",
                            json_of_rational(network->hidden, MPFR_RNDN), "params",
                            json_figure(arena, "=", network->params), "size",
                            json_figure(arena, "<=", network->size));
    return json_pack("{ss ss so ss so so so}", "function", function->name, "formula",
                     function->formula, "parameters", json_strings(problem->parameters),
                     "bounds_on", function->counts_size ? "params * max(size, 1)" : "params",
                     "failed_hypotheses", json_strings(problem->failed), "bounds", bounds,
                     "library", library);
}

static void print_rows(const Problem *problem, const GArray *rows) {
    Arena *arena = problem->job->arena;
    printf("\nThe least %s of any ReLU network within eps:\n  %-22s",
           problem->function->counts_size ? "params * max(size, 1)" : "params",
           "hidden layers, at most");
    if (problem->paper)
        printf(" %18s", problem->function->source);
    printf(problem->sharp ? " %18s\n" : "\n", "counting pieces");
    for (size_t i = 0; i < rows->len; i++) {
        const LowerBound *row = &g_array_index(rows, LowerBound, i);
        printf("  %22s", figure_text(arena, row->hidden, MPFR_RNDN));
        if (row->paper)
            printf(" %18s", figure_text(arena, row->paper, MPFR_RNDD));
        if (row->sharp)
            printf(" %18s", figure_text(arena, row->sharp, MPFR_RNDD));
        putchar('\n');
    }
}

static void print_problem(const Problem *problem, const GArray *rows,
                          const LibraryNetwork *network) {
    Arena *arena = problem->job->arena;
    const HardFunction *function = problem->function;
    printf("%s on [a, b]^d\n", function->formula);
    for (size_t i = 0; i < problem->parameters->len; i++)
        printf("%s%s", i ? ", " : "  ", (const char *)problem->parameters->pdata[i]);
    putchar('\n');
    if (rows->len > 0)
        print_rows(problem, rows);
    putchar('\n');
    for (size_t i = 0; i < problem->failed->len; i++)
        printf("No bound from %s: it needs %s.\n", function->source,
               (const char *)problem->failed->pdata[i]);
    if (function->sharp_bound && !problem->sharp)
        printf("No bound from counting pieces: it needs %s.\n", function->hypothesis_texts[0]);
    if (network->obstacle)
        printf("The library has no network for these parameters: %s\n", network->obstacle);
    else
        printf("The library's %s\n  has %s hidden layers, %s params and size at most %s.\n",
               function->network, figure_text(arena, network->hidden, MPFR_RNDN),
               figure_text(arena, network->params, MPFR_RNDN),
               figure_text(arena, network->size, MPFR_RNDU));
}

static Status report_problem(Cli *cli, const char *name) {
    g_autoptr(GError) error = NULL;
    const HardFunction *function = hard_function_named(name, &error);
    if (!function)
        return cli_usage_error(cli, "%s", error->message);
    const Problem *problem =
        problem_new(cli->job, function, cli->target.bindings, cli->target.swept);
    const GArray *rows = problem ? problem_table(problem) : NULL;
    if (!rows)
        return STATUS_FAULT;
    LibraryNetwork network = problem_network(problem);
    if (cli->json)
        print_json(describe_problem(problem, rows, &network));
    else
        print_problem(problem, rows, &network);
    return STATUS_OK;
}

Status command_limits(Cli *cli) {
    CapacityOptions capacity = {0};
    const char *function = NULL;
    const GOptionEntry options[] = {
        {"function", 0, 0, G_OPTION_ARG_FILENAME, &function,
         "Lower bounds for product, sine-product or sine-sum; -D sets its parameters", "NAME"},
        {"eps", 0, 0, G_OPTION_ARG_FILENAME, &capacity.eps,
         "The accuracy for the weight bits and the cover (default 0.01)", "E"},
        {"weight-bound", 0, 0, G_OPTION_ARG_FILENAME, &capacity.weight_bound,
         "Parameters lie in [-W, W] (default: the network's size)", "W"},
        {"input-bound", 0, 0, G_OPTION_ARG_FILENAME, &capacity.input_bound,
         "Inputs lie in [-R, R] (default: from the network's domain)", "R"},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_OPTIONAL_TARGET | CLI_JSON, options))
        return STATUS_USAGE;
    if (!function == !cli->target.text)
        return cli_usage_error(cli, "give either a target or --function");
    if (!function)
        return report_capacities(cli, &capacity);
    if (capacity.eps || capacity.weight_bound || capacity.input_bound)
        return cli_usage_error(cli, "--function takes its parameters by -D, as in -D eps=0.1");
    return report_problem(cli, function);
}
