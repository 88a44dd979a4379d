// libnnc and the runtime, through their public headers alone.
#include "support/testing.h"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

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

static void a_stopped_call_gives_nothing(void **state) {
    (void)state;
    int stop = 0;
    const struct nnc_request request = {.source =
                                            "export net f on [0, 1] ensures depth == 2 satisfies "
                                            "(x: list, y: list) => y[1] < 2 = relu(1)",
                                        .stop = &stop};
    const struct nnc_verify_options verify = {.points = 8};
    for (; stop < 2; stop++) {
        nnc_result *results[] = {nnc_check(&request), nnc_cost(&request), nnc_compile(&request),
                                 nnc_verify(&request, &verify),
                                 nnc_plot(&request, &(struct nnc_plot_options){.layers = 1})};
        for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
            assert_string_equal(nnc_diagnostics(results[i]),
                                stop ? "error: stopped on request\n" : "");
            assert_int_equal(*nnc_text(results[i]) == 0, stop);
            nnc_free(results[i]);
        }
    }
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

static bool runs_each_row_once(nnrt_pool *pool, size_t n, int threads) {
    const struct nn_info info = {.type = NN_F64,
                                 .inputs = 1,
                                 .outputs = 1,
                                 .work_bytes = sizeof(double),
                                 .batch = add_with_own_scratch,
                                 .batch_with = add_slowly};
    g_autofree double *x = g_new(double, n), *y = g_new0(double, n);
    for (size_t i = 0; i < n; i++)
        x[i] = (double)i + 1;
    bool right = (pool ? nnrt_pool_run(pool, &info, n, x, y, threads)
                       : nnrt_run(&info, n, x, y, threads)) == 0;
    for (size_t i = 0; i < n; i++)
        right &= y[i] == x[i];
    return right;
}

static void threads_run_each_row_once(void **state) {
    (void)state;
    static const size_t sizes[] = {0, 1, 64, 65, 128, 129, 193, 1000, 4096};
    nnrt_pool *pool = nnrt_pool_new();
    for (size_t s = 0; s < G_N_ELEMENTS(sizes); s++)
        for (int threads = 0; threads <= 4; threads++) {
            assert_true(runs_each_row_once(NULL, sizes[s], threads));
            assert_true(runs_each_row_once(pool, sizes[s], threads));
        }
    nnrt_pool_free(pool);
}

static void *run_often(void *pool) {
    for (int i = 0; i < 50; i++)
        if (!runs_each_row_once(pool, 512, 2 + i % 3))
            return NULL;
    return pool;
}

static void callers_share_a_pool(void **state) {
    (void)state;
    nnrt_pool *pool = nnrt_pool_new();
    GThread *other = g_thread_new(NULL, run_often, pool);
    assert_non_null(run_often(pool));
    assert_non_null(g_thread_join(other));
    nnrt_pool_free(pool);
}

static void threads_run_after_a_fork(void **state) {
    (void)state;
    nnrt_pool *used = nnrt_pool_new(), *left = nnrt_pool_new();
    assert_true(runs_each_row_once(used, 4096, 3) && runs_each_row_once(left, 4096, 3));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        nnrt_pool_free(left);
        bool right = runs_each_row_once(used, 4096, 3) && runs_each_row_once(NULL, 4096, 3);
        nnrt_pool_free(used);
        _exit(!right);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    nnrt_pool_free(used);
    nnrt_pool_free(left);
}

// Its large numbers and its sine fill the caches of FLINT and Arb.
static void *compile_one(void *unused) {
    (void)unused;
    return nnc_compile(&(struct nnc_request){.expression = "affine([[3 + 7^-90], [sin(1)]])"});
}

static void *save_one(void *result) {
    return (void *)nnc_save(result, &(size_t){0});
}

static void *free_one(void *result) {
    nnc_free(result);
    return NULL;
}

static void *in_thread(GThreadFunc function, void *data) {
    return g_thread_join(g_thread_new(NULL, function, data));
}

// A sanitizer's heap is not libc's, but then it reports the leaks itself.
static void short_threads_leak_nothing(void **state) {
    (void)state;
    enum { WARM_UP = 4, ROUNDS = 8, SLACK_BYTES = 100 << 10 };
    size_t before = 0;
    for (int round = -WARM_UP; round < ROUNDS; round++) {
        if (round == 0)
            before = mallinfo2().uordblks;
        nnc_result *result = in_thread(compile_one, NULL);
        assert_non_null(in_thread(save_one, result));
        double y[2];
        assert_int_equal(nnc_network(result)->point(&(double){0.5}, y), 0);
        assert_true(y[0] == 1.5);
        in_thread(free_one, result);
    }
    assert_in_range(mallinfo2().uordblks, 0, before + SLACK_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_run_each_row_once),
        cmocka_unit_test(callers_share_a_pool),
        cmocka_unit_test(threads_run_after_a_fork),
        cmocka_unit_test(short_threads_leak_nothing),
        cmocka_unit_test(compiles_saves_and_restores),
        cmocka_unit_test(refuses_bad_requests),
        cmocka_unit_test(a_stopped_call_gives_nothing),
        cmocka_unit_test(runtime_opens_what_was_built),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
