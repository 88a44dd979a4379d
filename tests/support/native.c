#include "support/native.h"

#include "ir/interpret.h"

#include <math.h>
#include <string.h>

#include "support/testing.h"

CodegenNetwork native_network(Arena *arena, const char *name, const IrProgram *program,
                              FloatType io, FloatType arithmetic) {
    size_t inputs = ir_entry(program)->input_count;
    double *low = ARENA_NEW(arena, double, inputs), *high = ARENA_NEW(arena, double, inputs);
    for (size_t i = 0; i < inputs; i++) {
        low[i] = -2;
        high[i] = 2;
    }
    const Plan plan = {.io = io,
                       .arithmetic = arithmetic == FLOAT_F32 ? ARITHMETIC_F32 : ARITHMETIC_F64,
                       .low = low,
                       .high = high,
                       .rounding_bound = INFINITY,
                       .input_limit = NATIVE_INPUT_LIMIT};
    return (CodegenNetwork){.name = name,
                            .program = program,
                            .io = io,
                            .plan = arena_copy(arena, &plan, 1, sizeof plan),
                            .domain_low = low,
                            .domain_high = high,
                            .approximation_bound = -1};
}

const CodegenModule *native_compile(Arena *arena, const CodegenNetwork *network,
                                    CodegenOptions options) {
    g_autoptr(GError) error = NULL;
    const CodegenModule *module = codegen_compile(arena, network, 1, &options, &error);
    if (!module)
        fail_msg("%s", error->message);
    return module;
}

const struct nn_info *native_load(Arena *arena, const CodegenNetwork *network,
                                  CodegenOptions options) {
    g_autoptr(GError) error = NULL;
    const struct nn_info *const *infos =
        codegen_load(arena, native_compile(arena, network, options), &error);
    if (!infos)
        fail_msg("%s", error->message);
    return infos ? infos[0] : NULL;
}

double native_get(const struct nn_info *info, const void *values, size_t index) {
    union {
        float narrow;
        double wide;
    } value = {0};
    memcpy(&value, (const char *)values + index * info->type, info->type);
    return info->type == NN_F32 ? value.narrow : value.wide;
}

void native_set(const struct nn_info *info, void *values, size_t index, double value) {
    float narrow = (float)value;
    memcpy((char *)values + index * info->type, info->type == NN_F32 ? (void *)&narrow : &value,
           info->type);
}

Samples native_samples(Arena *arena, const IrProgram *program, size_t count) {
    const IrFunction *function = ir_entry(program);
    Samples samples = {count, function->input_count, function->output_count,
                       ARENA_NEW(arena, double, count * function->input_count),
                       ARENA_NEW(arena, double, count * function->output_count)};
    g_autoptr(GRand) rand = g_rand_new_with_seed(count);
    fmpq *x = arena_rationals(arena, samples.inputs), *y = arena_rationals(arena, samples.outputs);
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < samples.inputs; i++) {
            double value = g_rand_int_range(rand, 0, 4) ? (float)g_rand_double_range(rand, -2, 2)
                                                        : g_rand_int_range(rand, -4, 5) / 2.0;
            samples.x[row * samples.inputs + i] = value;
            rational_set_double(x + i, value);
        }
        ir_interpret(program, NULL, y, x);
        for (size_t i = 0; i < samples.outputs; i++)
            samples.y[row * samples.outputs + i] = rational_to_float(y + i, FLOAT_F64, MPFR_RNDN);
    }
    return samples;
}

double native_tolerance(const CodegenNetwork *network) {
    return network->io == FLOAT_F32 || network->plan->arithmetic == ARITHMETIC_F32 ? 1e-4 : 1e-12;
}

typedef enum { BY_POINTS, BY_BATCH, BY_BATCH_WITH } Way;

enum { CANARY = 0x5A, CANARY_BYTES = 256 };

// The array starts at an odd address, and canaries lie on both sides of it.
static char *guarded_new(size_t bytes) {
    char *memory = g_malloc(bytes + 2 * CANARY_BYTES + 1);
    memset(memory, CANARY, bytes + 2 * CANARY_BYTES + 1);
    return memory + CANARY_BYTES + 1;
}

static void guarded_free(char *array, size_t bytes) {
    for (size_t i = 0; i < CANARY_BYTES; i++) {
        assert_int_equal(array[bytes + i], CANARY);
        assert_int_equal(*(array - 1 - i), CANARY);
    }
    g_free(array - CANARY_BYTES - 1);
}

static void check_batch(const struct nn_info *info, const Samples *samples, double tolerance,
                        size_t n, Way way) {
    size_t x_row = info->inputs * info->type, y_row = info->outputs * info->type;
    char *x = guarded_new(n * x_row), *y = guarded_new(n * y_row);
    char *work = guarded_new(info->work_bytes);
    for (size_t i = 0; i < n * info->inputs; i++)
        native_set(info, x, i, samples->x[i % (samples->count * info->inputs)]);
    if (way == BY_BATCH)
        assert_int_equal(info->batch(n, x, y), 0);
    if (way == BY_BATCH_WITH)
        info->batch_with(n, x, y, work);
    for (size_t row = 0; way == BY_POINTS && row < n; row++)
        assert_int_equal(info->point(x + row * x_row, y + row * y_row), 0);
    for (size_t i = 0; i < n * info->outputs; i++) {
        double exact = samples->y[i % (samples->count * info->outputs)],
               got = native_get(info, y, i);
        if (!(fabs(got - exact) <= tolerance * (1 + fabs(exact))))
            fail_msg("%s, way %d, row %zu of %zu, output %zu: %.17g, not %.17g", info->name, way,
                     i / info->outputs, n, i % info->outputs, got, exact);
    }
    guarded_free(x, n * x_row);
    guarded_free(y, n * y_row);
    guarded_free(work, info->work_bytes);
}

void native_assert_matches(const struct nn_info *info, const Samples *samples, double tolerance) {
    static const size_t sizes[] = {0, 1, 2, 3, 7, 8, 15, 17, 31, 64, 127, 130};
    assert_int_equal(info->inputs, samples->inputs);
    assert_int_equal(info->outputs, samples->outputs);
    check_batch(info, samples, tolerance, samples->count, BY_POINTS);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        check_batch(info, samples, tolerance, sizes[i], BY_BATCH);
        check_batch(info, samples, tolerance, sizes[i], BY_BATCH_WITH);
    }
}
