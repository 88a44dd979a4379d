// The error constants of the smooth operations, on which the error lemmas rely, and the rounding
// operations at sizes where their short cuts could fail. MPFR gives the answers.
#include <float.h>
#include <math.h>

#include "support/native.h"
#include "support/testing.h"

enum { POINTS = 6000, SOFTMAX_WIDTH = 3 };

static const struct nn_info *load_operation(Arena *arena, IrOp op, FloatType type,
                                            const char *variant) {
    uint32_t width = op == IR_SOFTMAX ? SOFTMAX_WIDTH : 1;
    const IrValue inputs[] = {0, 1, 2}, outputs[] = {width, width + 1, width + 2};
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, width);
    ir_append(builder, (IrInstruction){.op = op, .operand_count = width, .operands = inputs});
    ir_end_function(builder, outputs, width);
    CodegenNetwork network = native_network(arena, "f", ir_finish(builder), type, type);
    Plan plan = *network.plan;
    plan.input_limit = type == FLOAT_F32 ? FLT_MAX : DBL_MAX;
    network.plan = &plan;
    return native_load(arena, &network, (CodegenOptions){.emulated_variant = variant});
}

static double some_operand(GRand *rand, FloatType type) {
    int largest = type == FLOAT_F32 ? FLT_MAX_EXP : DBL_MAX_EXP;
    const int lowest[] = {0, 0, 0, -largest}, highest[] = {3, 11, 56, largest};
    int range = g_rand_int_range(rand, 0, 4);
    return ldexp(g_rand_double_range(rand, -1, 1),
                 g_rand_int_range(rand, lowest[range], highest[range]));
}

// Of output `i`, counted through all the rows.
static void exact_value(mpfr_t y, IrOp op, const struct nn_info *info, const void *x, size_t i) {
    MPFR_DECL_INIT(term, 128);
    double v = native_get(info, x, i);
    mpfr_set_d(y, op == IR_TRIANGLE ? fabs(v - nearbyint(v)) : v, MPFR_RNDN);
    if (op == IR_TANH)
        mpfr_tanh(y, y, MPFR_RNDN);
    if (op != IR_SIGMOID && op != IR_SOFTMAX)
        return;
    // A sigmoid is the softmax of v and 0.
    mpfr_set_ui(y, op == IR_SIGMOID, MPFR_RNDN);
    for (size_t k = 0; k < info->inputs; k++) {
        mpfr_set_d(term, op == IR_SIGMOID ? 0 : native_get(info, x, i - i % info->inputs + k),
                   MPFR_RNDN);
        mpfr_sub_d(term, term, v, MPFR_RNDN);
        mpfr_exp(term, term, MPFR_RNDN);
        mpfr_add(y, y, term, MPFR_RNDN);
    }
    mpfr_ui_div(y, 1, y, MPFR_RNDN);
}

// In units of u.
static double worst_error(IrOp op, FloatType type, const char *variant) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(op);
    const struct nn_info *info = load_operation(arena, op, type, variant);
    double *x = ARENA_NEW(arena, double, POINTS), *y = ARENA_NEW(arena, double, POINTS), worst = 0;
    for (size_t i = 0; i < POINTS; i++)
        native_set(info, x, i, some_operand(rand, type));
    assert_int_equal(info->batch(POINTS / info->inputs, x, y), 0);
    MPFR_DECL_INIT(error, 128);
    for (size_t i = 0; i < POINTS; i++) {
        double got = native_get(info, y, i);
        assert_true(got <= 1 && got >= (op == IR_TANH ? -1 : 0));
        exact_value(error, op, info, x, i);
        double scale = op == IR_TANH ? MAX(fabs(got), FLT_MIN) : 1;
        mpfr_sub_d(error, error, got, MPFR_RNDN);
        worst = MAX(worst, fabs(mpfr_get_d(error, MPFR_RNDN)) / scale);
    }
    return ldexp(worst, type == FLOAT_F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
}

static void check_operation(IrOp op, double allowed) {
    for (unsigned turn = 0; turn < 4; turn++) {
        double worst =
            worst_error(op, turn % 2 ? FLOAT_F32 : FLOAT_F64, turn / 2 ? "avx2" : "sse2");
        if (worst > allowed)
            fail_msg("%s is off by %g u", ir_op_name(op), worst);
    }
}

static void sigmoid_is_within_8u(void **state) {
    (void)state;
    check_operation(IR_SIGMOID, 8);
}

static void tanh_is_within_8u_even_relatively(void **state) {
    (void)state;
    check_operation(IR_TANH, 8);
}

static void softmax_is_within_its_lemma(void **state) {
    (void)state;
    check_operation(IR_SOFTMAX, SOFTMAX_WIDTH + 16);
}

static void the_triangle_is_exact(void **state) {
    (void)state;
    check_operation(IR_TRIANGLE, 0);
}

typedef struct {
    IrOp op;
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    double units;
    bool absolute;
} Kernel;

// The first operands are special, and the rest have every size or lie close to ±1.
static double operand_at(size_t i, GRand *rand, FloatType type) {
    static const double special[] = {0,     1,      -1,    88.7,   88.8, -87.3, 709.7,
                                     709.8, -708.3, 1e-40, 1e-310, 4096, 0x1p20};
    if (i < G_N_ELEMENTS(special))
        return special[i];
    return i % 8 ? some_operand(rand, type)
                 : (i % 16 ? 1 : -1) + ldexp(g_rand_double_range(rand, -1, 1), -(int)(i / 8 % 50));
}

// In units of u. Where the rounded answer is NaN or an infinity, the code must give just that.
static double kernel_error(Kernel kernel, FloatType type, double x, double got) {
    MPFR_DECL_INIT(exact, 128);
    mpfr_set_d(exact, x, MPFR_RNDN);
    kernel.exact(exact, exact, MPFR_RNDN);
    double want = type == FLOAT_F32 ? mpfr_get_flt(exact, MPFR_RNDN) : mpfr_get_d(exact, MPFR_RNDN);
    if (!isfinite(want) || !isfinite(got))
        return (isnan(want) ? isnan(got) : got == want) ? 0 : INFINITY;
    int digits = type == FLOAT_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    double least = ldexp(type == FLOAT_F32 ? FLT_MIN : DBL_MIN, digits);
    mpfr_sub_d(exact, exact, got, MPFR_RNDN);
    mpfr_div_d(exact, exact, kernel.absolute ? 1 : fabs(want) + least, MPFR_RNDN);
    return ldexp(fabs(mpfr_get_d(exact, MPFR_RNDN)), digits);
}

static double worst_of_kernel(Kernel kernel, FloatType type, const char *variant) {
    enum { COUNT = 2003 };
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(kernel.op);
    const struct nn_info *info = load_operation(arena, kernel.op, type, variant);
    const char *rounds = g_getenv("NNC_TEST_ROUNDS");
    size_t count = COUNT * (rounds ? g_ascii_strtoull(rounds, NULL, 10) : 1);
    double *x = ARENA_NEW(arena, double, count), *y = ARENA_NEW(arena, double, count), worst = 0;
    for (size_t i = 0; i < count; i++)
        native_set(info, x, i, operand_at(i, rand, type));
    assert_int_equal(info->batch(count, x, y), 0);
    for (size_t i = 0; i < count; i++) {
        double v = native_get(info, x, i), got = native_get(info, y, i);
        double error = kernel_error(kernel, type, v, got);
        if (!(error <= kernel.units))
            fail_msg("%s(%a) in %s on %s is %a, off by %g u", ir_op_name(kernel.op), v,
                     float_name(type), variant, got, error);
        worst = MAX(worst, error);
    }
    return worst;
}

static void functions_are_within_their_lemmas(void **state) {
    (void)state;
    static const Kernel kernels[] = {
        {IR_SQRT, mpfr_sqrt, 2, false},   {IR_EXP, mpfr_exp, 8, false},
        {IR_EXPM1, mpfr_expm1, 8, false}, {IR_LN, mpfr_log, 8, false},
        {IR_LOG1P, mpfr_log1p, 8, false}, {IR_SIN, mpfr_sin, 8, true},
        {IR_COS, mpfr_cos, 8, true},      {IR_ATAN, mpfr_atan, 8, false},
        {IR_ERF, mpfr_erf, 8, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        double worst = 0;
        for (unsigned turn = 0; turn < 4; turn++)
            worst = fmax(worst, worst_of_kernel(kernels[i], turn % 2 ? FLOAT_F32 : FLOAT_F64,
                                                turn / 2 ? "avx2" : "scalar"));
        print_message("%s: %.2f u\n", ir_op_name(kernels[i].op), worst);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sigmoid_is_within_8u),
        cmocka_unit_test(tanh_is_within_8u_even_relatively),
        cmocka_unit_test(softmax_is_within_its_lemma),
        cmocka_unit_test(the_triangle_is_exact),
        cmocka_unit_test(functions_are_within_their_lemmas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
