// Runs the network as written at a few points at once. Beside its values, each wire carries the
// variance of its rounding error, and the error that the claims before it allow it.
#include "contract/demand.h"

#include <float.h>
#include <math.h>

#include "graph/sample.h"
#include "graph/walk.h"
#include "numeric/floats.h"

enum {
    POINTS = 16,
    SWAMPING_FACTOR = 1 << 16,
    MOST_WIRES = 1 << 18,
    MOST_STEPS = 1 << 27,
    CONSTRUCTED_STEP = 64, // a model is followed to the end of its own limits, a construction less
};

typedef struct {
    double value[POINTS], variance[POINTS], allowed;
} Wire;

typedef struct {
    double epsilon;
    GRand *random;
    uint64_t steps;
    bool in_model;
} DemandWalk;

static void follow(DemandWalk *walk, const Graph *graph, const Wire *in, Wire *out);

static double square(double x) {
    return x * x;
}

static double size_of(const Wire *wire) {
    double size = 0;
    for (size_t p = 0; p < POINTS; p++)
        size = fmax(size, fabs(wire->value[p]));
    return size;
}

// Each term of a constructed sum keeps its own allowance; a model's many small weights add up.
static void add_term(const DemandWalk *walk, Wire *sum, double weight, const Wire *term) {
    double rounding = walk->in_model ? 0 : walk->epsilon;
    for (size_t p = 0; p < POINTS; p++) {
        sum->value[p] += weight * term->value[p];
        sum->variance[p] +=
            square(weight) * (term->variance[p] + square(rounding * term->value[p]));
    }
    double allowed = fabs(weight) * term->allowed;
    if (isfinite(allowed))
        sum->allowed = walk->in_model && isfinite(sum->allowed) ? sum->allowed + allowed
                                                                : fmin(sum->allowed, allowed);
}

// The dither keeps folds from shifting out all of a value's bits, which would leave only zeros.
static void follow_affine(DemandWalk *walk, const Affine *map, const Wire *in, Wire *out) {
    for (size_t row = 0; row < map->rows; row++) {
        out[row] = (Wire){.allowed = INFINITY};
        for (size_t i = map->row_start[row]; i < map->row_start[row + 1]; i++)
            add_term(walk, &out[row], rational_nearest(&map->weight[i]), &in[map->column[i]]);
        double bias = rational_nearest(&map->bias[row]);
        double dither = 1 + 4 * DBL_EPSILON * g_rand_double_range(walk->random, -1, 1);
        for (size_t p = 0; p < POINTS; p++)
            out[row].value[p] = (out[row].value[p] + bias) * dither;
    }
    walk->steps += affine_nonzeros(map) * (walk->in_model ? 1 : CONSTRUCTED_STEP);
}

static void follow_softmax(size_t count, size_t p, const Wire *in, Wire *out) {
    double largest = -INFINITY, total = 0, variance = 0;
    for (size_t i = 0; i < count; i++) {
        largest = fmax(largest, in[i].value[p]);
        variance = fmax(variance, in[i].variance[p]);
    }
    for (size_t i = 0; i < count; i++)
        total += exp(in[i].value[p] - largest);
    for (size_t i = 0; i < count; i++) {
        out[i].value[p] = exp(in[i].value[p] - largest) / total;
        out[i].variance[p] = square(out[i].value[p]) * variance;
    }
}

// The slope is that of a short chord. Where either is undefined, the neuron counts as off.
static double follow_formula(const Activation *activation, double z, double *slope) {
    const double step = 0x1p-20 * fmax(fabs(z), 1);
    arb_ptr ends = _arb_vec_init(2);
    arb_set_d(ends, z);
    arb_set_d(ends + 1, z + step);
    activation_enclose(activation, ends, 2, DBL_MANT_DIG);
    double y = arf_get_d(arb_midref(ends), ARF_RND_NEAR);
    *slope = (arf_get_d(arb_midref(ends + 1), ARF_RND_NEAR) - y) / step;
    _arb_vec_clear(ends, 2);
    bool defined = isfinite(*slope);
    *slope = defined ? *slope : 0;
    return defined ? y : 0;
}

static void follow_neuron(const Activation *activation, size_t p, Wire *wire) {
    double z = wire->value[p], y, slope;
    if (activation == ACTIVATION_RELU) {
        y = z < 0 ? 0 : z;
        slope = z > 0 || square(z) <= wire->variance[p];
    } else if (activation == ACTIVATION_TANH) {
        y = tanh(z);
        slope = 1 - square(y);
    } else if (activation == ACTIVATION_SIGMOID) {
        y = 1 / (1 + exp(-z));
        slope = y * (1 - y);
    } else {
        y = follow_formula(activation, z, &slope);
    }
    wire->value[p] = y;
    wire->variance[p] *= square(slope);
}

// A constructed neuron that is off at every point may be on elsewhere, so it passes its error on.
static void follow_activation(const DemandWalk *walk, const Graph *graph, const Wire *in,
                              Wire *out) {
    memcpy(out, in, graph->inputs * sizeof(Wire));
    for (size_t p = 0; p < POINTS; p++)
        if (graph->activation == ACTIVATION_SOFTMAX)
            follow_softmax(graph->inputs, p, in, out);
        else
            for (size_t i = 0; i < graph->inputs; i++)
                follow_neuron(graph->activation, p, &out[i]);
    for (size_t i = 0; !walk->in_model && i < graph->inputs; i++)
        if (size_of(&out[i]) == 0)
            memcpy(out[i].variance, in[i].variance, sizeof in[i].variance);
}

// A part that is not followed gives values of size 1, and passes on the worst that it is given.
static void pass_over(DemandWalk *walk, const Graph *graph, Wire own, const Wire *in, Wire *out) {
    for (size_t i = 0; i < graph->inputs; i++) {
        own.allowed = fmin(own.allowed, in[i].allowed);
        for (size_t p = 0; p < POINTS; p++)
            own.variance[p] = fmax(own.variance[p], in[i].variance[p]);
    }
    for (size_t j = 0; j < graph->outputs; j++) {
        out[j] = own;
        for (size_t p = 0; p < POINTS; p++)
            out[j].value[p] = g_rand_double_range(walk->random, -1, 1);
    }
}

static void give_up(DemandWalk *walk, const Graph *graph, const Wire *in, Wire *out) {
    pass_over(walk, graph, (Wire){.variance = {INFINITY}, .allowed = INFINITY}, in, out);
}

// A model counts as one step, which rounds each output once.
static void follow_model(DemandWalk *walk, const Graph *model, const Wire *in, Wire *out) {
    walk->in_model = true;
    follow(walk, model, in, out);
    walk->in_model = false;
    for (size_t j = 0; j < model->outputs; j++) {
        double variance = square(walk->epsilon * size_of(&out[j]));
        for (size_t p = 0; p < POINTS; p++)
            out[j].variance[p] += variance;
    }
}

static void follow_label(DemandWalk *walk, const Graph *graph, const Wire *in, Wire *out) {
    const Claim *claim = graph->label->claim;
    if (claim && fmpq_sgn(claim->within) > 0)
        pass_over(walk, graph,
                  (Wire){.allowed = rational_nearest(claim->within) / DEMAND_CLAIM_PARTS}, in, out);
    else if (graph->label->loaded && !walk->in_model)
        follow_model(walk, graph->parts[0], in, out);
    else
        follow(walk, graph->parts[0], in, out);
}

static bool follow_part(void *walk, const Graph *part, const void *in, void *out) {
    follow(walk, part, in, out);
    return true;
}

static bool follow_round(void *walk, const Graph *part, const void *in, void *out) {
    return ((DemandWalk *)walk)->steps <= MOST_STEPS && follow_part(walk, part, in, out);
}

static void follow_parts(DemandWalk *walk, const Graph *graph, const Wire *in, Wire *out) {
    bool fits = true;
    for (size_t i = 0; i < graph->part_count; i++)
        fits &= graph->parts[i]->outputs <= MOST_WIRES;
    GraphStep *step = graph->kind == GRAPH_REPEAT ? follow_round : follow_part;
    if (!fits || !graph_walk_parts(graph, sizeof *in, step, walk, in, out))
        give_up(walk, graph, in, out);
}

// A scaled or damped part is a sum of one term.
static void follow_sum(DemandWalk *walk, const Graph *graph, const Wire *in, Wire *out) {
    double factor = graph->kind == GRAPH_SCALE  ? rational_nearest(graph->factor)
                    : graph->kind == GRAPH_DAMP ? exp2(-(double)graph->depth)
                                                : 1;
    for (size_t j = 0; j < graph->outputs; j++)
        out[j] = (Wire){.allowed = INFINITY};
    g_autofree Wire *terms = g_new(Wire, graph->outputs);
    for (size_t i = 0; i < graph->part_count; i++) {
        follow(walk, graph->parts[i], in, terms);
        for (size_t j = 0; j < graph->outputs; j++)
            add_term(walk, &out[j], factor, &terms[j]);
    }
}

// Past the budget, only what scales the outputs is still followed.
static void follow(DemandWalk *walk, const Graph *graph, const Wire *in, Wire *out) {
    walk->steps += (graph->inputs + graph->outputs) * (walk->in_model ? 1 : CONSTRUCTED_STEP);
    bool scales = graph->kind == GRAPH_AFFINE || graph->kind == GRAPH_SCALE;
    if (graph->kind == GRAPH_LABEL)
        follow_label(walk, graph, in, out);
    else if (walk->steps > MOST_STEPS && !scales)
        give_up(walk, graph, in, out);
    else if (graph->kind == GRAPH_AFFINE)
        follow_affine(walk, graph->affine, in, out);
    else if (graph->kind == GRAPH_ACTIVATION)
        follow_activation(walk, graph, in, out);
    else if (graph->kind == GRAPH_SUM || graph->kind == GRAPH_SCALE || graph->kind == GRAPH_DAMP)
        follow_sum(walk, graph, in, out);
    else
        follow_parts(walk, graph, in, out);
}

// The largest value that its error swamps, as where a small chaotic term is all that a sum has
// left. What only cancels is no such value: it comes out as large as its error in double, or as
// zero.
static double swamped_size(double epsilon, const Wire *output) {
    double size = 0, margin = SWAMPING_FACTOR * epsilon / DBL_EPSILON;
    for (size_t p = 0; p < POINTS; p++)
        if (output->variance[p] > square(margin * output->value[p]))
            size = fmax(size, fabs(output->value[p]));
    return size;
}

static void note_output(Demand *demand, double epsilon, const Wire *output) {
    // An output that is zero at every point has no known size, and only a gross error counts.
    double size = size_of(output), most = size > 0 ? epsilon * square(size) : 1;
    double swamped = swamped_size(epsilon, output);
    if (swamped > 0)
        demand->fragile_size = fmin(demand->fragile_size, fmin(swamped, 1));
    demand->by_claims = fmin(demand->by_claims, output->allowed);
    for (size_t p = 0; p < POINTS; p++)
        if (!(output->variance[p] <= most) || isinf(size))
            demand->fragile_size = fmin(demand->fragile_size, size > 0 ? fmin(size, 1) : 1);
}

Demand demand_estimate(const Graph *graph, const Box *domain, FloatType io) {
    if (MAX(graph->inputs, graph->outputs) > MOST_WIRES)
        return (Demand){INFINITY, 1};
    g_autoptr(Arena) arena = arena_new();
    Sampler *sampler = sampler_new(arena, domain, io, 0);
    double *x = ARENA_NEW(arena, double, graph->inputs);
    Wire *in = ARENA_NEW(arena, Wire, graph->inputs), *out = ARENA_NEW(arena, Wire, graph->outputs);
    for (size_t p = 0; p < POINTS; p++) {
        sampler_draw(sampler, p < 2 ? SAMPLE_CORNER : SAMPLE_RANDOM, x);
        for (size_t i = 0; i < graph->inputs; i++) {
            in[i].value[p] = x[i];
            in[i].allowed = INFINITY;
        }
    }
    DemandWalk walk = {.epsilon = io == FLOAT_F32 ? FLT_EPSILON : DBL_EPSILON,
                       .random = sampler->random};
    follow(&walk, graph, in, out);
    Demand demand = {INFINITY, INFINITY};
    for (size_t j = 0; j < graph->outputs; j++)
        note_output(&demand, walk.epsilon, &out[j]);
    return demand;
}
