// The guarantee: no point of the domain breaks the proved bound, in any arithmetic or CPU variant.
// NNC_TEST_ROUNDS multiplies the number of random programs.
#include <math.h>

#include "analysis/quantized.h"
#include "analysis/real_map.h"
#include "analysis/rounding.h"
#include "formats/onnx/onnx.h"
#include "graph/sample.h"
#include "ir/interpret.h"
#include "numeric/exact.h"
#include "numeric/floats.h"
#include "optimize/optimize.h"
#include "support/harsh_ir.h"
#include "support/judge.h"
#include "support/onnx_text.h"
#include "support/random_ir.h"
#include "support/testing.h"
#include "verify/extent.h"

typedef struct {
    FloatType io;
    const char *precision;
    double tolerance;
} Setting;

static const char *const variants[] = {"sse2", "avx2", "avx512"};

static unsigned rounds(void) {
    const char *text = g_getenv("NNC_TEST_ROUNDS");
    return text ? (unsigned)g_ascii_strtoull(text, NULL, 10) : 1;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The plan's bound, or the better one of an interval Jacobian.
static double best_bound(const IrProgram *program, const Plan *plan) {
    g_autoptr(Arena) arena = arena_new();
    return extent_of_rounding(arena, program, plan, &(DecideOptions){.most_steps = 500000});
}

static void check_random_programs(const char *title, const Setting *settings, size_t count,
                                  unsigned turns, bool floating) {
    turns *= rounds();
    static const double domains[][2] = {{-2, 2}, {0.1, 0.9}, {-300, 7}, {-1e-3, 1e-3}, {5, 5.01}};
    g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(double));
    for (unsigned turn = 0; turn < turns; turn++) {
        g_autoptr(Arena) arena = arena_new();
        RandomIr shape = {.inputs = 1 + turn % 3,
                          .outputs = 1 + turn % 2,
                          .instructions = 1 + turn % 11,
                          .widest = turn % 4 ? 0 : 5,
                          .shapes = turn % 2,
                          .smooth = turn % 3 == 0 || floating,
                          .floating = floating,
                          .jumps = floating && turn % 2};
        const IrProgram *program = random_ir_program(arena, turn, shape);
        const Box *domain =
            judge_box(arena, shape.inputs, domains[turn % 5][0], domains[turn % 5][1]);
        Setting setting = settings[turn / 3 % count];
        const Plan *plan =
            judge_plan(arena, program, domain, setting.io, setting.precision, setting.tolerance);
        const struct nn_info *info = judge_load(arena, program, plan, variants[turn % 3]);
        double worst = judge_domain(info, program, domain, 40);
        if (!(worst <= best_bound(program, plan) && plan->rounding_bound <= setting.tolerance))
            fail_msg("turn %u in %s: error %g, bound %g", turn, plan_arithmetic_name(arena, plan),
                     worst, plan->rounding_bound);
        double ratio = plan->rounding_bound / worst;
        if (worst > 0)
            g_array_append_val(ratios, ratio);
    }
    assert_true(ratios->len >= turns / 4);
    g_array_sort(ratios, compare_doubles);
    const double *sorted = (const double *)ratios->data;
    print_message("%s: bound / worst error is least %.3g, median %.3g, most %.3g (%u programs)\n",
                  title, sorted[0], sorted[ratios->len / 2], sorted[ratios->len - 1], ratios->len);
}

static void floating_point_keeps_its_bound(void **state) {
    (void)state;
    static const Setting settings[] = {
        {FLOAT_F64, "f32", 1e3}, {FLOAT_F64, "f64", 1e-6}, {FLOAT_F32, "f32", 1e3}};
    check_random_programs("floating point", settings, G_N_ELEMENTS(settings), 36, false);
}

static void formulas_keep_their_bound(void **state) {
    (void)state;
    static const Setting settings[] = {{FLOAT_F64, "f32", 1e9}, {FLOAT_F64, "f64", 1e9}};
    check_random_programs("formulas", settings, G_N_ELEMENTS(settings), 48, true);
}

static void fixed_point_keeps_its_bound(void **state) {
    (void)state;
    static const Setting settings[] = {{FLOAT_F64, "12", INFINITY}, {FLOAT_F64, "auto", 1e-20},
                                       {FLOAT_F32, "16", INFINITY}, {FLOAT_F64, "45", 1},
                                       {FLOAT_F32, "auto", 1e-30},  {FLOAT_F64, "600", 1e-150}};
    check_random_programs("fixed point", settings, G_N_ELEMENTS(settings), 24, false);
}

// A finite bound also promises that nothing overflows up to the guard's limit.
static void harsh_programs_keep_their_bounds(void **state) {
    (void)state;
    static const int spreads[] = {12, 40, 135};
    static const char *const precisions[] = {"f32", "f32", "24", "f32", "auto"};
    unsigned judged = 0, turns = 40 * rounds();
    for (unsigned turn = 0; turn < turns; turn++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = harsh_ir_program(arena, turn, 1 + turn % 4, spreads[turn % 3]);
        double radius = ldexp(1, turn % 7 == 0 ? -125 : turn % 7 == 1 ? 30 : 1);
        const Box *domain = judge_box(arena, 2, turn % 11 < 3 ? radius / 3 : -radius, radius);
        const Plan *plan =
            judge_plan(arena, program, domain, FLOAT_F64, precisions[turn % 5], 1e-25);
        if (isinf(plan->rounding_bound))
            continue;
        const struct nn_info *info = judge_load(arena, program, plan, variants[turn / 3 % 3]);
        double worst = judge_domain(info, program, domain, 60);
        double limit = plan->input_limit;
        double far = judge_domain(info, program, judge_box(arena, 2, -limit, limit), 10);
        if (!(worst <= best_bound(program, plan)) || !isfinite(far))
            fail_msg("turn %u: error %g, bound %g, far out %g", turn, worst, plan->rounding_bound,
                     far);
        judged++;
    }
    assert_true(judged > turns / 2);
}

enum { LAYER_ROWS = 49, LAYER_COLUMNS = 131 };

// Rows and columns are scaled by up to 2^±spread. The first rows are the extremes of the integers:
// empty, one weight, and all the same.
static const IrProgram *harsh_layer(Arena *arena, GRand *rand, int spread, int shift) {
    AffineBuilder *map = affine_builder_new(LAYER_COLUMNS);
    g_auto(Rational) weight = RATIONAL_ZERO;
    IrValue values[LAYER_COLUMNS + LAYER_ROWS];
    for (int i = 0; i < LAYER_ROWS; i++) {
        int bits = shift + g_rand_int_range(rand, -spread, spread + 1) / 4;
        for (int j = 0; j < (i < 2 ? i : LAYER_COLUMNS); j++) {
            fmpq_set_si(weight, i < 3 ? 1 : g_rand_int_range(rand, -999, 1000), 999);
            rational_shift(weight, weight, bits + j * 37 % (2 * spread + 1) - spread);
            affine_builder_add(map, j, weight);
        }
        affine_builder_end_row(map, i % 2 ? weight : NULL);
    }
    for (IrValue i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = i;
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, LAYER_COLUMNS);
    ir_append(builder, (IrInstruction){IR_DENSE, .operand_count = LAYER_COLUMNS, values,
                                       .dense = {.map = affine_builder_finish(map, arena)}});
    ir_end_function(builder, values + LAYER_COLUMNS, LAYER_ROWS);
    return ir_finish(builder);
}

// Points along a row of integers, where Cauchy-Schwarz is met; with one operand; and with none.
// They shrink slowly, so that n comes as close to their norm as it can.
static double judge_aligned(const struct nn_info *info, const IrProgram *program,
                            const Plan *plan) {
    enum { POINTS = 40 };
    const QuantizedMap *map = quantized_map(plan, ir_entry(program)->instructions->dense.map);
    double x[POINTS][LAYER_COLUMNS];
    for (size_t p = 0; p < POINTS; p++)
        for (size_t j = 0; j < LAYER_COLUMNS; j++) {
            double share = map->weights[p % 4 * LAYER_COLUMNS + j] / 32768.0;
            double t = share * plan->high[j] * exp2((double)p / -POINTS);
            x[p][j] = CLAMP(map->centers[j] + t / map->scales[j], plan->low[j], plan->high[j]);
        }
    return judge_rows(info, program, *x, POINTS);
}

static void quantized_layers_keep_their_bounds(void **state) {
    (void)state;
    static const char *const kernels[] = {"scalar", "sse2", "avx2", "avx512", "zen"};
    static const double domains[][2] = {{-1, 1},         {1000, 1001},    {-0x1p-130, 0x1p-130},
                                        {-1e-14, 1e-14}, {-1e-20, 1e-19}, {-1e17, 1e17},
                                        {0, 255}};
    static const int spreads[] = {0, 0, 5, 30}, shifts[] = {0, -110, 10};
    for (unsigned turn = 0; turn < 21 * rounds(); turn++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) rand = g_rand_new_with_seed(turn);
        const IrProgram *program = harsh_layer(arena, rand, spreads[turn % 4], shifts[turn % 3]);
        const Box *domain =
            judge_box(arena, LAYER_COLUMNS, domains[turn % 7][0], domains[turn % 7][1]);
        const Plan *plan = judge_plan(arena, program, domain, turn / 4 % 2 ? FLOAT_F64 : FLOAT_F32,
                                      "i16", INFINITY);
        assert_true(plan->arithmetic == ARITHMETIC_I16 && isfinite(plan->rounding_bound));
        const struct nn_info *info = judge_load(arena, program, plan, kernels[turn % 5]);
        double worst =
            fmax(judge_domain(info, program, domain, 20), judge_aligned(info, program, plan));
        double limit = plan->input_limit;
        double far = judge_domain(info, program, judge_box(arena, LAYER_COLUMNS, -limit, limit), 6);
        if (!(worst <= best_bound(program, plan)) || !isfinite(far))
            fail_msg("turn %u: error %g, bound %g, far out %g", turn, worst, plan->rounding_bound,
                     far);
    }
}

// On small boxes the interval Jacobian gives the better bound.
static void quantized_networks_keep_their_bounds(void **state) {
    (void)state;
    static const double domains[][2] = {{-1, 1}, {0.1, 0.2}, {-0.01, 0.01}, {30, 30.001}};
    for (unsigned turn = 0; turn < 4 * rounds(); turn++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program =
            random_ir_layers(arena, turn, (uint32_t[]){turn % 3 ? 64 : 2, 64, 70, 2}, 4, turn % 2);
        const Box *domain = judge_box(arena, ir_entry(program)->input_count, domains[turn % 4][0],
                                      domains[turn % 4][1]);
        const Plan *plan = judge_plan(arena, program, domain, FLOAT_F32, "i16", INFINITY);
        double worst = judge_domain(judge_load(arena, program, plan, NULL), program, domain, 40);
        if (!(plan->arithmetic == ARITHMETIC_I16 && worst <= best_bound(program, plan)))
            fail_msg("turn %u: error %g, bound %g", turn, worst, best_bound(program, plan));
    }
}

// Each operand lies nearly half a step from its integer, on the side that a row's weight makes the
// most of, and has the sign of that weight's own error. Little of the bound is then to spare.
static void the_quantized_lemma_is_nearly_met(void **state) {
    (void)state;
    enum { SIDE = 96 };
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program = random_ir_layers(arena, 1, (uint32_t[]){SIDE, SIDE}, 2, false);
    const Plan *plan =
        judge_plan(arena, program, judge_box(arena, SIDE, -1, 1), FLOAT_F32, "i16", 1);
    const Affine *exact = ir_entry(program)->instructions->dense.map;
    const QuantizedMap *map = quantized_map(plan, exact);
    double *x = ARENA_NEW(arena, double, (size_t)SIDE *SIDE);
    double step = 8 * (1 + (SIDE * 0.99 * 0.99 / 64 - 1) / 2) / QUANTIZED_NORM;
    for (size_t i = 0; i < SIDE; i++)
        for (size_t k = exact->row_start[i]; k < exact->row_start[i + 1]; k++) {
            size_t at = i * SIDE + exact->column[k];
            double whole = map->weights[at] * map->units[i] * QUANTIZED_NORM;
            double side = copysign(0.99, whole - rational_nearest(exact->weight + k));
            x[at] = (round(side / step) - copysign(0.4, whole)) * step;
        }
    double worst = judge_rows(judge_load(arena, program, plan, NULL), program, x, SIDE);
    print_message("i16: bound / worst error is %.3g\n", plan->rounding_bound / worst);
    assert_true(worst <= best_bound(program, plan) && plan->rounding_bound < 1.6 * worst);
}

static IrValue append_sum(Arena *arena, IrBuilder *builder, const IrValue *operands,
                          const int *numerators, uint32_t count, int denominator) {
    fmpq *weights = arena_rationals(arena, count);
    for (uint32_t i = 0; i < count; i++)
        fmpq_set_si(&weights[i], numerators[i], denominator);
    return ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                              .operand_count = count,
                                              .operands = operands,
                                              .linear = {weights, EXACT_ZERO}});
}

// (xy)z, each product from three chords on operands divided by `divisor`.
static const IrProgram *two_products(Arena *arena, int divisor, slong grid) {
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 3);
    IrValue product = 0;
    for (IrValue next = 1; next < 3; next++) {
        IrValue v[3] = {append_sum(arena, builder, &product, (int[]){1}, 1, divisor),
                        append_sum(arena, builder, &next, (int[]){1}, 1, divisor)};
        v[2] = append_sum(arena, builder, v, (int[]){1, 1}, 2, 1);
        for (size_t i = 0; i < 3; i++)
            v[i] = ir_append(builder, (IrInstruction){.op = IR_CHORD,
                                                      .operand_count = 1,
                                                      .operands = &v[i],
                                                      .chord = {grid, EXACT_ONE}});
        int square = divisor * divisor;
        product = append_sum(arena, builder, v, (int[]){-square, -square, square}, 3, 2);
    }
    ir_end_function(builder, &product, 1);
    return ir_finish(builder);
}

// The chords are coarse or fine, and their operands within the limit, at it, or past it.
static void products_keep_their_bounds_and_ranges(void **state) {
    (void)state;
    static const double domains[][2] = {{-1, 1}, {0.5, 1.5}, {-0.01, 0.02}};
    for (unsigned turn = 0; turn < 12 * rounds(); turn++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program =
            two_products(arena, 2 + (int)turn % 5, -1 - 7 * (slong)(turn % 4));
        const Box *domain = judge_box(arena, 3, domains[turn % 3][0], domains[turn % 3][1]);
        const Plan *plan =
            judge_plan(arena, program, domain, FLOAT_F64, turn / 3 % 2 ? "f32" : "30", 1);
        double worst = judge_domain(judge_load(arena, program, plan, NULL), program, domain, 200);
        assert_true(0 < worst && worst <= plan->rounding_bound);
        fmpq *y = arena_rationals(arena, 1);
        for (int high = 0; high < 2; high++) {
            fmpq *corner = arena_rationals(arena, domain->count);
            for (size_t i = 0; i < domain->count; i++)
                fmpq_set(&corner[i], high ? domain->sides[i].high : domain->sides[i].low);
            ir_interpret(program, NULL, y, corner);
            assert_true(plan->output_low[0] <= rational_to_float(y, FLOAT_F64, MPFR_RNDD));
            assert_true(plan->output_high[0] >= rational_to_float(y, FLOAT_F64, MPFR_RNDU));
        }
    }
    g_autoptr(Arena) arena = arena_new();
    const Plan *plan = judge_plan(arena, two_products(arena, 2, -20), judge_box(arena, 3, -1, 1),
                                  FLOAT_F64, "f64", 1);
    assert_true(plan->output_high[0] < 1.001 && plan->output_low[0] > -1.001);
}

// The nodes lead from z, a layer on three inputs, to y.
static const IrProgram *model_program(Arena *arena, const char *nodes) {
    g_autoptr(GBytes) bytes = onnx_from_text(arena_printf(
        arena,
        "opset 23; input x [1,3]; float w [3,3] 1.1 0.3 -0.2 -0.1 0.9 0.5 0.2 0 0.9;"
        "float ones [3] 1 1 1; float small [] 1e-12; int last [1] 1; z = MatMul x w; %s; output y",
        nodes));
    Graphs *graphs = graphs_new(arena);
    Label *label = arena_copy(arena, &(Label){.name = "model", .loaded = true}, 1, sizeof *label);
    g_autoptr(GError) error = NULL;
    const Graph *graph = onnx_read(graphs, bytes, ".", (LoadOptions){0}, NULL, label, &error);
    if (!graph)
        fail_msg("%s", error->message);
    return optimize_graph(arena, graph_label(graphs, graph, label), NULL, NULL);
}

// Gives the largest size that either engine allows an output.
static double check_ranges(Arena *arena, const IrProgram *program, const Plan *plan,
                           const Box *domain) {
    size_t count = ir_entry(program)->output_count;
    Plan blank = *plan;
    blank.output_low = ARENA_NEW(arena, double, count);
    blank.output_high = ARENA_NEW(arena, double, count);
    for (size_t k = 0; k < count; k++)
        blank.output_low[k] = -(blank.output_high[k] = INFINITY);
    const Ends *ranges =
        extent_of_outputs(arena, program, &blank, domain, &(DecideOptions){.most_steps = 500000})
            .ranges;
    Sampler *sampler = sampler_new(arena, domain, FLOAT_F64, 0);
    fmpq *x = arena_rationals(arena, domain->count), *y = arena_rationals(arena, count);
    double size = 0;
    for (int i = 0; i < 20; i++) {
        sampler_draw_exact(sampler, i % 2 ? SAMPLE_CORNER : SAMPLE_RANDOM, x);
        assert_true(ir_interpret(program, NULL, y, x));
        for (size_t k = 0; k < count; k++) {
            Ends planned = {plan->output_low[k], plan->output_high[k]};
            Ends both = ends_meet(ranges[k], planned);
            double value = rational_to_float(y + k, FLOAT_F64, MPFR_RNDN);
            assert_true(both.low <= value && value <= both.high);
            size = fmax(size, ends_magnitude(ends_join(ranges[k], planned)));
        }
    }
    return size;
}

#define GRU_STEP(from, to)                                                                         \
    "d" to " = Sub " from " n; m" to " = Mul d" to " g; " to " = Add n m" to ";"

// The domains reach where the mean cancels, and where the squares underflow.
static void related_values_keep_tight_bounds(void **state) {
    (void)state;
    static const struct {
        const char *nodes;
        double size, bound; // on the first domain, in f32
    } models[] = {
        {"y = LayerNormalization z ones", 1.733, 3e-3},
        {"y = RMSNormalization z ones epsilon=0.01", 1.733, 3e-5},
        {"l = ReduceL2 z last; m = Max l small; y = Div z m", 1.001, 2.001},
        {"l = ReduceL2 z last; m = Add l ones; y = Div z m", 1.001, 3e-6},
        {"n = Tanh z; g = Sigmoid z; h = Sin x;" GRU_STEP("h", "a") GRU_STEP("a", "b")
             GRU_STEP("b", "c") "y = Identity c",
         1.001, 6e-6},
        {"n = Cos x; g = Sigmoid z; h = Sin x; r = Sub ones g; a = Mul r n; b = Mul h g;"
         "y = Add b a",
         1.001, 3e-6},
        {"float mask [3] 0 -1e9 0; m = Add z mask; y = Softmax m", 1.001, 3e-6},
    };
    static const double domains[][2] = {{-1, 1},         {5, 5.01},  {-1e-3, 2e-3},
                                        {-1e-20, 1e-21}, {-300, 70}, {0.7, 0.7001}};
    for (size_t turn = 0; turn < G_N_ELEMENTS(models) * G_N_ELEMENTS(domains); turn++) {
        g_autoptr(Arena) arena = arena_new();
        size_t model = turn / G_N_ELEMENTS(domains), which = turn % G_N_ELEMENTS(domains);
        const IrProgram *program = model_program(arena, models[model].nodes);
        const Box *domain = judge_box(arena, 3, domains[which][0], domains[which][1]);
        const Plan *plan = judge_plan(arena, program, domain, FLOAT_F64, "f32", INFINITY);
        const struct nn_info *info = judge_load(arena, program, plan, variants[turn % 3]);
        double worst = judge_domain(info, program, domain, 40 * (size_t)rounds());
        double size = check_ranges(arena, program, plan, domain);
        if (!(worst <= plan->rounding_bound) ||
            (which == 0 &&
             (size > models[model].size || plan->rounding_bound > models[model].bound)))
            fail_msg("%s, on domain %zu: error %g, bound %g, size %g", models[model].nodes, which,
                     worst, plan->rounding_bound, size);
    }
}

// One operation on the inputs; a linear one has the weights 1/3 and -5/7.
static const IrProgram *single_operation(Arena *arena, IrOp op, IrCurveForm form) {
    static const IrValue operands[] = {0, 1};
    static const fmpq weights[] = {{1, 3}, {-5, 7}};
    static const fmpq knots[] = {{0, 1}, {1, 3}, {2, 3}, {1, 1}};
    static const fmpq values[] = {{1, 7}, {-3, 5}, {9, 11}, {1, 7}};
    bool two = op == IR_LINEAR || op == IR_SOFTMAX || ir_operation(op)->arity == 2;
    IrInstruction instruction = {.op = op, .operand_count = 1 + two, .operands = operands};
    if (op == IR_LINEAR) {
        instruction.linear.weights = weights;
        instruction.linear.bias = &values[0];
    } else if (op == IR_CLAMP) {
        instruction.clamp.low = &knots[1];
    } else if (op == IR_CHORD) {
        instruction.chord.grid = -5;
        instruction.chord.limit = EXACT_ONE;
    } else if (op == IR_CURVE) {
        instruction.curve = ir_curve_new(
            arena, form, false, polyline_through(arena, 4, knots, values, EXACT_ZERO, EXACT_ZERO));
    }
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, instruction.operand_count);
    IrValue result = ir_append(builder, instruction);
    ir_end_function(builder, &result, 1);
    return ir_finish(builder);
}

// Claims a part of the rounding error that the operation's true lemma allows for.
static Bounds weakened_lemma(const LemmaSite *site) {
    enum { WEAKENING = 64 };
    Bounds claimed = ROUNDING_LEMMAS[site->instruction->op](site);
    claimed.error /= WEAKENING;
    return claimed;
}

static double bound_with_weakened(const IrProgram *program, const Plan *plan, IrOp op) {
    Lemma *lemmas[IR_OP_COUNT];
    memcpy(lemmas, ROUNDING_LEMMAS, sizeof lemmas);
    lemmas[op] = weakened_lemma;
    g_autoptr(Analysis) analysis = analysis_new(program);
    Question question = {
        .plan = plan, .formats = plan->wide ? plan->wide->formats : NULL, .lemmas = lemmas};
    return (double)analysis_run(analysis, question).error;
}

// The judge of the other tests finds a point that breaks the bound, once a lemma claims too little.
static void a_weakened_lemma_is_caught(void **state) {
    (void)state;
    static const IrOp ops[] = {IR_CURVE, IR_CURVE, IR_CURVE,   IR_LINEAR, IR_CLAMP,
                               IR_CHORD, IR_TANH,  IR_SIGMOID, IR_SOFTMAX};
    for (size_t turn = 0; turn < 2 * G_N_ELEMENTS(ops); turn++) {
        g_autoptr(Arena) arena = arena_new();
        IrOp op = ops[turn / 2];
        const IrProgram *program = single_operation(arena, op, (IrCurveForm)(turn / 2 % 3));
        const Box *domain = judge_box(arena, ir_entry(program)->input_count, 0, 1);
        const Plan *plan =
            judge_plan(arena, program, domain, FLOAT_F64, turn % 2 ? "f32" : "20", 1);
        double worst = judge_domain(judge_load(arena, program, plan, NULL), program, domain, 400);
        double weakened = bound_with_weakened(program, plan, op);
        if (!(weakened < worst && worst <= plan->rounding_bound))
            fail_msg("%s in %s: error %g, bound %g, weakened %g", ir_op_name(op),
                     plan_arithmetic_name(arena, plan), worst, plan->rounding_bound, weakened);
    }
}

static void a_weakened_lemma_of_a_function_is_caught(void **state) {
    (void)state;
    for (IrOp op = 0; op < IR_OP_COUNT; op++) {
        if (op == IR_SELECT || op < IR_MULTIPLY || op > IR_ERF)
            continue;
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = single_operation(arena, op, 0);
        const Box *domain = judge_box(arena, ir_entry(program)->input_count, 0.5, 2);
        const Plan *plan = judge_plan(arena, program, domain, FLOAT_F64, "f32", 1);
        double worst = judge_domain(judge_load(arena, program, plan, NULL), program, domain, 200);
        double weakened = bound_with_weakened(program, plan, op);
        if (!(weakened < worst && worst <= plan->rounding_bound))
            fail_msg("%s: error %g, bound %g, weakened %g", ir_op_name(op), worst,
                     plan->rounding_bound, weakened);
    }
}

// Every other fraction is a hair from the midpoint of two doubles.
static void fractions_round_to_the_nearest_double(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int turn = 0; turn < 20000; turn++) {
        g_autoptr(Arena) arena = arena_new();
        double near =
            ldexp(g_rand_double_range(random, -2, 2), g_rand_int_range(random, -1080, 1020));
        fmpq *x = arena_rationals(arena, 3), *step = x + 1, *part = x + 2;
        rational_set_double(x, near);
        rational_set_double(step, nextafter(near, INFINITY) - near);
        fmpq_set_si(part, g_rand_int_range(random, -499, 500), 1001);
        rational_shift(part, part, turn % 2 ? -g_rand_int_range(random, 0, 20) : 0);
        bool upward = fmpq_sgn(part) > 0;
        if (fmpq_is_zero(part))
            continue;
        fmpq_addmul(x, step, exact_add(arena, part, &(fmpq){1, 2}));
        assert_true(rational_nearest(x) == (upward ? nextafter(near, INFINITY) : near));
    }
}

static void assert_agree(Bounds plain, Bounds wide, Real size) {
    assert_true(fabsl(plain.low - wide.low) <= size * REAL_SLACK);
    assert_true(fabsl(plain.high - wide.high) <= size * REAL_SLACK);
    assert_true(fabsl(plain.error - wide.error) <= 8 * REAL_SLACK * wide.error ||
                plain.error == plain.high);
}

// Doubles must decline a row whose numbers they cannot hold.
static void rows_in_doubles_agree_with_long_doubles(void **state) {
    (void)state;
    enum { COLUMNS = 4, TURNS = 4000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int taken = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        g_autoptr(Arena) arena = arena_new();
        int scale = g_rand_int_range(random, -1200, 1200),
            gain = g_rand_int_range(random, -250, 250);
        AffineBuilder *builder = affine_builder_new(COLUMNS);
        Bounds x[COLUMNS], plain;
        for (size_t i = 0; i < COLUMNS; i++) {
            Real low = ldexpl(g_rand_double_range(random, -1, 1), scale), width = ldexpl(1, scale);
            x[i] = (Bounds){low, low + turn % 3 * width, turn % 3 * width * 1e-12L};
            fmpq weight = {turn % 7 ? 3 * g_rand_int_range(random, -99, 99) + 1 : 1,
                           turn % 7 > 3 ? 3 : 1};
            affine_builder_add(builder, i, exact_shift(arena, &weight, gain));
        }
        affine_builder_end_row(
            builder,
            exact_shift(arena, &(fmpq){turn % 11 > 0, turn % 11 > 5 ? 7 : 1}, scale + gain));
        const Affine *map = affine_builder_finish(builder, arena);
        Real weights[COLUMNS];
        RealRow row = map_row_convert(weights, map, 0);
        Rounding slow = rounding_for_float(turn % 2 ? FLOAT_F32 : FLOAT_F64), fast = slow;
        Bounds wide = lemma_linear(&slow, &row, x);
        g_autofree RealMap *reused = real_map_new(map);
        real_map_load(reused, x);
        bool rectified = turn % 5 == 0;
        if (turn % 5 < 2 ? !real_map_plain_row(reused, &fast, 0, rectified, &plain)
                         : !real_row_plain(&fast, affine_row(map, 0), x, &plain))
            continue;
        taken++;
        assert_agree(plain, rectified ? lemma_relu(wide) : wide,
                     ldexpl(4000, scale + gain) + bounds_magnitude(wide));
        assert_true(fabsl(fast.peak - slow.peak) <= 8 * REAL_SLACK * slow.peak);
    }
    assert_in_range(taken, TURNS / 4, TURNS * 3 / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floating_point_keeps_its_bound),
        cmocka_unit_test(formulas_keep_their_bound),
        cmocka_unit_test(fixed_point_keeps_its_bound),
        cmocka_unit_test(harsh_programs_keep_their_bounds),
        cmocka_unit_test(quantized_layers_keep_their_bounds),
        cmocka_unit_test(quantized_networks_keep_their_bounds),
        cmocka_unit_test(the_quantized_lemma_is_nearly_met),
        cmocka_unit_test(products_keep_their_bounds_and_ranges),
        cmocka_unit_test(related_values_keep_tight_bounds),
        cmocka_unit_test(fractions_round_to_the_nearest_double),
        cmocka_unit_test(rows_in_doubles_agree_with_long_doubles),
        cmocka_unit_test(a_weakened_lemma_is_caught),
        cmocka_unit_test(a_weakened_lemma_of_a_function_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
