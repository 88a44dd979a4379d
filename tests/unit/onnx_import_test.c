// Each way that exporters spell a network, with its value worked out from the ONNX specification.
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "formats/onnx/onnx.h"
#include "graph/evaluate.h"
#include "support/onnx_text.h"
#include "support/testing.h"

// At x = (1, -2), x W is (-7, -8, -9).
#define X "input x [-1,2]; output y; "
#define W "float w [2,3] 1 2 3 4 5 6; "
#define WT "float w [3,2] 1 4 2 5 3 6; "
#define B "float b [3] 10 20 30; "

typedef struct {
    const char *model, *point, *outputs;
} Value;

static const Value VALUES[] = {
    {X W B "y = Gemm x w b", "1 -2", "3 12 21"},
    {X WT B "y = Gemm x w b transB=1", "1 -2", "3 12 21"},
    {X W B "y = Gemm x w b alpha=2.0 beta=0.5", "1 -2", "-9 -6 -3"},
    {X W "y = Gemm x w", "1 -2", "-7 -8 -9"},
    {X W "y = Gemm x w _", "1 -2", "-7 -8 -9"},
    {X W "float b [] 1; y = Gemm x w b", "1 -2", "-6 -7 -8"},
    {X W "float b [1] 1; y = Gemm x w b", "1 -2", "-6 -7 -8"},
    {X W "float b [1,3] 1 2 4; y = Gemm x w b", "1 -2", "-6 -6 -5"},
    {X W "y = Gemm w x transA=1 transB=1", "1 -2", "-7 -8 -9"},
    {"opset 29; input x [1,2,2]; float w [2,1] 1 10; y = Gemm x w transA=1; output y", "1 2 3 4",
     "31 42"},
    {X W "float b [] nan; y = Gemm x w b beta=0.0", "1 -2", "-7 -8 -9"},
    {"opset 6; input x [1,1,1,2]; " WT B "y = Gemm x w b transB=1 broadcast=1; output y", "1 -2",
     "3 12 21"},

    {X W B "m = MatMul x w; y = Add b m", "1 -2", "3 12 21"},
    {X W B "y = Add m b; m = MatMul x w", "1 -2", "3 12 21"},
    {"input x [2]; " WT B "m = MatMul w x; y = Add m b; output y", "1 -2", "3 12 21"},
    {X "float w [2] 3 1; y = MatMul x w", "1 -2", "1"},
    {X W "float v [3,1] 1 1 2; m = MatMul x w; y = MatMul m v", "1 -2", "-33"},
    {X W "float v [3,1] 1 1 2; m = MatMul w v; y = MatMul x m", "1 -2", "-33"},
    {"input x [1,1,1,2]; float w [3,1,1,2] 1 4 2 5 3 6; " B "y = Conv x w b; output y", "1 -2",
     "3 12 21"},
    {X "float s [2] 2 3; float b [2] 1 0; float m [2] 3 2; float v [2] 3 15; "
       "y = BatchNormalization x s b m v epsilon=1.0",
     "1 -2", "-1 -3"},

    {X "float c [2] 5 1; y = Sub x c", "1 -2", "-4 -3"},
    {X "float c [2] 5 1; k = Constant value=@; y = Sub k x", "1 -2", "4 3"},
    {X "k = Constant value_float=4.0; d = Div x k; n = Neg d; y = Mul n k", "1 -2", "-1 2"},
    {"opset 6; input x [1,2,2]; float c [2] 10 20; y = Add x c broadcast=1 axis=1; output y",
     "1 2 3 4", "11 12 23 24"},

    {"input x [2,-1]; " WT "y = MatMul w x; output y", "1 -2", "-7 -8 -9"},
    {"input x [4,2]; " W "y = MatMul x w; output y", "1 -2", "-7 -8 -9"},
    {"input x [2,2]; float c [2,1] 0 10; y = Add x c; output y", "1 2 3 4", "1 2 13 14"},
    {"input x [2,2]; y = Transpose x; output y", "1 2 3 4", "1 3 2 4"},
    {"input x [1,2,3]; t = Transpose x perm=[0,2,1]; y = Flatten t; output y", "1 2 3 4 5 6",
     "1 4 2 5 3 6"},
    {"opset 11; " X W "u = Unsqueeze x axes=[0,-1]; s = Squeeze u axes=[3]; i = Identity s; "
     "d,mask = Dropout i ratio=0.5; e = Cast d to=11; c = Cast e to=1; y = MatMul c w",
     "1 -2", "-7 -8 -9"},
    {"input x [-1,2,1]; " W "s = Shape x; int zero [] 0; n = Gather s zero; int first [1] 0; "
     "u = Unsqueeze n first; int rest [1] -1; c = Concat u rest axis=0; r = Reshape x c; "
     "y = Gemm r w; output y",
     "1 -2", "-7 -8 -9"},

    {X "r = Relu x; n = Neg r; a = Abs n; y = Add a x", "1 -2", "2 -2"},
    {X "t = Sigmoid x; y = Concat x t axis=-1", "0 -2", "0 -2 0.5 0.119202922022"},
    {"input x [1,3]; int n [2] 1 2; a,b = Split x n axis=1; output b a", "1 2 3", "2 3 1"},
    {"opset 18; input x [3]; a,b = Split x num_outputs=2; output b a", "1 2 3", "3 1 2"},
    {"opset 9; input x [1,3]; y = Slice x starts=[1] ends=[99] axes=[1]; output y", "1 2 3", "2 3"},
    {"input x [3]; int s [1] -1; int e [1] -9223372036854775808; int d [1] -2; "
     "y = Slice x s e _ d; output y",
     "1 2 3", "3 1"},
    {X "input z [-1,1]; y = Sub x z; output z", "1 -2 5", "-4 -7 5"},
    {X "y = LeakyRelu x alpha=0.25", "1 -2", "1 -0.5"},
    {X "float s [2] 3 2; y = PRelu x s", "-1 -2", "-3 -4"},
    {"opset 6; " X "y = Clip x min=-1.5 max=0.5", "1 -2", "0.5 -1.5"},
    {X "float h [] 0.5; y = Clip x _ h", "1 -2", "0.5 -2"},
    {X "float l [] 3; float h [] 2; y = Clip x l h", "1 7", "2 2"},
    {X "float l [] 0; float h [] inf; y = Clip x l h", "1 -2", "1 0"},
    {X "y = HardSigmoid x alpha=0.5", "0.5 -2", "0.75 0"},
    {"input x [1,3]; y = ReduceMax x axes=[1]; z = ReduceMean x; output y z", "1 5 3", "5 3"},
    {"opset 11; input x [1,2,2]; y = Softmax x; output y", "7 7 7 7", "0.25 0.25 0.25 0.25"},
    {"input x [1,2,2]; y = Softmax x axis=1; output y", "7 1 7 1", "0.5 0.5 0.5 0.5"},
    {X "s = Softmax x; int i [] 1; y = Gather s i axis=1", "3 3", "0.5"},
    {X "s = ml.Scaler x offset=[1.0,0.0] scale=[2.0]; "
       "y = ml.LinearRegressor s coefficients=[5.0,1.0] intercepts=[0.5]",
     "2 -2", "6.5"},
    {X "l,s = ml.LinearClassifier x coefficients=[2.0,1.0,-2.0,-1.0] post_transform=LOGISTIC; "
       "n = ml.Normalizer s norm=L1; y = ml.ZipMap n",
     "1 -2", "0.5 0.5"},

    {"input x [1000000,2]; " W
     "int s [3] 1000000 1 2; r = Reshape x s; m = MatMul r w; y = Flatten m; output y",
     "1 -2", "-7 -8 -9"},
    {"input x [2,1]; float c [2,1] 5 5; y = Add x c; output y", "1", "6"},
    // The two constants have the same hash.
    {"input x [2,1]; float c [2,1] 594.8936 808.6854; y = Add x c; output y", "0 0",
     "594.89361572265625 808.6854248046875"},
    {"input x [2,1]; float s [2,1] 2 3; y = PRelu x s; output y", "-1 -1", "-2 -3"},
    {"input x [2,1]; s = Shape x end=1; c = Cast s to=1; y = Mul x c; output y", "3", "6"},
    {"input x [2,1]; y = Softmax x axis=0; output y", "3 3", "0.5 0.5"},
    {X "int s [2] 1 2; r = Reshape x s; y = ReduceSum r", "1 -2", "-1"},
    {X "s = Shape x; n = ReduceProd s; r = Reshape x n; y = Neg r", "1 -2", "-1 2"},
    {X "s = Shape x; z = ConstantOfShape s; y = Max x z", "1 -2", "1 0"},

    {"input x [-1,2] int32; c = Cast x to=7; y = Cast c to=1; output y", "3 -4", "3 -4"},
    {"input x [2] uint8; c = Cast x to=7; int k [] 128; y = Sub c k; output y", "100 255",
     "-28 127"},
    {"input x [-1,2] int64; s = ml.Scaler x scale=[0.5]; float k [] 2; y = Div s k; output y",
     "1 2", "0.25 0.5"},
    {X "float k [2] 2049 2051; h = Cast k to=10; f = Cast h to=1; y = Add x f", "0 0", "2048 2052"},

    {X W "input w [2,3]; y = MatMul x w", "1 -2", "-7 -8 -9"},
    {X "raw w [2,1] 0.5 4; y = MatMul x w", "1 -2", "-7.5"},
    {"input x [2] double; double w [2] 0.1 1; y = MatMul x w; output y", "10 -2", "-1"},
    {X "half h [2] 0xC100 0x0001; w = Cast h to=1; y = Mul x w", "2 16777216", "-5 1"},
    {"input layer1.weight [1]; float 1234 [] 2; */\nint = Mul 1234 layer1.weight; output */\nint",
     "4", "8"},
};

typedef struct {
    const char *model, *message;
} Refusal;

static const Refusal REFUSALS[] = {
    {X W "m = Gemm x w; y = Det m", "*node \"y\" (Det)"},
    {X "a = DFT x; b = DFT a; y = Det b; v = Relu x; output v",
     "unsupported: node \"a\" (DFT), node \"y\" (Det)"},
    {X "a = Gemm x; y = Det a", "*(Gemm)*also unsupported*(Det)*"},
    {X "y = Softmax x axis=0", "*(Softmax)*not a batch*shapes = [[?, 2]]*"},
    {X "m = ReduceMean x axes=[0]; y = Sub x m", "*(ReduceMean)*not a batch*"},
    {X "s = Shape x; c = Cast s to=1; y = Mul x c", "*(Mul)*not a batch*"},
    {X "y = Shape x", "*depends on the length*"},
    {X "int a [1] 0; int b [1] 100; y = Slice x a b a", "*(Slice)*not a batch*"},
    {X "t = Transpose x; int s [2] -1 2; y = Reshape t s", "*(Reshape)*not a batch*"},
    {"input x [-1,1]; t = Transpose x; y = Add x t; output y", "*(Add)*not a batch*"},
    {"input x [2] int8; y = Add x x; output y", "*int8, may wrap*"},
    {"input x [2] uint8; y = Cast x to=3; output y", "*int8, may wrap*"},
    {X "h = Cast x to=10; y = Cast h to=1", "*only rounds*"},
    {"input x [2] int8; float k [] 2; y = Mul x k; output y", "*mixes the types int8 and float"},
    {"opset 99; " X "y = Relu x", "*opset 99*"},
    {X "int s [2] 8000 8000; c = ConstantOfShape s; y = Add x c", "*limit*stores 2 numbers"},
    {"input x [1,1]; int s [2] 300 300; e = Expand x s; c = ConstantOfShape s; y = MatMul e c; "
     "output y",
     "*weights*limit*"},
    {X "y = ml.LinearClassifier x coefficients=[1.0,2.0,3.0,4.0]", "*is a label*"},
    {X "float c [] 0; y = Div x c", "*divides by zero"},
    {X "r = Relu x; y = Cast r to=7", "*(Cast)*"},
    {X "y = Relu x mode=1", "*attribute \"mode\"*"},
    {X "y = LeakyRelu x alpha=1", "*should be a float"},
    {X WT "y = Gemm x w", "*[3, 2] don't fit*[1, 2]"},
    {X W "float b [2] 1 2; y = Gemm x w b", "*[2] and [1, 3] don't fit*"},
    {X "float w [2,3] 1 2; y = Gemm x w", "*tensor \"w\"*holds 2 numbers"},
    {X "float w [2,1] 1 nan; y = Gemm x w", "*NaN"},
    {X "raw w [2,500000000000] 1; y = Gemm x w", "*limit*"},
    {"input x [1,1000000,1000000]; output x", "*limit*"},
    {X "int s [2] 1000000 1000000; c = ConstantOfShape s; y = Add x c", "*limit*"},
    {"input x [-1,-1]; output x", "*no fixed length*"},
    {X "y = Gemm x w", "*nothing in the file defines*\"w\""},
    {X "y = Gemm x", "*input number 2 is missing"},
    {X "y = Add x z; z = Relu y", "*cycle"},
    {X "y = Relu x; y = Abs x", "*defined twice*"},
    {X "int i [] 2; y = Gather x i axis=1", "*index 2 is outside*"},
    {X "y\n = Det x; y = Relu y\n", "*node \"y\\n\"*"},
};

static const Graph *import(Arena *arena, const char *text, const char *cut, GError **error) {
    g_autoptr(GBytes) bytes = onnx_from_text(text);
    return onnx_read(graphs_new(arena), bytes, ".", (LoadOptions){.output = cut}, NULL,
                     ARENA_NEW(arena, Label, 1), error);
}

static void check_value(Arena *arena, const Graph *graph, Value value) {
    g_auto(GStrv) point = g_strsplit(value.point, " ", -1);
    g_auto(GStrv) outputs = g_strsplit(value.outputs, " ", -1);
    if (g_strv_length(point) != graph->inputs || g_strv_length(outputs) != graph->outputs)
        fail_msg("%s: %zu -> %zu", value.model, graph->inputs, graph->outputs);
    fmpq *x = arena_rationals(arena, graph->inputs), *y = arena_rationals(arena, graph->outputs);
    for (size_t i = 0; i < graph->inputs; i++)
        rational_set_double(x + i, g_ascii_strtod(point[i], NULL));
    assert_true(graph_evaluate(graph, y, x, NULL, NULL));
    for (size_t i = 0; i < graph->outputs; i++) {
        double found = rational_to_float(y + i, FLOAT_F64, MPFR_RNDN);
        if (fabs(found - g_ascii_strtod(outputs[i], NULL)) > 1e-12)
            fail_msg("%s: output %zu is %.15g", value.model, i, found);
    }
}

static void each_spelling_has_its_value(void **state) {
    (void)state;
    for (const Value *value = VALUES; value < VALUES + G_N_ELEMENTS(VALUES); value++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) error = NULL;
        const Graph *graph = import(arena, value->model, NULL, &error);
        if (graph)
            check_value(arena, graph, *value);
        else
            fail_msg("%s: %s", value->model, error->message);
    }
}

static void check_refusal(const Graph *graph, const GError *error, Refusal refusal) {
    if (graph || !g_pattern_match_simple(refusal.message, error->message))
        fail_msg("%s: %s", refusal.model, graph ? "accepted" : error->message);
}

static void each_refusal_names_its_cause(void **state) {
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSALS); i++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) error = NULL;
        const Graph *graph = import(arena, REFUSALS[i].model, NULL, &error);
        check_refusal(graph, error, REFUSALS[i]);
    }
}

static void a_cut_leaves_out_what_follows(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    const char *model = X W "m = Gemm x w; y = Det m";
    check_value(arena, import(arena, model, "m", NULL), (Value){model, "1 -2", "-7 -8 -9"});
    const Graph *graph = import(arena, model, "n", &error);
    check_refusal(graph, error, (Refusal){model, "*no tensor \"n\"*\"m\" (Gemm)*"});
}

static void shapes_fix_open_axes(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *model = X "m = ReduceMean x axes=[0]; y = Sub x m";
    g_autoptr(GBytes) bytes = onnx_from_text(model);
    int64_t lengths[] = {2, 2};
    LoadOptions options = {.shapes = {1, &(ModelShape){.rank = 2, lengths}}};
    const Graph *graph = onnx_read(graphs_new(arena), bytes, ".", options, NULL, &(Label){0}, NULL);
    check_value(arena, graph, (Value){model, "1 2 3 8", "-1 -3 1 3"});
    lengths[1] = 3;
    g_autoptr(GError) error = NULL;
    graph = onnx_read(graphs_new(arena), bytes, ".", options, NULL, &(Label){0}, &error);
    check_refusal(graph, error, (Refusal){model, "*does not fit*[?, 2]"});
}

static void plain_layers_keep_their_widths(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Graph *graph = import(arena,
                                X W B "float v [3,1] 0 0 1; s = Sub x x; m = MatMul s w; "
                                      "a = Add m b; r = Relu a; g = Gemm r v; y = Relu g",
                                NULL, NULL);
    const Layers *layers = graph_layers(arena, graph, LAYERS_MAX_ENTRIES, NULL);
    assert_int_equal(layers->count, 3);
    for (size_t k = 0; k < 3; k++)
        assert_int_equal(layers->layers[k].map->rows, k == 0 ? 3 : 1);
}

static void no_beginning_of_a_file_is_a_model(void **state) {
    (void)state;
    g_autoptr(GBytes) whole = onnx_from_text(X W B "y = Gemm x w b");
    g_autoptr(Arena) arena = arena_new();
    const size_t unused_import = strlen("ai.onnx.ml") + 6;
    for (size_t length = 0; length < g_bytes_get_size(whole) - unused_import; length++) {
        g_autoptr(GBytes) part = g_bytes_new_from_bytes(whole, 0, length);
        assert_null(
            onnx_read(graphs_new(arena), part, ".", (LoadOptions){0}, NULL, &(Label){0}, NULL));
    }
}

// A graph holds nodes (field 1), which hold attributes (5), which hold graphs (6).
static void endless_nesting_is_refused(void **state) {
    (void)state;
    enum { LEVELS = 300000, LEVEL_BYTES = 5 };
    uint8_t *bytes = g_malloc(LEVELS * LEVEL_BYTES), *at = bytes;
    for (size_t level = 0; level < LEVELS; level++) {
        size_t length = (LEVELS - level - 1) * LEVEL_BYTES;
        *at++ = (level == 0 ? 7 : "\6\1\5"[level % 3]) << 3 | 2;
        for (int i = 0; i < 4; i++)
            *at++ = (length >> 7 * i & 127) | (i < 3 ? 128 : 0);
    }
    g_autoptr(GBytes) file = g_bytes_new_take(bytes, LEVELS * LEVEL_BYTES);
    g_autoptr(Arena) arena = arena_new();
    assert_null(onnx_read(graphs_new(arena), file, ".", (LoadOptions){0}, NULL, &(Label){0}, NULL));
}

static void external_data_stays_in_the_folder(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *root = g_dir_make_tmp("nnc-onnx-XXXXXX", NULL);
    const char *folder = arena_printf(arena, "%s/model", root);
    const char *paths[] = {arena_printf(arena, "%s/inside", folder),
                           arena_printf(arena, "%s/model.outside", root),
                           arena_printf(arena, "%s/link", folder), folder, root};
    assert_int_equal(g_mkdir(folder, 0700), 0);
    for (size_t i = 0; i < 2; i++)
        assert_true(g_file_set_contents(paths[i], "skip\0\0\x40\x40", 8, NULL));
    assert_int_equal(symlink(paths[1], paths[2]), 0);
    const Refusal places[] = {
        {"inside 4", NULL},
        {"inside 5", "*cut short"},
        {"absent 0", "*\"absent\" beside the model*"},
        {"../model.outside 4", "*outside the model's folder"},
        {arena_printf(arena, "%s 4", paths[1]), "*outside the model's folder"},
        {"link 4", "*outside the model's folder"}};
    GPtrArray *files = arena_pointer_array(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *model = arena_printf(arena, X "external w [] %s; y = Mul x w", places[i].model);
        g_autoptr(GBytes) bytes = onnx_from_text(model);
        g_autoptr(GError) error = NULL;
        const Graph *graph = onnx_read(graphs_new(arena), bytes, folder, (LoadOptions){0}, files,
                                       &(Label){0}, &error);
        if (places[i].message)
            check_refusal(graph, error, places[i]);
        else
            check_value(arena, graph, (Value){model, "1 -2", "3 -6"});
    }
    assert_int_equal(files->len, 1);
    assert_string_equal(files->pdata[0], paths[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        assert_int_equal(g_remove(paths[i]), 0);
}

static bool write_fuzzing_seeds(const char *folder) {
    for (size_t i = 0; i < G_N_ELEMENTS(VALUES); i++) {
        g_autoptr(GBytes) bytes = onnx_from_text(VALUES[i].model);
        g_autofree char *path = g_strdup_printf("%s/seed%zu.onnx", folder, i);
        if (!g_file_set_contents(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                 NULL))
            return false;
    }
    return true;
}

// Given a folder, this writes its models there instead of testing them.
int main(int argc, char **argv) {
    if (argc > 1)
        return !write_fuzzing_seeds(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_has_its_value),
        cmocka_unit_test(each_refusal_names_its_cause),
        cmocka_unit_test(a_cut_leaves_out_what_follows),
        cmocka_unit_test(shapes_fix_open_axes),
        cmocka_unit_test(plain_layers_keep_their_widths),
        cmocka_unit_test(no_beginning_of_a_file_is_a_model),
        cmocka_unit_test(endless_nesting_is_refused),
        cmocka_unit_test(external_data_stays_in_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
