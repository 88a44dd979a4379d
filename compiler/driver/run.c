// One loop reads, evaluates and writes. Its rows hold machine floats, or with --exact rationals.
#include "driver/run.h"

#include <math.h>
#include <unistd.h>

#include "driver/derivative.h"
#include "elaborate/constant.h"
#include "formats/points/points.h"
#include "graph/evaluate.h"
#include "ir/interpret.h"
#include "nn_runtime.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"

enum { BATCH_VALUES = 1 << 17, MOST_BATCH_VALUES = 1 << 23, FEWEST_BATCH_ROWS = 256 };

typedef struct {
    Job *job;
    const Graph *graph;
    const RunRequest *request;
    const struct nn_info *info; // NULL with --exact
    const IrProgram *jacobian;  // with --exact and --jacobian
    size_t outputs;
    FloatType type;
    PointReader *reader;
    PointWriter *writer;
    size_t capacity; // rows of x and y
    void *x, *y;
    size_t total, outside, undefined; // counts of points
    size_t first_outside;             // from 1
} Run;

// A coordinate is a decimal, or any expression of the language, such as 1/3.
static bool read_coordinate(Run *run, const char *text, size_t index) {
    double value;
    if (run->info && decimal_parse(&value, text, strlen(text), run->type)) {
        float_store(run->type, run->x, index, value);
        return true;
    }
    if (!run->info && decimal_parse_exact((fmpq *)run->x + index, text, strlen(text)))
        return true;
    const Constant *constant = *text ? elaborate_constant(run->job->elaborator, text, NULL) : NULL;
    if (!constant || constant->kind != CONSTANT_NUMBER) {
        diagnostics_add(run->job->diagnostics, constant || !*text ? SEVERITY_ERROR : SEVERITY_NOTE,
                        NO_SPAN, "coordinate %zu of --at, '%s', is not a number", index + 1, text);
        return false;
    }
    if (run->info)
        float_store(run->type, run->x, index,
                    rational_to_float(constant->number, run->type, MPFR_RNDN));
    else
        fmpq_set((fmpq *)run->x + index, constant->number);
    return true;
}

static bool read_typed_point(Run *run, const char *text) {
    g_auto(GStrv) coordinates = g_strsplit(text, ",", -1);
    size_t count = g_strv_length(coordinates), inputs = run->graph->inputs;
    if (count != inputs) {
        diagnostics_error(run->job->diagnostics, NO_SPAN,
                          "--at gives %zu number%s, but the network has %zu input%s", count,
                          count == 1 ? "" : "s", inputs, inputs == 1 ? "" : "s");
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!read_coordinate(run, g_strstrip(coordinates[i]), i))
            return false;
    return true;
}

static bool read_rows(Run *run, size_t *count) {
    if (!run->reader) {
        const char *text = run->request->at[run->total];
        *count = text != NULL;
        return !text || read_typed_point(run, text);
    }
    g_autoptr(GError) error = NULL;
    bool read =
        run->info ? point_reader_read(run->reader, run->type, run->x, run->capacity, count, &error)
                  : point_reader_read_exact(run->reader, run->x, run->capacity, count, &error);
    return read || job_fail(run->job, error);
}

static void count_outside(Run *run, size_t row) {
    if (run->outside++ == 0)
        run->first_outside = run->total + row + 1;
}

static bool evaluate_floats(Run *run, size_t count, GError **error) {
    const struct nn_info *info = run->info;
    if (nnrt_run(info, count, run->x, run->y, run->request->threads) != 0)
        return FAIL(error, ERROR_SYSTEM, "out of memory for the network's scratch space");
    const double *stand_ins = graph_stand_ins(run->graph);
    for (size_t row = 0; row < count; row++) {
        bool inside = true;
        for (size_t i = 0; i < info->inputs; i++) {
            double x = float_load(run->type, run->x, row * info->inputs + i);
            x = stand_ins && isnan(x) ? stand_ins[i] : x;
            inside &= (info->domain_low[i] <= x) & (x <= info->domain_high[i]);
        }
        if (!inside) {
            count_outside(run, row);
            run->undefined += isnan(float_load(run->type, run->y, row * info->outputs)) != 0;
        }
    }
    return point_writer_write(run->writer, run->y, count, error);
}

static bool differentiate_exactly(const Run *run, GError **error) {
    IrRun trace = {.most_work = EVALUATE_MAX_STEPS};
    if (ir_interpret(run->jacobian, &trace, run->y, run->x))
        return true;
    return trace.undefined
               ? FAIL(error, ERROR_INPUT, "the Jacobian is undefined at this point")
               : FAIL(error, ERROR_LIMIT,
                      "the exact Jacobian of one point takes more than the limit of %d steps",
                      EVALUATE_MAX_STEPS);
}

// Exact values need no domain, but the claim of a network that has one does.
static bool evaluate_exactly(Run *run, GError **error) {
    const Graph *graph = run->graph;
    const Box *domain = graph->kind == GRAPH_LABEL ? graph->label->domain : NULL;
    if (domain && !box_holds(domain, run->x))
        count_outside(run, 0);
    return (run->jacobian ? differentiate_exactly(run, error)
                          : graph_evaluate(graph, run->y, run->x, NULL, error)) &&
           point_writer_write_exact(run->writer, run->y, 1, error);
}

// A power of two, so that batches end where the code's own blocks of rows do, and the values are
// those of one call on all the rows.
static size_t batch_rows(const Run *run) {
    bool typed_live = run->reader && g_str_equal(run->request->points, "-") && isatty(STDIN_FILENO);
    if (!run->info || !run->reader || typed_live)
        return 1;
    size_t rows = 1, width = run->graph->inputs + run->outputs;
    while (2 * rows * width <= (rows < FEWEST_BATCH_ROWS ? MOST_BATCH_VALUES : BATCH_VALUES))
        rows *= 2;
    return rows;
}

static void allocate_rows(Run *run) {
    Arena *arena = run->job->arena;
    size_t inputs = run->graph->inputs, outputs = run->outputs;
    run->capacity = batch_rows(run);
    run->x = run->info ? arena_alloc(arena, run->capacity * inputs, run->info->type)
                       : arena_rationals(arena, inputs);
    run->y = run->info ? arena_alloc(arena, run->capacity * outputs, run->info->type)
                       : arena_rationals(arena, outputs);
}

static bool stream_rows(Run *run) {
    g_autoptr(GError) error = NULL;
    allocate_rows(run);
    for (size_t count; read_rows(run, &count); run->total += count) {
        if (count == 0)
            return point_writer_finish(run->writer, &error) || job_fail(run->job, error);
        if (!(run->info ? evaluate_floats(run, count, &error) : evaluate_exactly(run, &error)))
            return job_fail(run->job, error);
    }
    return false;
}

static void warn_of_points(const Run *run) {
    Diagnostics *diagnostics = run->job->diagnostics;
    g_autofree char *doubt = run->reader ? point_reader_doubt(run->reader) : NULL;
    if (doubt)
        diagnostics_warning(diagnostics, NO_SPAN, "%s", doubt);
    if (run->total == 0)
        diagnostics_warning(diagnostics, NO_SPAN, "%s holds no points", run->request->points);
    if (run->outside > 0)
        diagnostics_warning(diagnostics, NO_SPAN,
                            "%zu of %zu point%s %s outside the domain, where no bound is promised; "
                            "the first is point %zu",
                            run->outside, run->total, run->total == 1 ? "" : "s",
                            run->outside == 1 ? "lies" : "lie", run->first_outside);
    if (run->undefined > 0)
        diagnostics_note(
            diagnostics, NO_SPAN,
            "%zu of those gave NaN: an input is missing, not finite, or too large to carry",
            run->undefined);
}

bool run_network(Job *job, const NamedNetwork *network, const RunRequest *request) {
    Run run = {
        .job = job, .graph = network->graph, .request = request, .type = request->prepare.io};
    g_autoptr(GError) error = NULL;
    g_autoptr(PointReader) reader = NULL;
    if (!request->at) {
        run.reader = reader = point_reader_open(request->points, run.graph->inputs, &error);
        if (!reader)
            return job_fail(job, error);
        point_reader_set_header(reader, request->header);
        outputs_protect(job->outputs, request->points);
    }
    FILE *stream = outputs_open(job->outputs, request->output, &error);
    if (!stream)
        return job_fail(job, error);
    job->point_by_point = request->at;
    if (!request->exact) {
        const Prepared *prepared = job_prepare(job, network, &request->prepare);
        if (prepared && request->jacobian)
            prepared = derivative_prepare(job, network, prepared);
        run.info = prepared ? job_load(job, network, prepared) : NULL;
        if (!run.info)
            return false;
        run.type = prepared->plan->io;
    } else if (request->jacobian) {
        run.jacobian = derivative_program(job, network);
        if (!run.jacobian)
            return false;
    }
    run.outputs = run.graph->outputs * (request->jacobian ? run.graph->inputs + 1 : 1);
    g_autoptr(PointWriter) writer =
        point_writer_new(stream, point_format_of(request->output), run.type, run.outputs);
    run.writer = writer;
    if (!stream_rows(&run))
        return false;
    pass_log_time(job->log, "evaluate");
    warn_of_points(&run);
    return true;
}
