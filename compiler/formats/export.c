// Before a network is handed to someone else's arithmetic, its layers are run as a runtime would
// run them, rounding after every operation, and compared with the exact evaluator.
#include "formats/export.h"

#include <float.h>
#include <math.h>

#include "formats/model_limits.h"
#include "formats/nnet/nnet.h"
#include "formats/onnx/onnx.h"
#include "graph/evaluate.h"
#include "graph/sample.h"
#include "numeric/floats.h"

enum { MOST_SAMPLES = 256, FEWEST_SAMPLES = 4, SAMPLED_WEIGHTS = 1 << 21, SAMPLE_SEED = 1 };

typedef struct {
    const Layers *layers;
    FloatType type;
    double **entries; // of each layer: its biases, then its nonzero weights
    size_t width, nonzeros;
} Rounded;

static const char *wider_type(FloatType type) {
    return type == FLOAT_F32 ? "use --io f64" : "build native code instead, as .o, .a or .so";
}

static bool check_size(const Layers *layers, const ExportOptions *options, GError **error) {
    double entries = 0;
    for (size_t k = 0; k < layers->count; k++)
        entries +=
            (double)layers->layers[k].map->rows * ((double)layers->layers[k].map->columns + 1);
    return entries <= MODEL_MAX_WEIGHTS ||
           FAIL(error, ERROR_LIMIT,
                "the network is too large for %s: its dense layers hold %.0f numbers, past the "
                "limit of %d; native code (.o, .a or .so) stores no zeros",
                options->format == EXPORT_ONNX ? "ONNX" : ".nnet", entries, MODEL_MAX_WEIGHTS);
}

static bool round_entry(const fmpq *entry, FloatType type, size_t layer, double *rounded,
                        GError **error) {
    *rounded = rational_to_float(entry, type, MPFR_RNDN);
    bool tiny = fabs(*rounded) < (type == FLOAT_F32 ? FLT_MIN : DBL_MIN);
    if (!isinf(*rounded) && (!tiny || rational_to_float(entry, type, MPFR_RNDD) ==
                                          rational_to_float(entry, type, MPFR_RNDU)))
        return true;
    return FAIL(error, ERROR_INPUT, "a weight of layer %zu, about 2^%ld, %s %s; %s", layer + 1,
                (long)rational_floor_log2(entry), tiny ? "underflows" : "overflows",
                float_name(type), wider_type(type));
}

static bool round_layers(Arena *arena, Rounded *rounded, GError **error) {
    rounded->entries = ARENA_NEW(arena, double *, rounded->layers->count);
    for (size_t k = 0; k < rounded->layers->count; k++) {
        const Affine *map = rounded->layers->layers[k].map;
        size_t count = map->rows + affine_nonzeros(map);
        rounded->entries[k] = ARENA_NEW(arena, double, count);
        rounded->width = MAX(rounded->width, MAX(map->rows, map->columns));
        rounded->nonzeros += count;
        for (size_t i = 0; i < count; i++)
            if (!round_entry(i < map->rows ? map->bias + i : map->weight + (i - map->rows),
                             rounded->type, k, rounded->entries[k] + i, error))
                return false;
    }
    return true;
}

static void activate(NeuronRun run, FloatType type, double *values) {
    if (run.activation == ACTIVATION_RELU) {
        for (size_t i = 0; i < run.count; i++)
            values[i] = values[i] < 0 ? 0 : values[i];
        return;
    }
    arb_ptr balls = _arb_vec_init(run.count);
    for (size_t i = 0; i < run.count; i++)
        arb_set_d(balls + i, values[i]);
    activation_enclose(run.activation, balls, run.count, 2 * DBL_MANT_DIG);
    for (size_t i = 0; i < run.count; i++)
        values[i] = float_round(type, arf_get_d(arb_midref(balls + i), ARF_RND_NEAR));
    _arb_vec_clear(balls, run.count);
}

// Gives the one of the two buffers that holds the outputs. A dense runtime multiplies by zeros too,
// so one overflow spoils the whole point, and then this gives NULL.
static const double *run_layers(const Rounded *rounded, double *x, double *y) {
    for (size_t k = 0; k < rounded->layers->count; k++) {
        const Layer *layer = rounded->layers->layers + k;
        const Affine *map = layer->map;
        const double *biases = rounded->entries[k], *weights = biases + map->rows;
        for (size_t row = 0; row < map->rows; row++) {
            double sum = 0;
            for (size_t i = map->row_start[row]; i < map->row_start[row + 1]; i++)
                sum = float_round(rounded->type,
                                  sum + float_round(rounded->type, weights[i] * x[map->column[i]]));
            y[row] = float_round(rounded->type, sum + biases[row]);
            if (!isfinite(y[row]))
                return NULL;
        }
        for (size_t i = 0, done = 0; i < layer->run_count; done += layer->runs[i++].count)
            activate(layer->runs[i], rounded->type, y + done);
        double *spare = x;
        x = y;
        y = spare;
    }
    return x;
}

// The largest error and the largest output at each point.
typedef struct {
    size_t count;
    double errors[MOST_SAMPLES], sizes[MOST_SAMPLES];
} Samples;

static bool sample_error(Arena *arena, const Graph *graph, const Rounded *rounded,
                         const Box *domain, Samples *samples, GError **error) {
    Sampler *sampler = sampler_new(arena, domain, rounded->type, SAMPLE_SEED);
    double *buffers = ARENA_NEW(arena, double, 2 * rounded->width);
    fmpq *x = arena_rationals(arena, graph->inputs), *y = arena_rationals(arena, graph->outputs);
    g_auto(Rational) gap = RATIONAL_ZERO;
    samples->count = CLAMP(SAMPLED_WEIGHTS / (rounded->nonzeros + 1), FEWEST_SAMPLES, MOST_SAMPLES);
    for (size_t sample = 0; sample < samples->count; sample++) {
        sampler_draw_exact(sampler, sample % 2 ? SAMPLE_NEAR_CORNER : SAMPLE_RANDOM, x);
        bool finite = true;
        for (size_t i = 0; finite && i < graph->inputs; i++) {
            buffers[i] = rational_to_float(x + i, rounded->type, MPFR_RNDN);
            finite = isfinite(buffers[i]);
            rational_set_double(x + i, finite ? buffers[i] : 0);
        }
        const double *outputs =
            finite ? run_layers(rounded, buffers, buffers + rounded->width) : NULL;
        if (!outputs)
            return FAIL(error, ERROR_INPUT, "the layers overflow %s on the domain; %s",
                        float_name(rounded->type), wider_type(rounded->type));
        if (!graph_evaluate(graph, y, x, NULL, error))
            return false;
        for (size_t i = 0; i < graph->outputs; i++) {
            rational_set_double(gap, outputs[i]);
            fmpq_sub(gap, gap, y + i);
            samples->errors[sample] = fmax(samples->errors[sample], fabs(rational_nearest(gap)));
            samples->sizes[sample] = fmax(samples->sizes[sample], fabs(outputs[i]));
        }
    }
    return true;
}

static double median_size(const Samples *samples) {
    double median = 0;
    for (size_t i = 0; i < samples->count; i++) {
        size_t smaller = 0;
        for (size_t k = 0; k < samples->count; k++)
            smaller += samples->sizes[k] < samples->sizes[i];
        median = 2 * smaller <= samples->count ? fmax(median, samples->sizes[i]) : median;
    }
    return median;
}

// A model has no tolerance of its own, but merged layers can lose what it kept beside a mask. It
// is not judged near corners, where its steps may lie.
static bool check_error(const Samples *samples, const ExportOptions *options, double *worst,
                        GError **error) {
    double past = 0, tolerance = 0, usual = median_size(samples);
    *worst = 0;
    for (size_t i = 0; i < samples->count; i++) {
        double allowed = options->tolerance    ? rational_nearest(options->tolerance)
                         : i % 2 || usual == 0 ? INFINITY
                                               : fmax(usual, samples->sizes[i]) / 1000;
        *worst = fmax(*worst, samples->errors[i]);
        if (samples->errors[i] > fmax(allowed, past)) {
            past = samples->errors[i];
            tolerance = allowed;
        }
    }
    return past == 0 ||
           FAIL(error, ERROR_INPUT,
                "run layer by layer in %s, the network is off by %.3g at a sampled point, past the "
                "tolerance of %.3g; %s, or accept the error with --tolerance",
                float_name(options->type), past, tolerance, wider_type(options->type));
}

GBytes *export_network(const Graph *graph, const ExportOptions *options, double *sampled_error,
                       GError **error) {
    if (options->format == EXPORT_NNET && graph->smooth) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT,
                    "a .nnet file holds only ReLUs, and this network has smooth activations; "
                    "write .onnx");
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    Rounded rounded = {.layers = graph_layers(arena, graph, LAYERS_MAX_ENTRIES, error),
                       .type = options->type};
    if (!rounded.layers) {
        g_prefix_error(error, "the network is too large to export: ");
        return NULL;
    }
    Samples samples = {0};
    if (!check_size(rounded.layers, options, error) || !round_layers(arena, &rounded, error) ||
        !sample_error(arena, graph, &rounded, options->domain, &samples, error) ||
        !check_error(&samples, options, sampled_error, error))
        return NULL;
    return options->format == EXPORT_ONNX ? onnx_write(rounded.layers, options)
                                          : nnet_write(rounded.layers, options);
}
