// The extension picks the way. Code goes through the whole pipeline; a model for
// another tool is the network's own layers, and skips the optimizer.
#include "driver/build.h"

#include <math.h>

#include "driver/depfile.h"
#include "driver/domain_option.h"
#include "driver/link.h"
#include "driver/loose_bound.h"
#include "driver/settle_claim.h"
#include "formats/export.h"
#include "formats/nnet/nnet.h"
#include "graph/domain.h"

typedef enum {
    OUTPUT_OBJECT,
    OUTPUT_ARCHIVE,
    OUTPUT_SHARED,
    OUTPUT_WASM,
    OUTPUT_LLVM_IR,
    OUTPUT_ASSEMBLY,
    OUTPUT_ONNX,
    OUTPUT_NNET,
    OUTPUT_VNNLIB,
    OUTPUT_UNKNOWN,
} OutputKind;

static const char *const extensions[OUTPUT_UNKNOWN] = {".o", ".a",    ".so",   ".wasm",  ".ll",
                                                       ".s", ".onnx", ".nnet", ".vnnlib"};

static OutputKind output_kind(const char *path) {
    const char *extension = strrchr(path, '.');
    OutputKind kind = 0;
    while (kind < OUTPUT_UNKNOWN &&
           !(extension && g_ascii_strcasecmp(extension, extensions[kind]) == 0))
        kind++;
    return kind;
}

static bool is_code(const BuildRequest *request) {
    return !request->output || output_kind(request->output) < OUTPUT_ONNX;
}

// A .wasm is a whole program, whose stack is made as large as it needs.
static CodegenOptions codegen_options(const BuildRequest *request) {
    CodegenOptions options = request->codegen;
    if (request->output && output_kind(request->output) == OUTPUT_WASM) {
        options.target = options.target ? options.target : "wasm32";
        options.max_stack = options.max_stack ? options.max_stack : SIZE_MAX;
    }
    return options;
}

bool build_check_request(const BuildRequest *request, GError **error) {
    const CodegenOptions *codegen = &request->codegen;
    PassId dumped;
    if (request->dump && !pass_find(request->dump, &dumped, error))
        return false;
    if (!request->output && (!request->dump || request->depfile))
        return FAIL(error, ERROR_INPUT, "no output: give one, such as -o net.o");
    if (request->output && output_kind(request->output) == OUTPUT_UNKNOWN)
        return FAIL(
            error, ERROR_INPUT,
            "the output '%s' must end in .o, .a, .so, .wasm, .ll, .s, .onnx, .nnet or .vnnlib",
            request->output);
    if (!is_code(request) && (request->dump || codegen->cpu || codegen->target || codegen->prefix ||
                              codegen->max_stack || request->prepare.precision.kind))
        return FAIL(error, ERROR_INPUT,
                    "%s holds no code, so --cpu, --target, --prefix, --max-stack, --precision and "
                    "--dump do not apply; --io sets the type of its numbers",
                    request->output);
    if (!is_code(request) && request->jacobian)
        return FAIL(error, ERROR_INPUT, "%s holds no code, so it can't have a Jacobian",
                    request->output);
    const CodegenOptions options = codegen_options(request);
    return codegen_check_options(&options, error);
}

static bool write_bytes(Job *job, const char *path, const void *bytes, size_t size) {
    g_autoptr(GError) error = NULL;
    return outputs_write(job->outputs, path, bytes, size, &error) || job_fail(job, error);
}

static bool write_file(Job *job, const char *path, GBytes *contents) {
    return write_bytes(job, path, g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
}

static bool write_model(Job *job, const NamedNetwork *network, const BuildRequest *request) {
    g_autoptr(GError) error = NULL;
    Contract contract;
    if (!contract_settle(job->arena, network->graph, &request->prepare, &contract, &error) ||
        !settle_claim(job->arena, network->graph, NULL, CLAIM_QUICK, &contract, &error))
        return job_fail(job, error);
    g_auto(Rational) tolerance = RATIONAL_ZERO;
    if (isfinite(contract.tolerance))
        rational_set_double(tolerance, contract.tolerance);
    const ExportOptions options = {
        .format = output_kind(request->output) == OUTPUT_ONNX ? EXPORT_ONNX : EXPORT_NNET,
        .name = network->name,
        .type = contract.io,
        .domain = contract.domain,
        .claim = contract.claim,
        .tolerance = isfinite(contract.tolerance) ? tolerance : NULL,
        .unbounded = domain_defaults(job->arena, network->graph),
    };
    double sampled_error;
    g_autoptr(GBytes) model = export_network(network->graph, &options, &sampled_error, &error);
    pass_log_time(job->log, "export");
    if (!model)
        return job_fail(job, error);
    if (options.format == EXPORT_NNET && nnet_longest_line(model) > NNET_READER_LINE_BYTES)
        diagnostics_warning(job->diagnostics, NO_SPAN,
                            "a line of %s needs %zu bytes, and the format's C++ reader takes only "
                            "%d; for that reader %swrite .onnx",
                            request->output, nnet_longest_line(model), NNET_READER_LINE_BYTES,
                            contract.io == FLOAT_F64 ? "try --io f32, or " : "");
    g_string_append_printf(
        job->report,
        "%s: %zu -> %zu\n  rounding    %.3g at worst in %s at sampled points; no proof\n",
        network->name, network->graph->inputs, network->graph->outputs, sampled_error,
        float_name(contract.io));
    return write_file(job, request->output, model);
}

// The margin leaves room for the exported file's rounded weights and the verifier's arithmetic.
static bool write_property(Job *job, const NamedNetwork *network, const BuildRequest *request) {
    const Prepared *prepared = job_prepare(job, network, &request->prepare);
    if (!prepared)
        return false;
    size_t count = network->graph->outputs;
    fmpq *low = arena_rationals(job->arena, count), *high = arena_rationals(job->arena, count);
    for (size_t i = 0; i < count; i++) {
        double from = prepared->plan->output_low[i], to = prepared->plan->output_high[i];
        if (!isfinite(from) || !isfinite(to)) {
            diagnostics_error(job->diagnostics, network->span,
                              "no finite range is proved for output %zu; narrow the domain", i + 1);
            return false;
        }
        rational_set_double(low + i, from);
        rational_set_double(high + i, to);
    }
    const Contract *contract = &prepared->contract;
    g_autoptr(GBytes) property =
        export_vnnlib(network->name, contract->domain, box_between(job->arena, count, low, high),
                      isfinite(contract->tolerance) ? contract->tolerance : 0);
    return write_file(job, request->output, property);
}

// The target's networks, as the code generator and the report need them. It holds no graph.
typedef struct {
    size_t count;
    const CodegenNetwork *networks;
    const char **reports; // NULL in a quiet build
} Unit;

static const CodegenModule *generate(Job *job, const Unit *unit, const BuildRequest *request,
                                     CodegenFormat format) {
    CodegenOptions options = codegen_options(request);
    options.format = format;
    return job_compile(job, unit->networks, unit->count, &options);
}

// The passes of the code generator have yet to run. The last two have a format of their own.
static bool write_dump(Job *job, const Unit *unit, const BuildRequest *request) {
    PassId pass = job->log->dumped;
    if (pass >= PASS_SCHEDULE) {
        const CodegenModule *module =
            generate(job, unit, request, pass == PASS_ASM ? CODEGEN_ASSEMBLY : CODEGEN_LLVM_IR);
        if (!module || pass >= PASS_LLVM)
            return module && write_file(job, "-", module->code);
    }
    return write_bytes(job, "-", job->log->dump->str, job->log->dump->len);
}

static void report_code(Job *job, const Unit *unit, const CodegenModule *module) {
    for (size_t i = 0; i < unit->count; i++) {
        const IrFunction *entry = ir_entry(unit->networks[i].program);
        g_string_append_printf(job->report, "%s: %u -> %u\n%s", module->symbols[i],
                               entry->input_count, entry->output_count, unit->reports[i]);
        g_string_append_printf(job->report, "  code        %s (%s)\n", module->triple,
                               module->variants);
    }
}

static bool write_library(Job *job, const CodegenModule *module, const BuildRequest *request) {
    g_autoptr(GError) error = NULL;
    OutputKind kind = output_kind(request->output);
    g_autoptr(GBytes) library =
        kind == OUTPUT_ARCHIVE ? link_archive(job->outputs, module, &error)
        : kind == OUTPUT_WASM
            ? link_wasm(job->outputs, module, &error)
            : link_shared(job->outputs, module, request->codegen.target != NULL, &error);
    pass_log_time(job->log, "link");
    return library ? write_file(job, request->output, library) : job_fail(job, error);
}

// The user named only the object, so a header of their own must not be lost to it.
static bool write_header(Job *job, const char *path, const CodegenModule *module) {
    g_autofree char *old = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &old, NULL, NULL) &&
        *old && !strstr(old, CODEGEN_HEADER_START)) {
        diagnostics_error(
            job->diagnostics, NO_SPAN,
            "the header would replace %s, which nnc did not write; move that file, or "
            "give the output another name",
            path);
        return false;
    }
    return write_bytes(job, path, module->header, strlen(module->header));
}

static bool write_code(Job *job, const Unit *unit, const BuildRequest *request) {
    const char *path = request->output;
    OutputKind kind = output_kind(path);
    CodegenFormat format = kind == OUTPUT_LLVM_IR    ? CODEGEN_LLVM_IR
                           : kind == OUTPUT_ASSEMBLY ? CODEGEN_ASSEMBLY
                                                     : CODEGEN_OBJECT;
    const CodegenModule *module = generate(job, unit, request, format);
    if (!module)
        return false;
    if (unit->reports)
        report_code(job, unit, module);
    if (format != CODEGEN_OBJECT)
        return write_file(job, path, module->code);
    const char *header = arena_printf(job->arena, "%.*s.h", (int)(strrchr(path, '.') - path), path);
    return (kind == OUTPUT_OBJECT ? write_file(job, path, module->code)
                                  : write_library(job, module, request)) &&
           write_header(job, header, module);
}

static bool build_code(Job *job, const Target *target, const BuildRequest *request) {
    job->jacobian = request->jacobian;
    const GArray *named = job_networks(job, target, request->name);
    if (!named)
        return false;
    const NamedNetwork *networks = (const NamedNetwork *)named->data;
    const Prepared **prepared = ARENA_NEW(job->arena, const Prepared *, named->len);
    if (request->dump)
        pass_find(request->dump, &job->log->dumped, NULL);
    for (size_t i = 0; i < named->len; i++) {
        if (job->log->dumped < PASS_SCHEDULE)
            g_string_append_printf(job->log->dump, "# %s\n", networks[i].name);
        prepared[i] = job_prepare(job, networks + i, &request->prepare);
        if (!prepared[i])
            return false;
    }
    Unit unit = {named->len, job_describe(job, networks, prepared, named->len), NULL};
    if (request->dump && !write_dump(job, &unit, request))
        return false;
    if (!request->output)
        return true;
    unit.reports = request->quiet ? NULL : ARENA_NEW(job->arena, const char *, unit.count);
    for (size_t i = 0; unit.reports && i < unit.count; i++)
        unit.reports[i] = loose_bound_report(job, networks + i, prepared[i], NULL);
    graphs_free_nodes(job->graphs); // the tables are about to need the room
    return write_code(job, &unit, request);
}

static bool build_model(Job *job, const Target *target, const BuildRequest *request) {
    const NamedNetwork *network = job_network(job, target, request->name);
    return network &&
           (output_kind(request->output) == OUTPUT_VNNLIB ? write_property(job, network, request)
                                                          : write_model(job, network, request));
}

static bool write_depfile(Job *job, const BuildRequest *request) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_extend(files, (GPtrArray *)elaborator_files(job->elaborator), NULL, NULL);
    const char *points = domain_option_file(job);
    if (points && !g_str_equal(points, "-"))
        g_ptr_array_add(files, (void *)points);
    g_autoptr(GBytes) rules = depfile_rules(request->output, files, request->for_cmake, &error);
    return rules ? write_file(job, request->depfile, rules) : job_fail(job, error);
}

bool build_target(Job *job, const Target *target, const BuildRequest *request) {
    return (is_code(request) ? build_code(job, target, request)
                             : build_model(job, target, request)) &&
           (!request->depfile || write_depfile(job, request));
}
