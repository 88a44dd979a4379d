// Objects as users take them: linked by a C compiler with no other library, and run on other CPUs.
// Five networks go in one program, which needs no libc itself and exits with 0 if all are right.
#include <string.h>

#include <glib/gstdio.h>

#include "ir/terms.h"
#include "support/harsh_ir.h"
#include "support/judge.h"
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

enum { ROWS = 37, BARE_METAL_STACK = 2048 };

static const char check_template[] =
    "static int check_@(void) {\n"
    "    static T y[ROWS + 1][OUTPUTS];\n"
    "    const struct nn_info *info = &nn_@_info;\n"
    "    if (nn_@_batch(ROWS, x_@, y[0]) || nn_@(x_@, y[ROWS])) return 1;\n"
    "    for (int i = 0; i < (ROWS + 1) * OUTPUTS; i++) {\n"
    "        double error = y[i / OUTPUTS][i % OUTPUTS] - y_@[i % (ROWS * OUTPUTS)];\n"
    "        if (!(error < TOLERANCE && -error < TOLERANCE)) return 2;\n"
    "    }\n"
    "    return info->abi_version != NN_ABI_VERSION || info->type != sizeof(T) ||\n"
    "           info->outputs != OUTPUTS || info->domain_high[1] != 2 ||\n"
    "           info->approximation_bound != -1 || info->point(x_@, y[0]);\n"
    "}\n";

// QEMU's user mode also gives a bare-metal program Linux's exit.
static const char bare_metal_start[] =
    "void _start(void) {\n"
    "    register int status __asm__(\"r0\") = main();\n"
    "    __asm__ volatile(\"movs r7, #1; svc 0\" : : \"r\"(status));\n"
    "}\n";

static void add_array(GString *out, const char *declaration, const double *values, size_t count) {
    g_string_append_printf(out, "static const %s_@[] = {", declaration);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(out, "%a,", values[i]);
    g_string_append(out, "};\n");
}

static void save(const char *folder, const char *name, const void *bytes, gssize length) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    assert_true(g_file_set_contents(path, bytes, length, NULL));
}

static void add_network(GString *source, const char *folder, const char *name,
                        const IrProgram *program, FloatType type, bool wide,
                        CodegenOptions options) {
    g_autoptr(Arena) arena = arena_new();
    CodegenNetwork network = native_network(arena, name, program, type, type);
    if (wide)
        network.plan =
            judge_plan(arena, program, judge_box(arena, ir_entry(program)->input_count, -2, 2),
                       type, "auto", native_tolerance(&network) / 2);
    assert_true(wide == (network.plan->arithmetic == ARITHMETIC_WIDE));
    network.description = "*/ #error text /* stays \n#error text \xff ?\?/";
    const CodegenModule *module = native_compile(arena, &network, options);
    save(folder, arena_printf(arena, "%s.h", name), module->header, -1);
    save(folder, arena_printf(arena, "%s.%s", name, options.format == CODEGEN_OBJECT ? "o" : "s"),
         g_bytes_get_data(module->code, NULL), (gssize)g_bytes_get_size(module->code));

    Samples samples = native_samples(arena, program, ROWS);
    g_string_append_printf(source,
                           "#include \"@.h\"\n#define ROWS %d\n#define T %s\n#define TOLERANCE %g\n"
                           "#define OUTPUTS NN_%c_OUTPUTS\n",
                           ROWS, type == FLOAT_F32 ? "float" : "double", native_tolerance(&network),
                           g_ascii_toupper(*name));
    add_array(source, "T x", samples.x, ROWS * samples.inputs);
    add_array(source, "double y", samples.y, ROWS * samples.outputs);
    g_string_append(source, check_template);
    g_string_append(source, "#undef T\n#undef TOLERANCE\n#undef OUTPUTS\n");
    g_string_replace(source, "@", name, 0);
}

static void run(const char *folder, const char *command) {
    g_autofree char *complaint = NULL;
    int status = 0;
    assert_true(g_spawn_sync(folder, (char *[]){"sh", "-c", (char *)command, NULL}, NULL,
                             G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint, &status, NULL));
    if (!g_spawn_check_wait_status(status, NULL))
        fail_msg("%s: status %#x\n%s", command, status, complaint);
}

static void need(const char *tool) {
    char *path = g_find_program_in_path(tool);
    bool found = path != NULL;
    g_free(path);
    if (!found)
        skip();
}

// Every function that has a kernel, of 1 + |x|; and the waves of a large multiple of x too.
static const IrProgram *all_functions(Arena *arena) {
    static const IrOp functions[] = {IR_SQRT, IR_EXP, IR_EXPM1, IR_LN, IR_LOG1P,
                                     IR_SIN,  IR_COS, IR_ATAN,  IR_ERF};
    IrBuilder *builder = ir_builder_new(arena);
    IrTerms *terms = ir_terms_open(builder, 2);
    IrTerm v = ir_term_add(terms, ir_term_apply(terms, IR_ABS, ir_term_of(0)),
                           ir_term_constant(EXACT_ONE));
    IrTerm far = ir_term_scale(terms, exact_shift(arena, EXACT_ONE, 70), ir_term_of(1));
    IrTerm y[G_N_ELEMENTS(functions) + 2] = {ir_term_apply(terms, IR_SIN, far),
                                             ir_term_apply(terms, IR_COS, far)};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        y[i + 2] = ir_term_apply(terms, functions[i], v);
    ir_terms_close(terms, y, G_N_ELEMENTS(y));
    return ir_finish(builder);
}

// Writes main.c and the networks a to e, and runs the commands beside them.
static void check_program(CodegenOptions options, const char *commands) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) source = g_string_new(NULL);
    g_autofree char *folder = g_dir_make_tmp("nnc-link-XXXXXX", NULL);
    const RandomIr mixed = {
        .inputs = 3, .outputs = 2, .instructions = 30, .widest = 12, .shapes = 2, .smooth = true};
    const uint32_t widths[] = {21, 130, 35, 3};
    add_network(source, folder, "a", random_ir_program(arena, 3, mixed), FLOAT_F64, false, options);
    add_network(source, folder, "b", random_ir_layers(arena, 1, widths, 4, false), FLOAT_F32, false,
                options);
    const RandomIr few = {.inputs = 2, .outputs = 1, .instructions = 9, .smooth = true};
    add_network(source, folder, "c",
                harsh_ir_folded(arena, random_ir_program(arena, 2, few), 9, 30), FLOAT_F64, true,
                options);
    add_network(source, folder, "d", all_functions(arena), FLOAT_F64, false, options);
    add_network(source, folder, "e", all_functions(arena), FLOAT_F32, false, options);
    g_string_append(source, "int main(void) { return check_a() + 4 * check_b() + 16 * check_c() + "
                            "64 * (check_d() | check_e()); }\n");
    g_string_append_printf(source, "#if !__STDC_HOSTED__\n%s#endif\n", bare_metal_start);
    save(folder, "main.c", source->str, -1);
    run(folder, commands);
    run(folder, "rm -f main main.c ?.[hos]");
    assert_int_equal(g_rmdir(folder), 0);
}

#define STRICT " -Wall -Wextra -Werror -pedantic -o main "

static void objects_link_and_run_under_valgrind(void **state) {
    (void)state;
    need("valgrind");
    check_program((CodegenOptions){0}, "cc -std=c99" STRICT "main.c ?.o && ./main && "
                                       "valgrind -q --error-exitcode=99 ./main");
}

static void assembly_links_into_a_cxx_program(void **state) {
    (void)state;
    need("c++");
    check_program((CodegenOptions){.format = CODEGEN_ASSEMBLY, .cpu = "native"},
                  "c++ -std=c++17" STRICT "?.s -x c++ main.c && ./main");
}

// The second CPU has AVX2, but no way for the system to save its registers.
static void portable_code_runs_on_older_x86(void **state) {
    (void)state;
#ifndef __x86_64__
    skip();
#endif
    need("qemu-x86_64");
    check_program((CodegenOptions){0}, "cc" STRICT "main.c ?.o && for cpu in core2duo "
                                       "Haswell,-xsave SandyBridge Haswell,-fma Haswell; do "
                                       "qemu-x86_64 -cpu $cpu ./main || exit 1; done");
}

static void aarch64_runs(void **state) {
    (void)state;
    need("aarch64-linux-gnu-gcc");
    need("qemu-aarch64");
    check_program((CodegenOptions){.target = "aarch64-linux-gnu"},
                  "aarch64-linux-gnu-gcc -static" STRICT "main.c ?.o && qemu-aarch64 ./main");
}

// libgcc has the f64 arithmetic that this CPU lacks. QEMU's user mode has no Cortex-M, but its
// default CPU runs the same Thumb-2 instructions.
static void cortex_m4f_runs_without_libc(void **state) {
    (void)state;
    need("arm-none-eabi-gcc");
    need("qemu-arm");
    check_program(
        (CodegenOptions){.target = "thumbv7em-none-eabihf", .max_stack = BARE_METAL_STACK},
        "arm-none-eabi-gcc -O1 -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 "
        "-ffreestanding -nostdlib" STRICT "main.c ?.o -lgcc && qemu-arm ./main");
}

// The Cortex-R5F has VFPv3-D16, and the R5 no floating-point unit.
static void arm_triples_run_on_their_baselines(void **state) {
    (void)state;
    need("arm-none-eabi-gcc");
    need("qemu-arm");
    static const struct {
        const char *triple, *flags, *cpu;
    } cases[] = {
        {"armv7-linux-gnueabihf", "armv7+fp -mfloat-abi=hard", "cortex-r5f"},
        {"armv7-linux-gnueabi", "armv7 -mfloat-abi=soft", "cortex-r5"},
        {"thumbv8m.main-none-eabihf", "armv8-m.main+fp -mfloat-abi=hard", "max"},
        {"thumbv6m-none-eabi", "armv6s-m", "cortex-r5"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *commands = g_strdup_printf(
            "arm-none-eabi-gcc -O1 -mthumb -march=%s -ffreestanding -nostdlib" STRICT
            "main.c ?.o -lgcc && qemu-arm -cpu %s ./main",
            cases[i].flags, cases[i].cpu);
        check_program((CodegenOptions){.target = cases[i].triple}, commands);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_link_and_run_under_valgrind),
        cmocka_unit_test(assembly_links_into_a_cxx_program),
        cmocka_unit_test(portable_code_runs_on_older_x86),
        cmocka_unit_test(aarch64_runs),
        cmocka_unit_test(cortex_m4f_runs_without_libc),
        cmocka_unit_test(arm_triples_run_on_their_baselines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
