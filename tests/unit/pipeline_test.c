// Expressions through the whole compiler, for every variant, against the exact evaluator. A variant
// that this machine lacks runs with its own vector width and tiling in this machine's instructions.
#include <float.h>

#include "driver/job.h"
#include "graph/evaluate.h"
#include "support/native.h"
#include "support/testing.h"

enum { SAMPLE_COUNT = 7 };

static Samples exact_samples(Arena *arena, const Graph *graph, const struct nn_info *info) {
    Samples samples = {SAMPLE_COUNT, info->inputs, info->outputs,
                       ARENA_NEW(arena, double, SAMPLE_COUNT * info->inputs),
                       ARENA_NEW(arena, double, SAMPLE_COUNT * info->outputs)};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    fmpq *x = arena_rationals(arena, info->inputs), *y = arena_rationals(arena, info->outputs);
    for (size_t row = 0; row < SAMPLE_COUNT; row++) {
        for (size_t i = 0; i < info->inputs; i++) {
            float value =
                (float)g_rand_double_range(random, info->domain_low[i], info->domain_high[i]);
            samples.x[row * info->inputs + i] = value;
            rational_set_double(x + i, value);
        }
        assert_true(graph_evaluate(graph, y, x, NULL, NULL));
        for (size_t i = 0; i < info->outputs; i++)
            samples.y[row * info->outputs + i] = rational_to_float(y + i, FLOAT_F64, MPFR_RNDN);
    }
    return samples;
}

static void check_variants(const char *expression, FloatType io) {
    static const char *const variants[] = {"sse2", "avx2", "avx512"};
    g_autoptr(Job) job = job_new();
    const Target target = {.kind = TARGET_EXPRESSION, .text = expression};
    const NamedNetwork *network = job_network(job, &target, NULL);
    const PrepareOptions options = {.io_given = true, .io = io};
    const Prepared *prepared = network ? job_prepare(job, network, &options) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        const CodegenOptions variant = {.emulated_variant = variants[i]};
        const CodegenModule *module =
            prepared ? job_generate(job, network, &prepared, 1, &variant) : NULL;
        const struct nn_info *info = module ? job_load_module(job, module) : NULL;
        if (!info) {
            fail_msg("%s: %s", expression, diagnostics_text(job->diagnostics));
            return;
        }
        assert_true(info->rounding_bound < 0.01);
        Samples samples = exact_samples(job->arena, network->graph, info);
        double last_place = io == FLOAT_F32 ? FLT_EPSILON : DBL_EPSILON;
        native_assert_matches(info, &samples, info->rounding_bound + last_place);
    }
}

static void products(void **state) {
    (void)state;
    check_variants("product(8, 2, 1e-3)", FLOAT_F64);
    check_variants("product(3, 1.25, 0.1)", FLOAT_F32);
    check_variants("product(27, 1.1, 1e-3)", FLOAT_F64);
    check_variants("pair_products(19, 5, 3)", FLOAT_F64);
}

static void waves_and_tables(void **state) {
    (void)state;
    check_variants("periodic_product(sin, 4, 3.5, 0.1)", FLOAT_F64);
    check_variants("periodic(cos, 5, 0.4)", FLOAT_F32);
    check_variants("takagi([(-1)^k / k^2 for k in 1..12])", FLOAT_F64);
    check_variants("approx((a, v) => [v * cos(a), exp(a / 4)], [[-pi, pi], [-8, 8]], 1e-3)",
                   FLOAT_F64);
}

static void everyday_pieces(void **state) {
    (void)state;
    check_variants("maximum(21) @ clamp(21, -0.5, 0.75)", FLOAT_F32);
    check_variants("softmax(5) @ affine([[sin(i * j) for j in 1..23] for i in 1..5]) @ sigmoid(23)",
                   FLOAT_F32);
    check_variants("mckean_vlasov(affine([[-1/2, 1/4]]) @ relu(2), relu(1), 1, 3, 2, 5)",
                   FLOAT_F64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products),
        cmocka_unit_test(waves_and_tables),
        cmocka_unit_test(everyday_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
