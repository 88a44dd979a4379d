// Real exporters' files, against the outputs of ONNX Runtime and of the .nnet reference reader.
#include <jansson.h>
#include <math.h>

#include "formats/model.h"
#include "graph/evaluate.h"
#include "support/testing.h"

static void check_model(const char *path, bool raw, const json_t *points, const json_t *outputs) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    const Graph *graph =
        model_load(graphs_new(arena), path, (LoadOptions){.raw = raw}, NULL, &error);
    assert_string_equal(error ? error->message : "", "");
    fmpq *x = arena_rationals(arena, graph->inputs), *y = arena_rationals(arena, graph->outputs);
    assert_true(json_array_size(points) > 0);
    for (size_t row = 0; row < json_array_size(points); row++) {
        const json_t *point = json_array_get(points, row), *wanted = json_array_get(outputs, row);
        assert_int_equal(json_array_size(point), graph->inputs);
        assert_int_equal(json_array_size(wanted), graph->outputs);
        for (size_t i = 0; i < graph->inputs; i++)
            rational_set_double(x + i, json_number_value(json_array_get(point, i)));
        assert_true(graph_evaluate(graph, y, x, NULL, NULL));
        double scale = 0, worst = 0;
        for (size_t i = 0; i < graph->outputs; i++) {
            double expected = json_number_value(json_array_get(wanted, i));
            scale = fmax(scale, fabs(expected));
            worst = fmax(worst, fabs(expected - rational_to_float(y + i, FLOAT_F64, MPFR_RNDN)));
        }
        if (worst > 1e-4 * scale)
            fail_msg("%s is off by %g at point %zu, of scale %g", path, worst, row, scale);
    }
}

static void every_model_matches(void **state) {
    (void)state;
    g_autofree char *folder = g_build_filename(g_getenv("NNC_REFERENCE_DIR"), "models", NULL);
    g_autofree char *listing = g_build_filename(folder, "expected.json", NULL);
    json_t *models = json_load_file(listing, 0, NULL), *model = NULL;
    assert_true(json_object_size(models) > 0);
    const char *name = NULL;
    json_object_foreach(models, name, model) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        check_model(path, false, json_object_get(model, "points"),
                    json_object_get(model, "outputs"));
        if (json_object_get(model, "raw_points"))
            check_model(path, true, json_object_get(model, "raw_points"),
                        json_object_get(model, "raw_outputs"));
    }
    json_decref(models);
}

int main(void) {
    const char *folder = g_getenv("NNC_REFERENCE_DIR");
    if (!folder || !*folder)
        return 77;
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_model_matches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
