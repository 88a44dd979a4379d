// nnc bench
#include "driver/bench.h"
#include "cli/cli.h"

#include <jansson.h>

typedef struct {
    const struct nn_info *info;
    const char *arithmetic;
    int threads;
    const GArray *results;
} Timed;

static const char *io_name(const Timed *timed) {
    return timed->info->type == NN_F32 ? "f32" : "f64";
}

static void print_table(const Timed *timed) {
    const struct nn_info *info = timed->info;
    printf("%s: %zu -> %zu, %s in and out, arithmetic in %s, %d thread%s\n", info->name,
           info->inputs, info->outputs, io_name(timed), timed->arithmetic, timed->threads,
           timed->threads == 1 ? "" : "s");
    for (guint i = 0; i < timed->results->len; i++) {
        BenchResult result = g_array_index(timed->results, BenchResult, i);
        g_autofree char *call =
            result.rows ? g_strdup_printf("batch of %zu", result.rows) : g_strdup("one point");
        printf("  %-18s %12.2f ns a point %14.0f points a second\n", call, result.nanoseconds,
               1e9 / result.nanoseconds);
    }
    fflush(stdout);
}

static json_t *describe(const Timed *timed) {
    const BenchResult *results = (const BenchResult *)timed->results->data;
    json_t *batches = json_array();
    for (guint i = 1; i < timed->results->len; i++)
        json_array_append_new(batches, json_pack("{sIsf}", "rows", (json_int_t)results[i].rows,
                                                 "ns_per_point", results[i].nanoseconds));
    return json_pack("{sssssssisfso}", "name", timed->info->name, "io", io_name(timed),
                     "arithmetic", timed->arithmetic, "threads", timed->threads, "point_ns",
                     results[0].nanoseconds, "batches", batches);
}

static Status bench_one(Cli *cli, const NamedNetwork *network, size_t rows, json_t *objects) {
    const Prepared *prepared = job_prepare(cli->job, network, &cli->prepare);
    const struct nn_info *info = prepared ? job_load(cli->job, network, prepared) : NULL;
    if (!info)
        return STATUS_FAULT;
    cli_print_diagnostics(cli);
    int threads = MAX(cli->threads, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) results =
        bench_network(info, prepared->contract.domain, rows, threads, &error);
    pass_log_time(cli->job->log, "measure");
    if (!results)
        return cli_fail(cli, error);
    Timed timed = {info, plan_arithmetic_name(cli->job->arena, prepared->plan), threads, results};
    if (cli->json)
        json_array_append_new(objects, describe(&timed));
    else
        print_table(&timed);
    return STATUS_OK;
}

Status command_bench(Cli *cli) {
    const char *batch = NULL;
    const GOptionEntry options[] = {
        {"batch", 0, 0, G_OPTION_ARG_FILENAME, &batch, "Time batches of this many rows only", "N"},
        G_OPTION_ENTRY_NULL,
    };
    size_t rows = 0;
    if (!cli_parse(cli, CLI_TARGET | CLI_COMPILE | CLI_JSON, options) ||
        !cli_parse_count(cli, "--batch", batch, G_MAXINT32, &rows))
        return STATUS_USAGE;
    const GArray *networks = job_networks(cli->job, &cli->target, cli->name);
    Status status = networks ? STATUS_OK : STATUS_FAULT;
    json_auto_t *objects = json_array();
    for (guint i = 0; status == STATUS_OK && i < networks->len; i++)
        status = bench_one(cli, &g_array_index(networks, NamedNetwork, i), rows, objects);
    if (status == STATUS_OK && cli->json) {
        json_dumpf(objects, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    return status;
}
