// What the generated code promises besides its values: the guard, its stack, its names and its
// size.
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "numeric/exact.h"
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

static const CodegenOptions host = {.host_variant_only = true};

static const IrProgram *relu_layers(Arena *arena, uint32_t inputs, uint32_t hidden) {
    return random_ir_layers(arena, 1, (uint32_t[]){inputs, hidden, hidden, 3}, 4, false);
}

static void check_spoiled_row(const struct nn_info *info, size_t n, size_t at, double value) {
    g_autofree double *x = g_new0(double, n * info->inputs);
    g_autofree double *clean = g_new0(double, n * info->outputs);
    g_autofree double *y = g_new0(double, n * info->outputs);
    assert_int_equal(info->batch(n, x, clean), 0);
    native_set(info, x, at, value);
    assert_int_equal(info->batch(n, x, y), 0);
    for (size_t i = 0; i < n * info->outputs; i++) {
        if (i / info->outputs == at / info->inputs)
            assert_int_equal(!isnan(native_get(info, y, i)), fabs(value) <= NATIVE_INPUT_LIMIT);
        else
            assert_true(native_get(info, y, i) == native_get(info, clean, i));
    }
}

// The programs have tables, whose indexes must stay in range for a row that is rejected.
static void the_guard_rejects_only_bad_rows(void **state) {
    (void)state;
    static const double values[] = {NAN,
                                    INFINITY,
                                    -INFINITY,
                                    NATIVE_INPUT_LIMIT + 1,
                                    -3e38,
                                    -NATIVE_INPUT_LIMIT,
                                    NATIVE_INPUT_LIMIT - 1};
    static const char *const variants[] = {"sse2", "avx2", "avx512"};
    for (unsigned turn = 0; turn < 6; turn++) {
        g_autoptr(Arena) arena = arena_new();
        RandomIr options = {
            .inputs = 1 + turn * turn, .outputs = 3, .instructions = 25, .smooth = true};
        FloatType type = turn % 2 ? FLOAT_F32 : FLOAT_F64;
        CodegenNetwork network =
            native_network(arena, "f", random_ir_program(arena, turn, options), type, type);
        const struct nn_info *info =
            native_load(arena, &network, (CodegenOptions){.emulated_variant = variants[turn % 3]});
        for (size_t n = 1; n < 100; n += 13)
            for (size_t at = 0; at < n * info->inputs; at += 1 + n / 16)
                check_spoiled_row(info, n, at, values[(n + at) % G_N_ELEMENTS(values)]);
    }
}

static void the_guard_holds_where_a_layer_reads_the_rows(void **state) {
    (void)state;
    enum { INPUTS = 257, ROWS = 70 };
    g_autoptr(Arena) arena = arena_new();
    CodegenNetwork network =
        native_network(arena, "f", relu_layers(arena, INPUTS, 17), FLOAT_F32, FLOAT_F32);
    const struct nn_info *info =
        native_load(arena, &network, (CodegenOptions){.emulated_variant = "avx512"});
    for (size_t at = 0; at < ROWS * INPUTS; at += INPUTS - 1)
        check_spoiled_row(info, ROWS, at, at % 3 ? NATIVE_INPUT_LIMIT + 1 : NAN);
}

// A tile of mostly zero rows takes the kernel that skips zeros, and a full tile the other one.
static void a_row_does_not_depend_on_its_neighbours(void **state) {
    (void)state;
    enum { INPUTS = 100, TILE = 64 };
    g_autoptr(Arena) arena = arena_new();
    CodegenNetwork network =
        native_network(arena, "f", relu_layers(arena, INPUTS, 140), FLOAT_F64, FLOAT_F64);
    const struct nn_info *info =
        native_load(arena, &network, (CodegenOptions){.emulated_variant = "avx2"});
    double *x = ARENA_NEW(arena, double, TILE *INPUTS), alone[TILE][3], among[TILE][3];
    for (size_t i = 0; i < TILE * INPUTS; i++) {
        if (i == INPUTS)
            assert_int_equal(info->batch(TILE, x, alone), 0);
        x[i] = sin((double)i);
    }
    assert_int_equal(info->batch(TILE, x, among), 0);
    assert_memory_equal(alone[0], among[0], sizeof alone[0]);
}

enum { THREADS = 10, THREAD_STACK_BYTES = 128 << 10, ROWS = 70, PAINT = 0xA7 };

typedef struct {
    const struct nn_info *info;
    const Samples *samples;
    double y[ROWS + 1][3];
    unsigned char *stack;
    size_t stack_used;
    int status;
} Worker;

static void *work(void *data) {
    Worker *worker = data;
    unsigned char *top = __builtin_frame_address(0);
    const size_t own_frame = 512;
    for (volatile unsigned char *at = worker->stack; at < top - own_frame; at++)
        *at = PAINT;
    worker->status = worker->info->batch(ROWS, worker->samples->x, worker->y) |
                     worker->info->point(worker->samples->x, worker->y[ROWS]);
    const volatile unsigned char *at = worker->stack;
    while (at < top - own_frame && *at == PAINT)
        at++;
    worker->stack_used = top - own_frame - at;
    return NULL;
}

static void check_threads(uint32_t inputs, size_t max_stack) {
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program = relu_layers(arena, inputs, 12);
    CodegenNetwork network = native_network(arena, "f", program, FLOAT_F64, FLOAT_F64);
    const CodegenModule *module =
        native_compile(arena, &network, (CodegenOptions){.max_stack = max_stack});
    const struct nn_info *const *infos = codegen_load(arena, module, NULL);
    assert_non_null(infos);
    assert_true(module->stack_bytes[0] <= (max_stack ? max_stack : 64 << 10));
    Samples samples = native_samples(arena, program, ROWS);

    Worker workers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.info = infos[0],
                              .samples = &samples,
                              .stack = g_aligned_alloc(1, THREAD_STACK_BYTES, 4096)};
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, workers[i].stack, THREAD_STACK_BYTES);
        assert_int_equal(pthread_create(threads + i, &attributes, work, workers + i), 0);
        pthread_attr_destroy(&attributes);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        g_aligned_free(workers[i].stack);
        assert_int_equal(workers[i].status, 0);
        for (size_t k = 0; k < (ROWS + 1) * 3; k++)
            assert_true(fabs(workers[i].y[k / 3][k % 3] - samples.y[k % (ROWS * 3)]) < 1e-12);
#ifndef __SANITIZE_ADDRESS__ // its malloc takes more stack than libc's
        assert_true(workers[i].stack_used <= module->stack_bytes[0]);
#endif
    }
}

static void ten_threads_stay_within_the_stated_stack(void **state) {
    (void)state;
    check_threads(300, 0);
    check_threads(1100, 0);
    check_threads(300, 8192);
}

static bool mentions(const CodegenModule *module, const char *text) {
    gsize size = 0;
    const char *code = g_bytes_get_data(module->code, &size);
    return g_strstr_len(code, (gssize)size, text) != NULL;
}

static void only_large_scratch_is_allocated(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const CodegenOptions options = {.format = CODEGEN_ASSEMBLY, .emulated_variant = "avx2"};
    CodegenNetwork small =
        native_network(arena, "f", relu_layers(arena, 700, 9), FLOAT_F32, FLOAT_F32);
    CodegenNetwork large =
        native_network(arena, "f", relu_layers(arena, 1100, 9), FLOAT_F32, FLOAT_F32);
    assert_false(mentions(native_compile(arena, &small, options), "malloc"));
    assert_true(mentions(native_compile(arena, &large, options), "malloc"));
}

static void the_same_program_gives_the_same_bytes(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const CodegenModule *modules[2];
    for (size_t i = 0; i < 2; i++) {
        RandomIr options = {
            .inputs = 3, .outputs = 2, .instructions = 12, .widest = 20, .shapes = 2};
        CodegenNetwork network =
            native_network(arena, "f", random_ir_program(arena, 7, options), FLOAT_F64, FLOAT_F64);
        modules[i] = native_compile(arena, &network, (CodegenOptions){0});
    }
    assert_true(g_bytes_equal(modules[0]->code, modules[1]->code));
    assert_string_equal(modules[0]->header, modules[1]->header);
}

// `count` functions |x - i / count|, each called once, and their mean.
static const IrProgram *many_functions(Arena *arena, uint32_t count) {
    IrBuilder *builder = ir_builder_new(arena);
    const IrFunction **functions = ARENA_NEW(arena, const IrFunction *, count);
    fmpq *shifts = arena_rationals(arena, count), *weights = arena_rationals(arena, count);
    IrValue *results = ARENA_NEW(arena, IrValue, count), value = 0;
    const IrValue input = 0;
    for (uint32_t i = 0; i < count; i++) {
        fmpq_set_si(shifts + i, -(slong)i, count);
        fmpq_set_si(weights + i, 1, count);
        ir_begin_function(builder, 1);
        value = ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                                   .operand_count = 1,
                                                   .operands = &input,
                                                   .linear = {EXACT_ONE, shifts + i}});
        value = ir_append(builder,
                          (IrInstruction){.op = IR_ABS, .operand_count = 1, .operands = &value});
        functions[i] = ir_end_function(builder, &value, 1);
    }
    ir_begin_function(builder, 1);
    for (uint32_t i = 0; i < count; i++)
        results[i] = ir_append(builder, (IrInstruction){.op = IR_CALL,
                                                        .operand_count = 1,
                                                        .operands = &input,
                                                        .call = {functions[i], 1}});
    value = ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                               .operand_count = count,
                                               .operands = results,
                                               .linear = {weights, EXACT_ZERO}});
    ir_end_function(builder, &value, 1);
    return ir_finish(builder);
}

// A chain of `count` long functions, no two wired alike.
static const IrProgram *many_wirings(Arena *arena, uint32_t count) {
    enum { STEPS = 1700 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(count);
    IrBuilder *builder = ir_builder_new(arena);
    const IrFunction **functions = ARENA_NEW(arena, const IrFunction *, count);
    IrValue value = 0;
    for (uint32_t i = 0; i < count; i++) {
        ir_begin_function(builder, 1);
        for (value = 0; value < STEPS;) {
            const IrValue operands[] = {value, g_rand_int_range(rand, 0, (int)value + 1)};
            IrInstruction step = {.op = value % 3 ? IR_MAX : IR_LINEAR,
                                  .operand_count = value % 3 ? 2 : 1,
                                  .operands = operands};
            step.linear.weights = EXACT_MINUS_ONE;
            step.linear.bias = exact_integer(arena, g_rand_int_range(rand, -9, 9));
            value = ir_append(builder, step);
        }
        functions[i] = ir_end_function(builder, &value, 1);
    }
    ir_begin_function(builder, 1);
    value = 0;
    for (uint32_t i = 0; i < count; i++)
        value = ir_append(builder, (IrInstruction){.op = IR_CALL,
                                                   .operand_count = 1,
                                                   .operands = &value,
                                                   .call = {functions[i], 1}});
    ir_end_function(builder, &value, 1);
    return ir_finish(builder);
}

static size_t instruction_count(Arena *arena, const IrProgram *program) {
    CodegenNetwork network = native_network(arena, "f", program, FLOAT_F64, FLOAT_F64);
    Samples samples = native_samples(arena, program, 2);
    native_assert_matches(native_load(arena, &network, host), &samples, 1e-12);
    const CodegenOptions options = {.format = CODEGEN_LLVM_IR, .host_variant_only = true};
    gsize size = 0;
    const char *text = g_bytes_get_data(native_compile(arena, &network, options)->code, &size);
    size_t lines = 0;
    for (gsize i = 0; i < size; i++)
        lines += text[i] == '\n';
    return lines;
}

static void code_does_not_grow_with_the_data(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    assert_true(instruction_count(arena, many_functions(arena, 20000)) <
                2 * instruction_count(arena, many_functions(arena, 2000)));
    assert_true(instruction_count(arena, many_wirings(arena, 150)) <
                2 * instruction_count(arena, many_wirings(arena, 50)));
    assert_true(instruction_count(arena, relu_layers(arena, 20, 800)) <
                2 * instruction_count(arena, relu_layers(arena, 20, 80)));
}

static void assert_refused(const char *first, const char *second, CodegenOptions options,
                           const char *expected) {
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program = relu_layers(arena, 100, 9);
    const CodegenNetwork networks[] = {
        native_network(arena, first, program, FLOAT_F32, FLOAT_F32),
        native_network(arena, second, program, FLOAT_F32, FLOAT_F32)};
    g_autoptr(GError) error = NULL;
    assert_null(codegen_compile(arena, networks, second ? 2 : 1, &options, &error));
    if (!strstr(error->message, expected))
        fail_msg("'%s' lacks '%s'", error->message, expected);
}

static void bad_names_and_options_are_refused(void **state) {
    (void)state;
    assert_refused("f", "f_batch", host, "both define nn_f_batch");
    assert_refused("f", "F", host, "both define NN_F_INPUTS");
    assert_refused("a-b", NULL, host, "not a C name");
    assert_refused("class", NULL, (CodegenOptions){.prefix = ""}, "already has a meaning");
    assert_refused("f", NULL, (CodegenOptions){.prefix = "3d_"}, "cannot start a C name");
    assert_refused("f", NULL, (CodegenOptions){.target = "x86_64-linux-gnu", .cpu = "haswel"},
                   "did you mean 'haswell'");
    assert_refused("f", NULL, (CodegenOptions){.target = "aarch64-linux-gnu", .cpu = "haswell"},
                   "unknown CPU");
    assert_refused("f", NULL, (CodegenOptions){.target = "aarch64_be-linux-gnu"},
                   "unsupported target");
    assert_refused("f", NULL, (CodegenOptions){.target = ""}, "unsupported target");
    assert_refused("f", NULL, (CodegenOptions){.target = "arm-none-eabi"}, "needs a CPU");
    assert_refused("f", NULL, (CodegenOptions){.target = "thumbv6m-none-eabihf"},
                   "no floating-point unit");
    assert_refused("f", NULL, (CodegenOptions){.target = "thumbv7em-none-eabihf", .cpu = "native"},
                   "cannot run");
    assert_refused("f", NULL, (CodegenOptions){.target = "thumbv7em-none-eabihf", .max_stack = 400},
                   "no allocator");
    assert_refused("f", NULL, (CodegenOptions){.max_stack = 16}, "--max-stack is 16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_guard_rejects_only_bad_rows),
        cmocka_unit_test(the_guard_holds_where_a_layer_reads_the_rows),
        cmocka_unit_test(a_row_does_not_depend_on_its_neighbours),
        cmocka_unit_test(ten_threads_stay_within_the_stated_stack),
        cmocka_unit_test(only_large_scratch_is_allocated),
        cmocka_unit_test(the_same_program_gives_the_same_bytes),
        cmocka_unit_test(code_does_not_grow_with_the_data),
        cmocka_unit_test(bad_names_and_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
