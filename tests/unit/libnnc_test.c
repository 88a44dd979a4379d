// libnnc and the runtime, through their public headers alone.
#include "support/testing.h"

#include <glib/gstdio.h>

#include "nn_runtime.h"
#include "nnc.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(nnc_result, nnc_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nnrt_library, nnrt_close)

static const char PAIR[] = "export net times(c: real = 2) = affine([[c]])\n"
                           "export net ramp = relu(1)\n";

static void assert_value(const struct nn_info *info, double x, double expected) {
    double y = 0;
    assert_non_null(info);
    assert_int_equal(info->point(&x, &y), 0);
    assert_true(y == expected);
}

static void assert_refused(nnc_result *result, const char *words) {
    assert_true(nnc_failed(result));
    assert_null(nnc_network(result));
    assert_non_null(strstr(nnc_diagnostics(result), words));
    nnc_free(result);
}

static void compiles_saves_and_restores(void **state) {
    (void)state;
    const char *bindings[] = {"c=5/2", NULL};
    nnc_result *result = nnc_compile(
        &(struct nnc_request){.source = PAIR, .definition = "times", .bindings = bindings});
    assert_string_equal(nnc_diagnostics(result), "");
    assert_value(nnc_network(result), 0.5, 1.25);
    size_t size = 0;
    const void *saved = nnc_save(result, &size);
    assert_refused(nnc_restore(saved, size / 2), "not a network saved by nnc");
    g_autoptr(nnc_result) restored = nnc_restore(saved, size);
    nnc_free(result);
    assert_value(nnc_network(restored), -1, -2.5);
}

static void refuses_bad_requests(void **state) {
    (void)state;
    assert_refused(nnc_compile(&(struct nnc_request){0}), "exactly one");
    assert_refused(nnc_compile(&(struct nnc_request){.source = PAIR}), "times, ramp");
    assert_refused(nnc_compile(&(struct nnc_request){.source = PAIR, .io = "f8"}), "f64 or f32");
    assert_refused(nnc_cost(&(struct nnc_request){.expression = "sqare"}), "square");
    assert_refused(nnc_build(&(struct nnc_request){.source = PAIR}, "pair.exe"), "must end in");
}

static void runtime_opens_what_was_built(void **state) {
    (void)state;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "pair.so", NULL);
    g_autofree char *header = g_build_filename(folder, "pair.h", NULL);
    g_autoptr(nnc_result) result = nnc_build(&(struct nnc_request){.source = PAIR}, path);
    assert_string_equal(nnc_diagnostics(result), "");
    char message[256];
    assert_null(nnrt_open(header, message, sizeof message));
    assert_non_null(strstr(message, "not a whole shared object"));
    g_autoptr(nnrt_library) library = nnrt_open(path, message, sizeof message);
    assert_int_equal(g_remove(path) | g_remove(header) | g_rmdir(folder), 0);
    assert_non_null(library);
    assert_int_equal(nnrt_count(library), 2);
    assert_value(nnrt_network(library, 0), -3, 0);
    assert_value(nnrt_find(library, "times"), -3, -6);
    assert_null(nnrt_network(library, 2));
    assert_null(nnrt_find(library, "absent"));
}

// Adds x to y by way of its scratch space, slowly enough for threads to pay. A row that is run
// twice, or scratch that is shared, spoils the result.
static void add_slowly(size_t n, const void *x, void *y, void *work) {
    for (size_t i = 0; i < n; i++) {
        *(double *)work = ((const double *)x)[i];
        if (i % 32 == 0)
            g_usleep(20);
        ((double *)y)[i] += *(double *)work;
    }
}

static int add_with_own_scratch(size_t n, const void *x, void *y) {
    add_slowly(n, x, y, &(double){0});
    return 0;
}

static void threads_run_each_row_once(void **state) {
    (void)state;
    const struct nn_info info = {.type = NN_F64,
                                 .inputs = 1,
                                 .outputs = 1,
                                 .work_bytes = sizeof(double),
                                 .batch = add_with_own_scratch,
                                 .batch_with = add_slowly};
    static const size_t sizes[] = {0, 1, 64, 65, 128, 129, 193, 1000, 4096};
    for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++) {
        for (int threads = 0; threads <= 4; threads++) {
            size_t n = sizes[s];
            g_autofree double *x = g_new(double, n), *y = g_new0(double, n);
            for (size_t i = 0; i < n; i++)
                x[i] = (double)i + 1;
            assert_int_equal(nnrt_run(&info, n, x, y, threads), 0);
            for (size_t i = 0; i < n; i++)
                assert_true(y[i] == x[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_run_each_row_once),
        cmocka_unit_test(compiles_saves_and_restores),
        cmocka_unit_test(refuses_bad_requests),
        cmocka_unit_test(runtime_opens_what_was_built),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
