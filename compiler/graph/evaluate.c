// One recursive walk over rationals. In a smooth network each rational is the midpoint of a ball,
// and the walk is repeated at a higher precision until the outputs' radii are small enough.
#include "graph/evaluate.h"

// Keeps the frames of the recursion small.
#define NOT_INLINED __attribute__((noinline))

enum {
    DEFAULT_BITS = 160,
    GUARD_BITS = 64,
    AGREEMENT_BITS = 100,
    SMALLEST_EXPONENT = -(1 << 16), // smaller midpoints move into the radius
    STEPS_PER_NUMBER = 16,
};

typedef struct {
    fmpq *value;
    mag_ptr radius; // NULL in a ReLU network
    size_t count;
} Vector;

typedef struct {
    EvaluateOptions options;
    bool smooth;
    bool undefined; // some activation may be, at this precision
    slong precision;
    double steps;
    GError **error;
} GraphEvaluator;

static bool spend(GraphEvaluator *evaluator, double steps) {
    evaluator->steps += steps;
    return evaluator->steps <= (double)evaluator->options.max_steps ||
           FAIL(evaluator->error, ERROR_LIMIT,
                "the exact value of one point takes more than the limit of %" G_GUINT64_FORMAT
                " steps",
                evaluator->options.max_steps);
}

static void vector_clear(Vector *vector) {
    if (vector->value)
        _fmpq_vec_clear(vector->value, vector->count);
    if (vector->radius)
        _mag_vec_clear(vector->radius, vector->count);
    *vector = (Vector){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Vector, vector_clear)

// Makes `vector` hold `count` zeros.
static bool vector_reset(GraphEvaluator *evaluator, Vector *vector, size_t count) {
    vector_clear(vector);
    if (!spend(evaluator, STEPS_PER_NUMBER * ((double)count + 1)))
        return false;
    if (count)
        *vector =
            (Vector){_fmpq_vec_init(count), evaluator->smooth ? _mag_vec_init(count) : NULL, count};
    return true;
}

static Vector slice(Vector whole, size_t start, size_t count) {
    return (Vector){whole.value + start, whole.radius ? whole.radius + start : NULL, count};
}

static void vector_set(Vector to, Vector from) {
    for (size_t i = 0; i < to.count; i++) {
        fmpq_set(to.value + i, from.value + i);
        if (to.radius && from.radius)
            mag_set(to.radius + i, from.radius + i);
    }
}

static bool vectors_equal(Vector a, Vector b) {
    for (size_t i = 0; i < a.count; i++)
        if (!fmpq_equal(a.value + i, b.value + i) ||
            (a.radius && !mag_equal(a.radius + i, b.radius + i)))
            return false;
    return true;
}

static bool too_long(GraphEvaluator *evaluator) {
    return FAIL(evaluator->error, ERROR_LIMIT,
                "the exact value needs numbers past the limit of %d bits", GRAPH_MAX_NUMBER_BITS);
}

// Pays for `products` with the numbers of `x`, and for reducing `results` fractions.
static bool spend_arithmetic(GraphEvaluator *evaluator, Vector x, size_t products, size_t results) {
    flint_bitcnt_t bits = 0;
    for (size_t i = 0; i < x.count; i++)
        bits = MAX(bits, fmpq_height_bits(x.value + i));
    if (bits > GRAPH_MAX_NUMBER_BITS)
        return too_long(evaluator);
    double words = (double)bits / FLINT_BITS;
    return spend(evaluator, (double)products * (4 + words / 2) +
                                (double)results * (STEPS_PER_NUMBER + words * (4 + words / 32)));
}

static void magnitude_above(mag_t bound, const fmpq *value) {
    mag_set_fmpz(bound, fmpq_numref(value));
    mag_div_fmpz(bound, bound, fmpq_denref(value));
}

static NOT_INLINED bool apply_affine(GraphEvaluator *evaluator, const Affine *map, Vector y,
                                     Vector x) {
    if (!spend_arithmetic(evaluator, x, affine_nonzeros(map), map->rows))
        return false;
    affine_apply(map, y.value, x.value);
    if (!y.radius)
        return true;
    mag_t weight;
    mag_init(weight);
    for (size_t row = 0; row < map->rows; row++) {
        mag_zero(y.radius + row);
        for (size_t k = map->row_start[row]; k < map->row_start[row + 1]; k++) {
            if (mag_is_zero(x.radius + map->column[k]))
                continue;
            magnitude_above(weight, map->weight + k);
            mag_addmul(y.radius + row, weight, x.radius + map->column[k]);
        }
    }
    mag_clear(weight);
    return true;
}

static void apply_relu(Vector y) {
    mag_t distance;
    mag_init(distance);
    for (size_t i = 0; i < y.count; i++) {
        if (fmpq_sgn(y.value + i) >= 0)
            continue;
        if (y.radius) {
            magnitude_above(distance, y.value + i);
            mag_mul_2exp_si(distance, distance, -1);
            if (mag_cmp(y.radius + i, distance) < 0)
                mag_zero(y.radius + i);
        }
        fmpq_zero(y.value + i);
    }
    mag_clear(distance);
}

static void load_ball(const GraphEvaluator *evaluator, arb_t ball, Vector y, size_t i) {
    slong whole_bits = fmpq_is_zero(y.value + i) ? 0 : rational_floor_log2(y.value + i);
    arb_set_fmpq(ball, y.value + i, evaluator->precision + MAX(whole_bits, 0));
    arb_add_error_mag(ball, y.radius + i);
}

// What may be undefined gets an infinite radius, which no later step makes finite.
static bool store_ball(GraphEvaluator *evaluator, const Activation *activation, Vector y, size_t i,
                       arb_t ball) {
    bool undefined = mag_is_inf(y.radius + i) || (!activation->within_one && !arb_is_finite(ball));
    evaluator->undefined |= undefined;
    if (undefined)
        arb_zero_pm_inf(ball);
    else if (activation->within_one &&
             (!arb_is_finite(ball) || mag_cmp_2exp_si(arb_radref(ball), 0) > 0))
        arb_zero_pm_one(ball);
    if (arf_cmpabs_2exp_si(arb_midref(ball), GRAPH_MAX_NUMBER_BITS) > 0)
        return too_long(evaluator);
    if (arf_cmpabs_2exp_si(arb_midref(ball), SMALLEST_EXPONENT) < 0) {
        arb_get_mag(arb_radref(ball), ball);
        arf_zero(arb_midref(ball));
    }
    arf_get_fmpq(y.value + i, arb_midref(ball));
    mag_set(y.radius + i, arb_radref(ball));
    return true;
}

static bool apply_formula(GraphEvaluator *evaluator, const Activation *activation, Vector y) {
    g_autoptr(GPtrArray) nodes = expression_nodes(activation->formula);
    g_auto(Ball) ball = BALL_ZERO;
    bool within = spend_arithmetic(evaluator, y, 0, y.count * nodes->len);
    for (size_t i = 0; within && i < y.count; i++) {
        if (!mag_is_zero(y.radius + i)) {
            load_ball(evaluator, ball, y, i);
            expression_enclose(nodes, ball, ball, evaluator->precision);
        } else if (expression_value(nodes, y.value + i, ball, evaluator->precision)) {
            continue;
        }
        within = store_ball(evaluator, activation, y, i, ball);
    }
    return within;
}

static bool apply_smooth(GraphEvaluator *evaluator, const Activation *activation, Vector y) {
    if (!spend(evaluator, (double)y.count * (double)evaluator->precision))
        return false;
    if (activation->formula)
        return apply_formula(evaluator, activation, y);
    arb_ptr balls = _arb_vec_init(y.count);
    for (size_t i = 0; i < y.count; i++)
        load_ball(evaluator, balls + i, y, i);
    activation_enclose(activation, balls, y.count, evaluator->precision);
    bool within = true;
    for (size_t i = 0; within && i < y.count; i++)
        within = store_ball(evaluator, activation, y, i, balls + i);
    _arb_vec_clear(balls, y.count);
    return within;
}

static NOT_INLINED bool apply_activation(GraphEvaluator *evaluator, const Activation *activation,
                                         Vector y, Vector x) {
    vector_set(y, x);
    if (activation != ACTIVATION_RELU)
        return apply_smooth(evaluator, activation, y);
    apply_relu(y);
    return true;
}

static NOT_INLINED bool apply_factor(GraphEvaluator *evaluator, const fmpq *factor, Vector y) {
    if (!spend_arithmetic(evaluator, y, y.count, y.count))
        return false;
    mag_t bound;
    mag_init(bound);
    magnitude_above(bound, factor);
    for (size_t i = 0; i < y.count; i++) {
        fmpq_mul(y.value + i, y.value + i, factor);
        if (y.radius)
            mag_mul(y.radius + i, y.radius + i, bound);
    }
    mag_clear(bound);
    return true;
}

static NOT_INLINED bool apply_damping(GraphEvaluator *evaluator, uint64_t depth, Vector y) {
    if (depth > GRAPH_MAX_NUMBER_BITS)
        return too_long(evaluator);
    g_auto(Rational) factor = {{1, 1}};
    fmpq_div_2exp(factor, factor, depth);
    return apply_factor(evaluator, factor, y);
}

static bool walk(GraphEvaluator *evaluator, const Graph *graph, Vector y, Vector x);

static NOT_INLINED bool walk_chain(GraphEvaluator *evaluator, const Graph *graph, Vector y,
                                   Vector x) {
    bool repeated = graph->kind == GRAPH_REPEAT;
    uint64_t count = repeated ? graph->count : graph->part_count;
    g_auto(Vector) even = {0};
    g_auto(Vector) odd = {0};
    for (uint64_t i = 0; i < count; i++) {
        const Graph *part = graph->parts[repeated ? 0 : i];
        if (i + 1 == count)
            return walk(evaluator, part, y, x);
        Vector *next = i % 2 ? &odd : &even;
        if (next->count != part->outputs && !vector_reset(evaluator, next, part->outputs))
            return false;
        if (!walk(evaluator, part, *next, x))
            return false;
        if (repeated && vectors_equal(*next, x))
            break;
        x = *next;
    }
    vector_set(y, x);
    return true;
}

static NOT_INLINED bool walk_side_by_side(GraphEvaluator *evaluator, const Graph *graph, Vector y,
                                          Vector x) {
    bool copied = graph->kind == GRAPH_COPIES;
    uint64_t count = copied ? graph->count : graph->part_count;
    size_t input = 0, output = 0;
    for (uint64_t i = 0; i < count; i++) {
        const Graph *part = graph->parts[copied ? 0 : i];
        if (!walk(evaluator, part, slice(y, output, part->outputs), slice(x, input, part->inputs)))
            return false;
        input += graph->kind == GRAPH_MERGE ? 0 : part->inputs;
        output += part->outputs;
    }
    return true;
}

static NOT_INLINED bool walk_sum(GraphEvaluator *evaluator, const Graph *graph, Vector y,
                                 Vector x) {
    g_auto(Vector) term = {0};
    if (!vector_reset(evaluator, &term, y.count) || !walk(evaluator, graph->parts[0], y, x))
        return false;
    for (size_t k = 1; k < graph->part_count; k++) {
        if (!walk(evaluator, graph->parts[k], term, x) ||
            !spend_arithmetic(evaluator, term, 0, y.count))
            return false;
        for (size_t i = 0; i < y.count; i++) {
            fmpq_add(y.value + i, y.value + i, term.value + i);
            if (y.radius)
                mag_add(y.radius + i, y.radius + i, term.radius + i);
        }
    }
    return true;
}

static bool walk(GraphEvaluator *evaluator, const Graph *graph, Vector y, Vector x) {
    if (!spend(evaluator, 4 + (double)y.count))
        return false;
    switch (graph->kind) {
    case GRAPH_AFFINE:
        return apply_affine(evaluator, graph->affine, y, x);
    case GRAPH_ACTIVATION:
        return apply_activation(evaluator, graph->activation, y, x);
    case GRAPH_COMPOSE:
    case GRAPH_REPEAT:
        return walk_chain(evaluator, graph, y, x);
    case GRAPH_PARALLEL:
    case GRAPH_MERGE:
    case GRAPH_COPIES:
        return walk_side_by_side(evaluator, graph, y, x);
    case GRAPH_SUM:
        return walk_sum(evaluator, graph, y, x);
    case GRAPH_SCALE:
        return walk(evaluator, graph->parts[0], y, x) && apply_factor(evaluator, graph->factor, y);
    case GRAPH_DAMP:
        return walk(evaluator, graph->parts[0], y, x) && apply_damping(evaluator, graph->depth, y);
    case GRAPH_LABEL:
        if (evaluator->options.visit)
            evaluator->options.visit(evaluator->options.data, graph, x.value);
        return walk(evaluator, graph->parts[0], y, x);
    }
    g_assert_not_reached();
}

// Whether each output is accurate. At the last precision, one that is merely tiny becomes zero.
static bool settle(Vector y, slong bits, bool last) {
    for (size_t i = 0; y.radius && i < y.count; i++) {
        mag_srcptr radius = y.radius + i;
        if (mag_is_zero(radius) ||
            (!fmpq_is_zero(y.value + i) &&
             mag_cmp_2exp_si(radius, rational_floor_log2(y.value + i) - bits - 1) < 0))
            continue;
        if (!last || mag_cmp_2exp_si(radius, -EVALUATE_MAX_PRECISION / 2) > 0)
            return false;
        fmpq_zero(y.value + i);
    }
    return true;
}

bool graph_evaluate(const Graph *graph, fmpq *y, const fmpq *x, const EvaluateOptions *options,
                    GError **error) {
    if (!graph_check_nesting(graph, error))
        return false;
    GraphEvaluator evaluator = {.smooth = graph->smooth, .error = error};
    if (options)
        evaluator.options = *options;
    if (!evaluator.options.max_steps)
        evaluator.options.max_steps = EVALUATE_MAX_STEPS;
    slong bits = evaluator.options.bits ? evaluator.options.bits : DEFAULT_BITS;

    g_auto(Vector) input = {0};
    g_auto(Vector) output = {0};
    if (!vector_reset(&evaluator, &input, graph->inputs) ||
        !vector_reset(&evaluator, &output, graph->outputs))
        return false;
    vector_set(input, (Vector){(fmpq *)x, NULL, graph->inputs});
    for (evaluator.precision = bits + GUARD_BITS;; evaluator.precision *= 4) {
        bool last = evaluator.precision >= EVALUATE_MAX_PRECISION;
        evaluator.undefined = false;
        if (!walk(&evaluator, graph, output, input))
            return false;
        if (settle(output, bits, last))
            break;
        if (last && evaluator.undefined)
            return FAIL(error, ERROR_INPUT,
                        "an activation is undefined at this point, or too near a pole to tell");
        if (last)
            return FAIL(error, ERROR_LIMIT,
                        "the smooth activations need more than the limit of %d bits at this point",
                        EVALUATE_MAX_PRECISION);
        evaluator.options.visit = NULL;
    }
    vector_set((Vector){y, NULL, graph->outputs}, output);
    return true;
}

bool graph_values_agree(const fmpq *value, const fmpq *reference) {
    g_auto(Rational) gap = RATIONAL_ZERO;
    fmpq_sub(gap, value, reference);
    slong scale = fmpq_is_zero(reference) ? 0 : MAX(0, rational_floor_log2(reference));
    return fmpq_is_zero(gap) || rational_floor_log2(gap) < scale - AGREEMENT_BITS;
}
