// libnnc. A result is a job, kept alive for as long as the caller uses what it made.
#include "nnc.h"

#include "driver/build.h"
#include "driver/check.h"
#include "driver/derivative.h"
#include "driver/loose_bound.h"
#include "driver/options.h"
#include "formats/model.h"
#include "report/cost_report.h"
#include "report/plot_request.h"
#include "report/sweep.h"
#include "report/verification.h"
#include "support/stop.h"

// A saved network is this GVariant: the object, the symbol, and nnc's version. The object is first,
// since the loader needs it aligned.
#define SAVED_TYPE "(ayss)"

struct nnc_result {
    Job *job;
    const char *text, *latex;
    const struct nn_info *info, *jacobian;
    const NamedNetwork *network; // these two are NULL unless it came from nnc_compile
    const Prepared *prepared;
    GBytes *saved;
};

static nnc_result *result_new(void) {
    nnc_result *result = g_new0(nnc_result, 1);
    result->job = job_new();
    return result;
}

// FLINT, Arb and MPFR keep caches for each thread, and lose them when it ends. So every call that
// may fill them empties them; numbers that are in use stay valid, in any thread.
static nnc_result *leave(nnc_result *result) {
    flint_cleanup();
    return result;
}

// What a stopped job found may be cut short, so none of it is given out.
static nnc_result *finish(nnc_result *result) {
    g_autoptr(GError) error = NULL;
    if (!stop_check(result->job->arena, &error)) {
        job_free(result->job);
        *result = (nnc_result){.job = job_new()};
        job_fail(result->job, error);
    }
    stop_watch(result->job->arena, NULL);
    return leave(result);
}

void nnc_free(nnc_result *result) {
    if (!result)
        return;
    g_bytes_unref(result->saved);
    job_free(result->job);
    g_free(result);
    leave(NULL);
}

static bool read_target(Job *job, const struct nnc_request *request, Target *target) {
    stop_watch(job->arena, request->stop);
    if (!!request->file + !!request->source + !!request->expression != 1) {
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "a request needs exactly one of a file, a source and an expression");
        return false;
    }
    if (request->file)
        *target = target_from_argument(job->arena, request->file, request->bindings);
    else if (request->source)
        *target =
            (Target){.kind = TARGET_SOURCE, .text = request->source, .bindings = request->bindings};
    else
        *target = (Target){
            .kind = TARGET_EXPRESSION, .text = request->expression, .bindings = request->bindings};
    job->domain = request->domain;
    bool model = request->file && model_is_file_name(target->text);
    if (request->output && !model) {
        diagnostics_error(job->diagnostics, NO_SPAN, "'output' is for .onnx files only");
        return false;
    }
    if (model)
        target->definition = request->output;
    else if (request->definition)
        target->definition = request->definition;
    return true;
}

static bool read_options(Job *job, const struct nnc_request *request, PrepareOptions *options) {
    g_autoptr(GError) error = NULL;
    return options_parse(request->io, request->precision, request->tolerance, options, &error) ||
           job_fail(job, error);
}

nnc_result *nnc_compile(const struct nnc_request *request) {
    nnc_result *result = result_new();
    Job *job = result->job;
    Target target;
    PrepareOptions options;
    job->jacobian = request->jacobian;
    if (read_target(job, request, &target) && read_options(job, request, &options))
        result->network = job_network(job, &target, request->name);
    if (result->network)
        result->prepared = job_prepare(job, result->network, &options);
    if (result->prepared)
        result->info = job_load(job, result->network, result->prepared);
    if (result->info)
        result->text = loose_bound_report(job, result->network, result->prepared, result->info);
    return finish(result);
}

nnc_result *nnc_build(const struct nnc_request *request, const char *output) {
    nnc_result *result = result_new();
    Job *job = result->job;
    Target target;
    BuildRequest build = {
        .output = output,
        .name = request->name,
        .depfile = request->depfile,
        .jacobian = request->jacobian,
        .codegen = {.cpu = request->cpu,
                    .target = request->target,
                    .prefix = request->prefix,
                    .max_stack = request->max_stack},
    };
    g_autoptr(GError) error = NULL;
    if (read_target(job, request, &target) && read_options(job, request, &build.prepare) &&
        build_check_request(&build, &error) && build_target(job, &target, &build) &&
        stop_check(job->arena, &error) && outputs_commit(job->outputs, &error)) {
        stop_watch(job->arena, NULL); // it is too late
        result->text = job->report->str;
    }
    if (error)
        job_fail(job, error);
    outputs_abandon(job->outputs);
    return finish(result);
}

nnc_result *nnc_cost(const struct nnc_request *request) {
    nnc_result *result = result_new();
    Target target;
    if (read_target(result->job, request, &target))
        result->text = cost_report_twice(result->job, &target, request->name, &result->latex);
    return finish(result);
}

nnc_result *nnc_sweep(const struct nnc_request *request, const char *values) {
    nnc_result *result = result_new();
    Target target;
    if (read_target(result->job, request, &target))
        result->text = sweep_table(result->job, &target, values);
    return finish(result);
}

static void give_json(nnc_result *result, const json_t *json) {
    char *text = json_dumps(json, JSON_INDENT(2));
    arena_defer(result->job->arena, free, text);
    result->text = text;
}

nnc_result *nnc_check(const struct nnc_request *request) {
    nnc_result *result = result_new();
    Target target;
    if (read_target(result->job, request, &target)) {
        json_auto_t *verdicts = json_array();
        verdicts_add_json(verdicts, check_clauses(result->job, &target));
        give_json(result, verdicts);
    }
    return finish(result);
}

static bool verify_own(VerifyRun *run, json_t *objects) {
    const NamedNetwork *network = job_network(run->job, run->target, run->name);
    Verified verified;
    if (!network || !verified_compile(run, network, &verified) ||
        !verified_decide(run, 0, &verified))
        return false;
    json_array_append_new(objects, verified_json(run, &verified));
    return true;
}

static bool verify_file(VerifyRun *run, const char *path, json_t *objects) {
    Answered answered;
    if (!answered_decide(run, path, &answered))
        return false;
    if (answered.decision.kind == DECISION_REFUTED)
        diagnostics_error(run->job->diagnostics, NO_SPAN, "the property %s is refuted", path);
    json_array_append_new(objects, answered_json(run, &answered));
    return true;
}

nnc_result *nnc_verify(const struct nnc_request *request,
                       const struct nnc_verify_options *options) {
    nnc_result *result = result_new();
    Target target;
    VerifyRun run = {result->job,
                     &target,
                     request->name,
                     .seed = options->seed,
                     .points = options->points,
                     .threads = CLAMP(options->threads, 0, (int)g_get_num_processors()),
                     .deadline = options->timeout > 0 ? verify_run_deadline(options->timeout) : 0};
    json_auto_t *objects = json_array();
    if (read_target(run.job, request, &target) && read_options(run.job, request, &run.prepare) &&
        (options->property ? verify_file(&run, options->property, objects)
                           : verify_own(&run, objects)))
        give_json(result, objects);
    return finish(result);
}

nnc_result *nnc_plot(const struct nnc_request *request, const struct nnc_plot_options *options) {
    nnc_result *result = result_new();
    Job *job = result->job;
    Target target;
    const PlotRequest plot = {{request->name,
                               {options->inputs[0], options->inputs[1]},
                               options->component,
                               options->samples,
                               options->at},
                              options->layers,
                              options->sweep,
                              options->measure,
                              options->function};
    g_autoptr(GError) error = NULL;
    if (read_target(job, request, &target) && plot_request_check(&plot, &target, &error) &&
        plot_request_draw(job, &target, &plot, job->report))
        result->text = job->report->str;
    if (error)
        job_fail(job, error);
    return finish(result);
}

int nnc_failed(const nnc_result *result) {
    return diagnostics_error_count(result->job->diagnostics) > 0;
}

const char *nnc_diagnostics(const nnc_result *result) {
    return diagnostics_text(result->job->diagnostics);
}

const char *nnc_text(const nnc_result *result) {
    return result->text ? result->text : "";
}

const char *nnc_latex(const nnc_result *result) {
    return result->latex ? result->latex : "";
}

const struct nn_info *nnc_network(const nnc_result *result) {
    return result->info;
}

const struct nn_info *nnc_jacobian(nnc_result *result) {
    const struct nn_info *info = result->info;
    if (info && info->abi_version >= 2 && info->jacobian)
        return info->jacobian;
    if (result->jacobian)
        return result->jacobian;
    Job *job = result->job;
    if (!info || !result->prepared) {
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "a saved network has a Jacobian only if it had one when it was saved");
        return NULL;
    }
    const Prepared *derivative = derivative_prepare(job, result->network, result->prepared);
    result->jacobian = derivative ? job_load(job, result->network, derivative) : NULL;
    if (result->jacobian && result->saved)
        arena_defer(job->arena, (GDestroyNotify)g_bytes_unref, g_steal_pointer(&result->saved));
    return leave(result)->jacobian;
}

// The loaded code suits this CPU alone, so saving generates all the portable variants.
static GBytes *save_network(nnc_result *result) {
    if (!result->prepared) {
        diagnostics_error(result->job->diagnostics, NO_SPAN, "there is no network to save");
        return NULL;
    }
    const CodegenModule *module =
        job_generate(result->job, result->network, &result->prepared, 1, &(CodegenOptions){0});
    if (!module)
        return NULL;
    GVariant *code = g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, module->code, TRUE);
    g_autoptr(GVariant) saved =
        g_variant_ref_sink(g_variant_new("(@ayss)", code, module->symbols[0], NNC_VERSION));
    return g_variant_get_data_as_bytes(saved);
}

const void *nnc_save(nnc_result *result, size_t *size) {
    if (!result->saved)
        result->saved = save_network(result);
    leave(result);
    return result->saved ? g_bytes_get_data(result->saved, size) : NULL;
}

nnc_result *nnc_restore(const void *bytes, size_t size) {
    nnc_result *result = result_new();
    Job *job = result->job;
    result->saved = g_bytes_new(bytes, size);
    GVariant *saved = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(SAVED_TYPE), result->saved, FALSE));
    arena_defer(job->arena, (GDestroyNotify)g_variant_unref, saved);
    static const char *const readable[] = {"0.1.0", NNC_VERSION, NULL};
    const char *version, *symbol;
    CodegenModule module = {.network_count = 1, .symbols = &symbol};
    g_autoptr(GVariant) code = NULL;
    g_variant_get(saved, "(@ay&s&s)", &code, &symbol, &version);
    if (!g_strv_contains(readable, version)) {
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "these bytes are not a network saved by nnc " NNC_VERSION " or earlier");
        return leave(result);
    }
    module.code = g_variant_get_data_as_bytes(code);
    arena_defer(job->arena, (GDestroyNotify)g_bytes_unref, module.code);
    result->info = job_load_module(job, &module);
    return leave(result);
}

const char *nnc_version(void) {
    return NNC_VERSION;
}
