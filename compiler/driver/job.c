// The pipeline: elaborate, prepare (optimize and analyse), generate, load.
#include "driver/job.h"

#include "contract/shown_domain.h"
#include "driver/derivative.h"
#include "driver/domain_option.h"
#include "driver/effort.h"
#include "driver/limits.h"
#include "support/stop.h"

Job *job_new(void) {
    Job *job = g_new0(Job, 1);
    job->arena = arena_new();
    job->log = pass_log_new(job->arena);
    job->diagnostics = diagnostics_new();
    job->graphs = graphs_new(job->arena);
    job->elaborator = elaborator_new(job->graphs, job->diagnostics);
    job->outputs = outputs_new();
    job->report = g_string_new(NULL);
    job->derivatives = arena_hash_table(job->arena, NULL, NULL);
    return job;
}

void job_free(Job *job) {
    outputs_free(job->outputs);
    arena_free(job->arena);
    diagnostics_free(job->diagnostics);
    g_string_free(job->report, TRUE);
    g_free(job);
}

bool job_fail(Job *job, const GError *error) {
    diagnostics_add_gerror(job->diagnostics, NO_SPAN, error);
    return false;
}

static const char *list_names(Arena *arena, const GArray *networks) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < networks->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               g_array_index(networks, NamedNetwork, i).name);
    return arena_printf(arena, "%s", names->str);
}

static bool is_single(Job *job, const Target *target, const GArray *networks) {
    if (networks->len == 1)
        return true;
    diagnostics_error(job->diagnostics, NO_SPAN, "this takes one network, but %u are exported: %s",
                      networks->len, list_names(job->arena, networks));
    if (target->kind == TARGET_FILE)
        diagnostics_note(job->diagnostics, NO_SPAN, "choose one, as in %s:%s", target->text,
                         g_array_index(networks, NamedNetwork, 0).name);
    return false;
}

static const GArray *on_given_domain(Job *job, const GArray *networks) {
    GArray *moved = arena_array(job->arena, sizeof(NamedNetwork));
    for (guint i = 0; i < networks->len; i++) {
        NamedNetwork network = g_array_index(networks, NamedNetwork, i);
        network.graph = domain_option_apply(job, network.graph);
        if (!network.graph)
            return NULL;
        g_array_append_val(moved, network);
    }
    return moved;
}

const GArray *job_networks(Job *job, const Target *target, const char *name) {
    const GArray *networks = elaborate_networks(job->elaborator, target);
    networks = networks ? on_given_domain(job, networks) : NULL;
    pass_log_time(job->log, "elaborate");
    const GPtrArray *files = elaborator_files(job->elaborator);
    for (guint i = 0; i < files->len; i++)
        outputs_protect(job->outputs, files->pdata[i]);
    if (!networks || !name)
        return networks;
    if (!is_single(job, target, networks))
        return NULL;
    NamedNetwork renamed = g_array_index(networks, NamedNetwork, 0);
    renamed.name = arena_printf(job->arena, "%s", name);
    return g_array_append_vals(arena_array(job->arena, sizeof renamed), &renamed, 1);
}

const NamedNetwork *job_network(Job *job, const Target *target, const char *name) {
    const GArray *networks = job_networks(job, target, name);
    if (!networks || !is_single(job, target, networks))
        return NULL;
    return &g_array_index(networks, NamedNetwork, 0);
}

const Prepared *job_prepare(Job *job, const NamedNetwork *network, const PrepareOptions *options) {
    g_autoptr(GError) error = NULL;
    const Prepared *prepared =
        prepare_network(job->arena, network->graph, options, job->log, &error);
    if (!prepared) {
        diagnostics_add_gerror(job->diagnostics, network->span, error);
        return NULL;
    }
    for (guint i = 0; i < prepared->warnings->len; i++)
        diagnostics_warning(job->diagnostics, network->span, "%s",
                            (const char *)prepared->warnings->pdata[i]);
    if (!job->jacobian)
        return prepared;
    const Prepared *derivative = derivative_prepare(job, network, prepared);
    if (!derivative)
        return NULL;
    Prepared *both = arena_copy(job->arena, prepared, 1, sizeof *prepared);
    both->report = arena_printf(job->arena, "%s%s", prepared->report, derivative->report);
    g_hash_table_insert(job->derivatives, both, (void *)derivative);
    return both;
}

// Those of a model that the network is, and not only a part of it.
static Ports ports_of(const Graph *graph) {
    while (graph->kind == GRAPH_LABEL && !graph->label->loaded)
        graph = graph->parts[0];
    return graph->kind == GRAPH_LABEL ? graph->label->ports : (Ports){0};
}

static CodegenNetwork describe_for_codegen(Arena *arena, const char *name,
                                           const Prepared *prepared) {
    const Claim *claim = prepared->contract.claim;
    ShownDomain domain = shown_domain(arena, prepared);
    return (CodegenNetwork){
        .name = name,
        .program = prepared->program,
        .io = prepared->plan->io,
        .plan = prepared->plan,
        .domain_low = domain.low,
        .domain_high = domain.high,
        .approximation_bound = claim ? rational_to_float(claim->within, FLOAT_F64, MPFR_RNDU) : -1,
        .standing = claim ? claim->standing : STANDING_CLAIMED,
        .description = claim ? arena_printf(arena, "approximates %s", claim->text) : NULL,
        .ports = ports_of(prepared->graph),
        .stand_ins = graph_stand_ins(prepared->graph),
        .tries_large_rows = prepared->contract.has_model,
    };
}

const CodegenNetwork *job_describe(Job *job, const NamedNetwork *networks,
                                   const Prepared *const *prepared, size_t count) {
    CodegenNetwork *described = ARENA_NEW(job->arena, CodegenNetwork, count);
    for (size_t i = 0; i < count; i++) {
        described[i] = describe_for_codegen(job->arena, networks[i].name, prepared[i]);
        described[i].point_by_point = job->point_by_point;
        const Prepared *derivative = g_hash_table_lookup(job->derivatives, prepared[i]);
        if (derivative) {
            CodegenNetwork joint = describe_for_codegen(job->arena, networks[i].name, derivative);
            described[i].jacobian = arena_copy(job->arena, &joint, 1, sizeof joint);
        }
    }
    return described;
}

const CodegenModule *job_compile(Job *job, const CodegenNetwork *described, size_t count,
                                 const CodegenOptions *options) {
    CodegenOptions logged = *options;
    logged.log = job->log;
    g_autoptr(GError) error = NULL;
    const CodegenModule *module =
        stop_check(job->arena, &error)
            ? codegen_compile(job->arena, described, count, &logged, &error)
            : NULL;
    if (!module)
        job_fail(job, error);
    return module;
}

const CodegenModule *job_generate(Job *job, const NamedNetwork *networks,
                                  const Prepared *const *prepared, size_t count,
                                  const CodegenOptions *options) {
    return job_compile(job, job_describe(job, networks, prepared, count), count, options);
}

const struct nn_info *job_load_module(Job *job, const CodegenModule *module) {
    g_autoptr(GError) error = NULL;
    const struct nn_info *const *loaded = codegen_load(job->arena, module, &error);
    pass_log_time(job->log, "load");
    if (!loaded)
        job_fail(job, error);
    return loaded ? loaded[0] : NULL;
}

const struct nn_info *job_load(Job *job, const NamedNetwork *network, const Prepared *prepared) {
    double effort = effort_of_point(prepared->program);
    if (effort > LIMIT_POINT_EFFORT) {
        diagnostics_error(job->diagnostics, network->span,
                          "one point takes about %.2g operations, past the limit of %.2g for code "
                          "in memory; `nnc build` still compiles it",
                          effort, (double)LIMIT_POINT_EFFORT);
        return NULL;
    }
    const CodegenOptions options = {.host_variant_only = true};
    const CodegenModule *module = job_generate(job, network, &prepared, 1, &options);
    return module ? job_load_module(job, module) : NULL;
}
