#include "support/judge.h"
#include "ir/interpret.h"

#include <math.h>

#include "graph/sample.h"
#include "support/native.h"
#include "support/testing.h"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

enum { RUNS = 4 };

const Box *judge_box(Arena *arena, size_t inputs, double low, double high) {
    fmpq *ends = arena_rationals(arena, 2 * inputs);
    for (size_t i = 0; i < 2 * inputs; i++)
        rational_set_double(&ends[i], i < inputs ? low : high);
    return box_between(arena, inputs, ends, ends + inputs);
}

const Plan *judge_plan(Arena *arena, const IrProgram *program, const Box *domain, FloatType io,
                       const char *precision, double tolerance) {
    g_autoptr(GError) error = NULL;
    Precision parsed = {0};
    assert_true(precision_parse(precision, &parsed, &error));
    const Plan *plan = plan_choose(arena, program, domain, io, parsed, tolerance, &error);
    if (!plan)
        fail_msg("%s", error->message);
    return plan;
}

const struct nn_info *judge_load(Arena *arena, const IrProgram *program, const Plan *plan,
                                 const char *variant) {
    CodegenNetwork network = native_network(arena, "judged", program, plan->io, FLOAT_F64);
    network.plan = plan;
    return native_load(
        arena, &network,
        (CodegenOptions){.emulated_variant = variant, .host_variant_only = !variant});
}

static void flush_subnormals(bool flush) {
#ifdef __SSE2__
    enum { FLUSH_RESULTS_AND_OPERANDS = 0x8040 };
    _mm_setcsr((_mm_getcsr() & ~FLUSH_RESULTS_AND_OPERANDS) | (flush * FLUSH_RESULTS_AND_OPERANDS));
#else
    (void)flush;
#endif
}

static double excess(const struct nn_info *info, double y, const fmpq *exact) {
    if (!isfinite(y))
        return INFINITY;
    double size = fabs(y);
    double next =
        info->type == NN_F32 ? nextafterf((float)size, INFINITY) : nextafter(size, INFINITY);
    g_auto(Rational) distance = RATIONAL_ZERO;
    g_auto(Rational) allowed = RATIONAL_ZERO;
    rational_set_double(distance, y);
    fmpq_sub(distance, distance, exact);
    fmpq_abs(distance, distance);
    rational_set_double(allowed, next - size);
    rational_shift(allowed, allowed, -1);
    fmpq_sub(distance, distance, allowed);
    return rational_to_float(distance, FLOAT_F64, MPFR_RNDU);
}

double judge_rows(const struct nn_info *info, const IrProgram *program, const double *x,
                  size_t count) {
    g_autoptr(Arena) arena = arena_new();
    size_t inputs = info->inputs, outputs = info->outputs;
    char *in = arena_alloc(arena, count * inputs, info->type), *out[RUNS];
    for (size_t i = 0; i < count * inputs; i++)
        native_set(info, in, i, x[i]);
    for (int run = 0; run < RUNS; run++) {
        out[run] = arena_alloc(arena, count * outputs, info->type);
        flush_subnormals(run >= 2);
        int failed = run % 2 ? info->batch(count, in, out[run]) : 0;
        for (size_t row = 0; run % 2 == 0 && row < count; row++)
            failed |=
                info->point(in + row * inputs * info->type, out[run] + row * outputs * info->type);
        flush_subnormals(false);
        assert_int_equal(failed, 0);
    }

    double worst = 0;
    fmpq *point = arena_rationals(arena, inputs), *exact = arena_rationals(arena, outputs);
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < inputs; i++)
            rational_set_double(&point[i], native_get(info, in, row * inputs + i));
        ir_interpret(program, NULL, exact, point);
        for (size_t i = 0; i < RUNS * outputs; i++) {
            double y = native_get(info, out[i / outputs], row * outputs + i % outputs);
            worst = fmax(worst, excess(info, y, &exact[i % outputs]));
        }
    }
    return worst;
}

double judge_domain(const struct nn_info *info, const IrProgram *program, const Box *domain,
                    size_t count) {
    g_autoptr(Arena) arena = arena_new();
    Sampler *sampler = sampler_new(arena, domain, info->type == NN_F32 ? FLOAT_F32 : FLOAT_F64, 1);
    double *x = ARENA_NEW(arena, double, count * info->inputs);
    for (size_t row = 0; row < count; row++)
        sampler_draw(sampler, row % 2 ? SAMPLE_RANDOM : (SampleKind)(row / 2 % SAMPLE_KINDS),
                     x + row * info->inputs);
    return judge_rows(info, program, x, count);
}
